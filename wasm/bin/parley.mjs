#!/usr/bin/env node
// Finds the native program and runs it, passing on the arguments, stdio, signals and the exit status.

import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { constants } from "node:os";
import { dirname, join } from "node:path";
import { BUILT, FILE, PACKAGE, PLATFORM } from "./platform.mjs";

/** @type {NodeJS.Signals[]} */
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

function find() {
  if (existsSync(BUILT)) return BUILT;
  const require = createRequire(import.meta.url);
  const { version } = require("../../package.json");
  const remedy = `Install ${PACKAGE}-${version}.tgz beside parley-protocol.
\`npm run tarballs\` makes that file, in a checkout on ${PLATFORM}.`;
  let manifest;
  try {
    manifest = require.resolve(`${PACKAGE}/package.json`);
  } catch {
    fail(`the program for ${PLATFORM} is not installed.\n${remedy}`);
  }
  const found = require(manifest).version;
  if (found !== version) fail(`${PACKAGE} is version ${found}, but parley-protocol is ${version}.\n${remedy}`);
  return join(dirname(manifest), FILE);
}

/** @param {string} program */
function run(program) {
  // Listening first leaves no moment at which a signal would end the launcher alone.
  for (const signal of SIGNALS) process.on(signal, () => child.kill(signal));
  const child = spawn(program, process.argv.slice(2), { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot run the program: ${error.message}`));
  child.on("exit", (status, signal) => {
    if (!signal) process.exit(status);
    // Node ignores some signals, and then this is what a shell would report.
    process.exitCode = 128 + constants.signals[signal];
    process.removeAllListeners(signal);
    process.kill(process.pid, signal);
  });
}

/**
 * @param {string} message
 * @returns {never}
 */
function fail(message) {
  console.error(`parley: ${message}`);
  process.exit(1);
}

run(find());
