// Installing from git.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { node } from "../hosts/node.mjs";
import { assertDemoRuns, install, PURCHASE, root } from "../support/project.mjs";

test("the last commit installs from a git URL, decides a purchase and runs the demo", (t) => {
  const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
  // A cdylib's name has no hash, so the clone's would replace the checkout's.
  const built = join(target, "wasm32-unknown-unknown/wasm-dev/deps");
  for (const name of readdirSync(built).filter((file) => file.endsWith(".wasm"))) {
    const file = join(built, name);
    renameSync(file, `${file}.kept`);
    t.after(() => renameSync(`${file}.kept`, file));
  }
  const project = install([`git+file://${root}`], {
    // npm builds in a clone. It may share this checkout's toolchain and compiled dependencies.
    PARLEY_TOOLCHAIN: join(root, "target/toolchain"),
    ...process.env,
    CARGO_TARGET_DIR: target,
    // A wrapper gives the clone's own crates other hashes than the checkout's.
    RUSTC_WORKSPACE_WRAPPER: "/usr/bin/env",
    PARLEY_PROFILE: "dev",
    // `cargo xtask package` tests the program's build.
    PARLEY_PROGRAM: join(target, "debug/parley"),
    // The clone would compile the SQLite addon, which nothing here runs. It is optional, so it may fail.
    MAKE: "false",
  });
  assert.deepEqual(node({ entry: "parley-protocol", project }, { purchase: null }).purchase, PURCHASE);
  assertDemoRuns(project);
  assert.match(readFileSync(join(project, "node_modules/parley-protocol/README.md"), "utf8"), /^```ts$/m);
});
