// Installing from source.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { node } from "./hosts/node.mjs";
import { assertDemoRuns, install, PURCHASE, root, temporaryFolder } from "./support/project.mjs";

test("the last commit installs from a git URL, decides a purchase and runs the demo", (t) => {
  const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
  // A cdylib's name has no hash, so the clone's would replace the checkout's.
  const built = join(target, "wasm32-unknown-unknown/debug/deps");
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

test("with no Rust, the build says what to install", () => {
  const empty = temporaryFolder();
  const env = { PATH: empty, PARLEY_TOOLCHAIN: join(empty, "absent") };
  const { status, stderr } = spawnSync(process.execPath, [join(root, "wasm/build.mjs")], { env, encoding: "utf8" });
  assert.equal(status, 1);
  assert.match(stderr, /^ {2}rustup target add wasm32-unknown-unknown$/m);
  assert.match(stderr, /^ {2}micromamba create .* rust-std-wasm32-unknown-unknown=/m);
});

test("a program that cannot be built or found stops the install, with the remedy", () => {
  const prepare = (env) =>
    spawnSync(process.execPath, [join(root, "wasm/prepare.mjs")], {
      env: { ...process.env, ...env },
      encoding: "utf8",
    });
  const noCompiler = { CARGO_TARGET_DIR: temporaryFolder(), RUSTFLAGS: "-Clinker=absent-cc" };
  const unbuilt = prepare({ ...noCompiler, PARLEY_PROGRAM: "", PARLEY_PROFILE: "dev" });
  assert.equal(unbuilt.status, 1);
  assert.match(unbuilt.stderr, /`absent-cc` not found.*needs a C compiler.*PARLEY_PROGRAM=none/s);
  const unfound = prepare({ PARLEY_PROGRAM: "parley" });
  assert.equal(unfound.status, 1);
  assert.match(unfound.stderr, /PARLEY_PROGRAM must be the absolute path/);
});
