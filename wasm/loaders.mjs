// The two ways in which Node's entry points get a module's bytes. `imports` in package.json chooses.

import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/**
 * @param {string} folder
 * @param {string} name
 */
export function writeLoaders(folder, name) {
  const file = `${name}_bg.wasm`;
  const read = `export default () => readFileSync(new URL("${file}", import.meta.url));`;
  writeFileSync(join(folder, `${name}.file.js`), `import { readFileSync } from "node:fs";\n${read}\n`);
  const text = readFileSync(join(folder, file), "base64");
  writeFileSync(join(folder, `${name}.inline.js`), `export default () => Buffer.from("${text}", "base64");\n`);
}
