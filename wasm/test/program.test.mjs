// The native program, from the two tarballs, in a project outside the checkout.

import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { FILE, PACKAGE } from "../bin/platform.mjs";
import { assertDemoRuns, install, root, temporaryFolder } from "./support/project.mjs";

const tarballs = execFileSync(process.execPath, [join(root, "wasm/tarballs.mjs"), temporaryFolder()], {
  // `cargo xtask package` tests the program's build.
  env: { ...process.env, PARLEY_PROGRAM: resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/parley") },
  encoding: "utf8",
});
const project = install(tarballs.trim().split("\n"));
const installed = (...path) => join(project, "node_modules", ...path);
const [launcher, program] = [installed(".bin/parley"), installed(PACKAGE, FILE)];
const options = { cwd: project, env: { ...process.env, PARLEY_HOME: temporaryFolder() }, encoding: "utf8" };

/** Takes a file away until the test ends, and writes `text` in its place if that is given. */
function replace(t, file, text) {
  renameSync(file, `${file}.kept`);
  t.after(() => renameSync(`${file}.kept`, file));
  if (text) writeFileSync(file, text);
}

function refusal() {
  const { status, stdout, stderr } = spawnSync(launcher, ["demo"], options);
  assert.deepEqual([status, stdout], [1, ""]);
  return stderr;
}

test("npx parley-protocol demo", () => assertDemoRuns(project));

test("the library holds no program, and no manifest depends on an unpublished name", () => {
  assert.ok(!existsSync(installed("parley-protocol/wasm/program")));
  for (const folder of [root, installed("parley-protocol"), installed(PACKAGE)]) {
    const fields = Object.entries(JSON.parse(readFileSync(join(folder, "package.json"))));
    const dependencies = fields.filter(([field]) => /dependencies/i.test(field));
    assert.doesNotMatch(JSON.stringify(dependencies), /parley/);
  }
});

test("arguments, stdio and the exit status are the program's", () => {
  const cases = [
    [["authorize", "-"], readFileSync(join(root, "examples/request.json")), 3],
    [["authorize", "a b'\"$HOME*é"], "", 2],
    [["authorize", ""], "", 2],
    [["--version"], "", 0],
  ];
  for (const [args, input, expected] of cases) {
    const [direct, launched] = [program, launcher].map((file) => spawnSync(file, args, { ...options, input }));
    assert.deepEqual([launched.status, launched.output], [expected, direct.output]);
  }
});

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  test(`${signal} reaches the program, and the launcher ends as that does`, { timeout: 60_000 }, async (t) => {
    const child = spawn(launcher, ["call"], options);
    t.after(() => child.stdin.end());
    child.stdin.write("canonical 1\n");
    await once(child.stdout, "data");
    child.kill(signal);
    // `close` waits for stdout, which a program left behind would hold open.
    assert.deepEqual(await once(child, "close"), [null, signal]);
  });
}

test("a server that is told to stop does so cleanly", { timeout: 60_000 }, async (t) => {
  const child = spawn(launcher, ["examples", "--port", "0"], options);
  t.after(() => child.kill());
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  assert.deepEqual(await once(child, "close"), [0, null]);
});

test("a missing program is named, with the file to install", (t) => {
  replace(t, installed(PACKAGE));
  assert.match(refusal(), new RegExp(`is not installed.\nInstall ${PACKAGE}-[\\d.]+tgz`));
});

test("a program of another version is not run", (t) => {
  replace(t, installed(PACKAGE, "package.json"), '{"version": "0.0.1"}');
  assert.match(refusal(), /is version 0\.0\.1, but parley-protocol is/);
});

test("a program that cannot be run is named", (t) => {
  replace(t, program, "not executable");
  assert.match(refusal(), /cannot run the program: .*parley EACCES/);
});
