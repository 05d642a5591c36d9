// The page's WebAssembly as a download. PARLEY_RULES names an optimised build other than the committed one.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

const module = readFileSync(process.env.PARLEY_RULES ?? new URL("../../page/rules.wasm", import.meta.url));

test("the module is small and imports nothing", () => {
  assert.ok(module.length < 420 << 10, `${module.length} bytes`);
  assert.deepEqual(WebAssembly.Module.imports(new WebAssembly.Module(module)), []);
});

test("the module names no folder or registry of the machine that built it", () => {
  const paths = module.toString("latin1").match(/[\w./-]+\.rs\0/g);
  const isOurs = (path) => /^(core|rules|wasm|crates|rust|library|\/rustc|\/rust\/deps)\//.test(path);
  assert.deepEqual(
    paths.filter((path) => !isOurs(path)),
    [],
  );
});
