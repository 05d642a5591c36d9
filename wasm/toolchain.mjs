// Finds a Rust that can compile to WebAssembly, adding one where that needs no root.

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";

export const TARGET = "wasm32-unknown-unknown";

// The firmware example shares this environment, and needs rust-src.
const CONDA_PACKAGES = ["rust", `rust-std-${TARGET}`, "rust-src"].map((name) => `${name}=1.96.0`);

/**
 * The environment variables under which `cargo build --target wasm32-unknown-unknown` works.
 * @param {string} root The repository.
 * @returns {NodeJS.ProcessEnv}
 */
export function wasmToolchain(root) {
  const folder = resolve(process.env.PARLEY_TOOLCHAIN || join(root, "target", "toolchain"));
  const conda = { ...process.env, PATH: join(folder, "bin") + delimiter + process.env.PATH };
  const create = ["create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge", ...CONDA_PACKAGES];

  if (hasTarget(conda)) return conda;
  if (hasTarget(process.env)) return process.env;
  const isChosen = Boolean(process.env.PARLEY_TOOLCHAIN);
  if (!isChosen && succeeds("rustup", ["target", "add", TARGET]) && hasTarget(process.env)) return process.env;
  // `create` would replace whatever is in the folder.
  if (!existsSync(folder) && succeeds("micromamba", create) && hasTarget(conda)) return conda;

  throw new Error(`Building parley-protocol needs Rust with the target ${TARGET}.
Install rustup (https://rustup.rs), then run:

  rustup target add ${TARGET}

Or take it from conda-forge, in a new folder DIR:

  micromamba create --yes --prefix DIR --channel conda-forge ${CONDA_PACKAGES.join(" ")}
  export PARLEY_TOOLCHAIN=DIR`);
}

/** @param {NodeJS.ProcessEnv} env */
function hasTarget(env) {
  const rustc = spawnSync("rustc", ["--print", "target-libdir", "--target", TARGET], { env, encoding: "utf8" });
  return rustc.status === 0 && existsSync(rustc.stdout.trim());
}

/**
 * @param {string} program
 * @param {string[]} args
 */
function succeeds(program, args) {
  console.error(`parley-protocol: no Rust for ${TARGET} yet; trying ${program} ${args.join(" ")}`);
  return (
    spawnSync(program, args, { env: { RUSTUP_MAX_RETRIES: "0", ...process.env }, stdio: ["ignore", 2, 2] }).status === 0
  );
}
