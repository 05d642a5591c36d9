// The packed package in a Next.js application with no settings: a route handler, and server and client components.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { launch } from "../hosts/browser.mjs";
import { newDatabase } from "../support/postgres.mjs";
import { installTarball, temporaryFolder } from "../support/project.mjs";

// With the optional packages, since Next's compiler is one, and no install script, so that better-sqlite3 is not built.
const project = installTarball([
  "--include=optional",
  "--ignore-scripts",
  "next@16",
  "react@19",
  "react-dom@19",
  "ai@6",
]);
cpSync(new URL("next-app", import.meta.url), join(project, "app"), { recursive: true });

const next = join(project, "node_modules/next/dist/bin/next");

async function start(t, options) {
  const stdio = ["ignore", "pipe", "inherit"];
  const server = spawn(process.execPath, [next, "start", "--hostname=127.0.0.1", "--port=0"], { ...options, stdio });
  t.after(() => server.kill("SIGKILL"));
  for await (const line of createInterface({ input: server.stdout })) {
    const [url] = line.match(/http:\/\/127\.0\.0\.1:\d+/) ?? [];
    if (url) return url;
  }
  throw new Error("next start stopped before it listened");
}

for (const bundler of ["webpack", "turbopack"]) {
  test(`with ${bundler}`, async (t) => {
    // Each run of the application makes a key, and a store belongs to one.
    const stores = { FILE: join(temporaryFolder(), "parley.db"), SERVER: await newDatabase() };
    const env = { ...process.env, ...stores, NEXT_TELEMETRY_DISABLED: "1" };
    const options = { cwd: project, env, encoding: "utf8" };
    rmSync(join(project, ".next"), { recursive: true, force: true });
    const { status, stdout, stderr } = spawnSync(process.execPath, [next, "build", `--${bundler}`], options);
    assert.equal(status, 0, stdout + stderr);
    // Webpack warns of the top-level await in a browser's entry points. It must warn of nothing else.
    assert.doesNotMatch(stdout + stderr, /^\.\/node_modules\/(?!.*\.web\.js$)/m);

    const url = await start(t, options);
    for (const body of Object.keys(stores)) {
      assert.equal(await (await fetch(`${url}/api`, { method: "POST", body })).text(), "ACTIVE", body);
    }
    assert.match(await (await fetch(url)).text(), /<p>200<\/p>/);
    assert.match(await (await fetch(`${url}/client`)).text(), /<p>300 in the server<\/p>/);
    const browser = await launch();
    t.after(() => browser.close());
    const tab = await browser.newPage();
    await tab.goto(`${url}/client`);
    await tab.getByText("300 in the browser").waitFor();
  });
}
