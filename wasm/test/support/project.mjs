// Projects outside the checkout, in which the package is installed as a user would install it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));

const folders = [];
process.on("exit", () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

/** An empty folder that is removed when the process ends. */
export function temporaryFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "parley-")));
  folders.push(folder);
  return folder;
}

/** A new project that has installed `specs`, but not the SQLite addon, which takes long to compile. */
export function install(specs, env = process.env) {
  const project = temporaryFolder();
  writeFileSync(join(project, "package.json"), '{"type": "module"}');
  const flags = ["--omit=optional", "--prefer-offline", "--no-audit", "--no-fund", "--loglevel=error"];
  execFileSync("npm", ["install", ...flags, ...specs], { cwd: project, env, stdio: "pipe" });
  return project;
}

/** A new project that has installed the tarball of the package as it was last built. */
export function installTarball(more = []) {
  const folder = temporaryFolder();
  const pack = ["pack", "--ignore-scripts", "--json", "--pack-destination", folder];
  const [{ filename }] = JSON.parse(execFileSync("npm", pack, { cwd: root, stdio: "pipe" }));
  return install([join(folder, filename), ...more]);
}

/** Gives a folder one of the checkout's packages, as if it had installed it. */
export function lend(folder, name) {
  const link = join(folder, "node_modules", name);
  mkdirSync(dirname(link), { recursive: true });
  symlinkSync(join(root, "node_modules", name), link);
}

/** Offline, so that npx could not fetch the name instead. */
export function assertDemoRuns(project) {
  const env = { ...process.env, PARLEY_HOME: temporaryFolder(), npm_config_offline: "true" };
  const story = execFileSync("npx", ["parley-protocol", "demo"], { cwd: project, env, encoding: "utf8" });
  assert.match(story, /consent_required.*All of that was real/s);
}

export const PURCHASE = ["ALLOW granted", "REQUIRE_APPROVAL per", "ALLOW approved", "DENY verbs"];
