// Where the native program lives, for the launcher and for the scripts that pack it.

import { fileURLToPath } from "node:url";

export const PLATFORM = `${process.platform}-${process.arch}`;
export const FILE = process.platform === "win32" ? "parley.exe" : "parley";

/** The package that holds nothing but this platform's program. */
export const PACKAGE = `parley-protocol-${PLATFORM}`;

/** Where an install from source leaves the program. */
export const BUILT = fileURLToPath(new URL(`../program/${PLATFORM}/${FILE}`, import.meta.url));
