// The packed package in esbuild's bundles for Node, which are run far from where they were built.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { newDatabase } from "./support/postgres.mjs";
import { installTarball, lend, temporaryFolder } from "./support/project.mjs";

const project = installTarball();

for (const name of ["ai", "@openai/agents-core", "@langchain/core", "@langchain/langgraph"]) lend(project, name);

writeFileSync(
  join(project, "main.js"),
  `import { lens } from "parley-protocol/core";
   import { Admin, SecretKey } from "parley-protocol";
   import { connect, listen, service } from "parley-protocol/node";
   import { compilePolicy } from "parley-protocol/policy";
   import { fromOpenAPI } from "parley-protocol/openapi";
   import * as ai from "parley-protocol/ai";
   import * as agents from "parley-protocol/openai-agents";
   import * as langchain from "parley-protocol/langchain";

   async function main() {
     const admin = new Admin({ key: SecretKey.generate(), store: process.argv[2] });
     const user = admin.user("ana");
     await user.grant("balanced");
     for (const { guarded } of [ai, agents, langchain]) guarded([], user, { service: "s", tools: "[tools]" });
     const ping = service({ id: "ping.example", name: "Ping", store: ":memory:" }).ask("ping", { run: () => "pong" });
     const listener = await listen(ping, { port: 0, transport: "http" });
     const { data } = await (await connect(listener.url, { key: user.agentKey })).ask("ping");
     console.log(lens([1]), compilePolicy("balanced").caveats.length > 0, typeof fromOpenAPI, data, (await user.status()).state);
     await Promise.all([listener.close(), admin.close()]);
   }
   main().catch((error) => console.log(error.message));`,
);
const WORKS = "items: [1] true function pong ACTIVE\n";

for (const [file, format] of Object.entries({ "main.cjs": undefined, "main.mjs": "esm" })) {
  test(`${file} has every entry point and pg inside it, and finds a SQLite beside it`, async () => {
    const folder = temporaryFolder();
    const outfile = join(folder, file);
    // These two crash in such a bundle by themselves.
    const external = format === "esm" ? ["ai", "@openai/agents-core"] : [];
    for (const name of external) lend(folder, name);
    const { warnings } = await build({
      entryPoints: [join(project, "main.js")],
      bundle: true,
      platform: "node",
      format,
      external,
      outfile,
    });
    assert.deepEqual(warnings, []);
    const env = { ...process.env, OPENAI_AGENTS_DISABLE_TRACING: "1" };
    const run = (store, node = process.execPath, ...flags) =>
      execFileSync(node, [...flags, outfile, store], { cwd: temporaryFolder(), env, encoding: "utf8" });

    assert.equal(run(await newDatabase()), WORKS);
    const later = process.env.PARLEY_TEST_LATER_NODE;
    assert.match(run("parley.db", later, "--no-experimental-sqlite"), /has no SQLite.*for a bundle, beside it/);
    lend(folder, format ? "better-sqlite3" : "@photostructure/sqlite");
    assert.equal(run("parley.db"), WORKS);
  });
}
