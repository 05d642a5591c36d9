// Installing from source.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readdirSync, renameSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { node } from "./hosts/node.mjs";
import { install, PURCHASE, root, temporaryFolder } from "./support/project.mjs";

test("the last commit installs from a git URL, and decides a purchase", (t) => {
  const target = resolve(root, process.env.CARGO_TARGET_DIR ?? "target");
  // A cdylib's name has no hash, so the clone's would replace the checkout's.
  const built = join(target, "wasm32-unknown-unknown/wasm/deps");
  for (const name of readdirSync(built).filter((file) => file.endsWith(".wasm"))) {
    const file = join(built, name);
    renameSync(file, `${file}.kept`);
    t.after(() => renameSync(`${file}.kept`, file));
  }
  const project = install(`git+file://${root}`, {
    // npm builds in a clone. It may share this checkout's toolchain and compiled dependencies.
    PARLEY_TOOLCHAIN: join(root, "target/toolchain"),
    ...process.env,
    CARGO_TARGET_DIR: target,
    // A wrapper gives the clone's own crates other hashes than the checkout's.
    RUSTC_WORKSPACE_WRAPPER: "/usr/bin/env",
    // The clone compiles the SQLite addon too, and nothing here runs it.
    CFLAGS: "-O0",
    CXXFLAGS: "-O0",
  });
  assert.deepEqual(node({ entry: "parley-protocol", project }, { purchase: null }).purchase, PURCHASE);
});

test("with no Rust, the build says what to install", () => {
  const empty = temporaryFolder();
  const env = { PATH: empty, PARLEY_TOOLCHAIN: join(empty, "absent") };
  const { status, stderr } = spawnSync(process.execPath, [join(root, "wasm/build.mjs")], { env, encoding: "utf8" });
  assert.equal(status, 1);
  assert.match(stderr, /^ {2}rustup target add wasm32-unknown-unknown$/m);
  assert.match(stderr, /^ {2}micromamba create .* rust-std-wasm32-unknown-unknown=/m);
});
