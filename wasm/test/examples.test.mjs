// The examples, run as a user would run them, from a home with a key and a grant.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { openStore } from "parley-protocol/node";
import { agent, grant, person, start, usd } from "./support/fixtures.mjs";
import { root, temporaryFolder } from "./support/project.mjs";

const example = (name) => ["--import=tsx", `examples/typescript/${name}.ts`];

function run(name, PARLEY_HOME, ...args) {
  const options = { cwd: root, env: { ...process.env, PARLEY_HOME }, encoding: "utf8", stdio: "pipe", timeout: 60_000 };
  return execFileSync(process.execPath, [...example(name), ...args], options);
}

async function home() {
  const folder = temporaryFolder();
  // As an editor on Windows would save them.
  writeFileSync(join(folder, "agent.key"), `\ufeff${agent.exposeSeed()}\r\n`);
  writeFileSync(join(folder, "principal.pub"), `\ufeff${person.publicKey}\r\n`);
  const store = await openStore(join(folder, "parley.db"));
  const value = JSON.stringify({ token: grant({ per: usd(4000) }), principal: person.publicKey, issued: 0 });
  const put = { key: `wallet/${agent.publicKey}/grant`, value, keep: "indefinitely", expect: "any" };
  await store.apply({ writes: [{ put }], log: [] });
  await store.close();
  return folder;
}

test("the manual and the package's README quote their examples whole", () => {
  const read = (path) => readFileSync(join(root, path), "utf8");
  const quoted = (page) => Array.from(read(page).matchAll(/```ts\n(.*?)```/gs), ([, code]) => code);
  const examples = (...names) => names.map((name) => read(`examples/typescript/${name}.ts`));
  assert.deepEqual(quoted("docs/guides/typescript.md"), examples("notes", "note-taker", "guard"));
  assert.deepEqual(quoted("wasm/README.md"), examples("decide"));
});

test("decide", () => {
  const asked = "REQUIRE_APPROVAL (per): 52.00 USD is over the limit of 40.00 USD per action";
  assert.equal(run("decide", temporaryFolder()), `${asked}\napproved\n`);
});

test("guard", async () => {
  assert.equal(run("guard", await home()), "sent to ana@example.com\n");
});

test("notes, which trusts the home's principal; an agent with no home is anonymous, and creates none", async (t) => {
  const PARLEY_HOME = await home();
  const { url } = await start(t, example("notes"), { PARLEY_HOME, PORT: "0" });
  assert.match(
    run("note-taker", PARLEY_HOME, url),
    /^✓ Add a note \(receipt r_.*undo until .*\n {2}result:\n {4}count: 1\n$/,
  );
  const absent = join(temporaryFolder(), "absent");
  assert.match(run("note-taker", absent, url), /^✗ unauthorized/);
  assert.equal(existsSync(absent), false);
});

test("shop, which trusts PARLEY_TRUST, and shopper", async (t) => {
  const env = { PARLEY_HOME: join(temporaryFolder(), "new"), PARLEY_TRUST: `${agent.publicKey}, ${person.publicKey},` };
  const { url } = await start(t, example("shop"), env);
  assert.deepEqual(run("shopper", await home(), url).match(/^(✗ \w+|[#?✓↶] \w+|… packing)/gm), [
    ...["# Corner", "✗ unknown_capability", "? Which"],
    ...["… packing", "✓ Order", "✓ Order", "↶ undid"],
    ...["… packing", "✓ Order", "✗ consent_required", "✗ not_found"],
  ]);
});
