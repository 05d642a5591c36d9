// The last step of an install from source: puts the native program and the package's own README inside it.

import { copyFileSync, existsSync, realpathSync, rmSync } from "node:fs";
import { join, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { BUILT } from "./bin/platform.mjs";
import { placeProgram } from "./program.mjs";

const root = fileURLToPath(new URL("..", import.meta.url));

/** npm builds an install from git in a clone inside its cache. Anywhere else is someone's checkout. */
function isNpmsClone() {
  const cache = process.env.npm_config_cache;
  return cache !== undefined && existsSync(cache) && root.startsWith(join(realpathSync(cache), "_cacache", sep));
}

try {
  // npm always packs the README at the root, which is the repository's.
  if (isNpmsClone()) copyFileSync(join(root, "wasm/README.md"), join(root, "README.md"));
  if (process.env.PARLEY_PROGRAM === "none") rmSync(BUILT, { force: true });
  else placeProgram(root, BUILT);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
