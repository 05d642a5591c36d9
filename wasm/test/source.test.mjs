// What an install from source says when it cannot build.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { root, temporaryFolder } from "./support/project.mjs";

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
