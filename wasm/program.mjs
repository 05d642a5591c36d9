// Builds the native program that the npm package ships.

import { spawnSync } from "node:child_process";
import { chmodSync, copyFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { wasmToolchain } from "./toolchain.mjs";

/**
 * Puts the program at `destination`: the one that PARLEY_PROGRAM names, or else a new build.
 * @param {string} root The repository.
 * @param {string} destination
 */
export function placeProgram(root, destination) {
  const program = process.env.PARLEY_PROGRAM || build(root);
  if (!isAbsolute(program) || !existsSync(program)) {
    throw new Error(`PARLEY_PROGRAM must be the absolute path of a parley program, not ${program}`);
  }
  mkdirSync(dirname(destination), { recursive: true });
  // A program that is running cannot be written over.
  rmSync(destination, { force: true });
  copyFileSync(program, destination);
  chmodSync(destination, 0o755);
}

/**
 * @param {string} root
 * @returns {string}
 */
function build(root) {
  const env = spawnSync("cargo", ["--version"]).status === 0 ? process.env : wasmToolchain(root);
  const profile = `--profile=${process.env.PARLEY_PROFILE || "release"}`;
  const args = ["build", "--package=parley-protocol-cli", "--bin=parley", profile];
  const cargo = spawnSync("cargo", [...args, "--message-format=json-render-diagnostics"], {
    cwd: root,
    env,
    stdio: ["ignore", "pipe", "inherit"],
    encoding: "utf8",
    maxBuffer: Number.POSITIVE_INFINITY,
  });
  if (cargo.status !== 0) {
    throw new Error(`Cargo could not build the parley program; its reason is above.
The build needs a C compiler (Debian: apt install build-essential; macOS: xcode-select --install).
To install the library alone, set PARLEY_PROGRAM=none.`);
  }
  const messages = cargo.stdout.trim().split("\n");
  return messages.map((line) => JSON.parse(line).executable).findLast(Boolean);
}
