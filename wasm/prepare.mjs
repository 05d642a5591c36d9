// The last step of an install from source: puts the native program inside the package.

import { rmSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { BUILT } from "./bin/platform.mjs";
import { placeProgram } from "./program.mjs";

try {
  if (process.env.PARLEY_PROGRAM === "none") rmSync(BUILT, { force: true });
  else placeProgram(fileURLToPath(new URL("..", import.meta.url)), BUILT);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
