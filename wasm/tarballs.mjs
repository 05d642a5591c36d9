// tarballs.mjs [FOLDER] packs the library as it was last built, which suits any platform, and this platform's program.
// Neither names the other as a dependency: npm would ask the registry for a name that anyone could have taken.

import { execSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { FILE, PACKAGE, PLATFORM } from "./bin/platform.mjs";
import { placeProgram } from "./program.mjs";

const NOTICES = "THIRD-PARTY-NOTICES";
const root = fileURLToPath(new URL("..", import.meta.url));
const destination = resolve(process.argv[2] ?? join(root, "target", "npm"));

/**
 * Packs what `fill` puts in a folder, and prints the tarball's path.
 * @param {object} manifest
 * @param {(folder: string) => void} fill
 */
function pack(manifest, fill) {
  const folder = mkdtempSync(join(tmpdir(), "parley-"));
  try {
    fill(folder);
    cpSync(join(root, "LICENSE"), join(folder, "LICENSE"));
    if (process.env.PARLEY_NOTICES) cpSync(process.env.PARLEY_NOTICES, join(folder, NOTICES));
    writeFileSync(join(folder, "package.json"), `${JSON.stringify(manifest, null, 2)}\n`);
    const name = execSync("npm pack --loglevel=error", { cwd: folder, encoding: "utf8" }).trim();
    mkdirSync(destination, { recursive: true });
    cpSync(join(folder, name), join(destination, name));
    console.log(join(destination, name));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

try {
  const { scripts, devDependencies, ...library } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  library.files = library.files.filter((/** @type {string} */ path) => path !== "wasm/program");
  pack({ ...library, files: [...library.files, NOTICES] }, (folder) => {
    for (const path of library.files) cpSync(join(root, path), join(folder, path), { recursive: true });
    cpSync(join(root, "wasm/README.md"), join(folder, "README.md"));
  });
  const program = {
    name: PACKAGE,
    version: library.version,
    description: `The parley program for ${PLATFORM}, which parley-protocol runs`,
    license: library.license,
    os: [process.platform],
    cpu: [process.arch],
    // Yarn would otherwise keep the program in a zip file, where it cannot be run.
    preferUnplugged: true,
  };
  pack(program, (folder) => placeProgram(root, join(folder, FILE)));
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = 1;
}
