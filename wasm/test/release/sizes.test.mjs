// The optimised modules. Raise a limit only for something that is worth the download.

import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { test } from "node:test";

const LIMITS_IN_KB = { core: 520, openapi: 1870, policy: 1370, protocol: 4250 };

for (const [name, limit] of Object.entries(LIMITS_IN_KB)) {
  test(`the ${name} module is within ${limit} KB`, (t) => {
    const { size } = statSync(new URL(`../../generated/${name}_bg.wasm`, import.meta.url));
    t.diagnostic(`${size} bytes`);
    assert.ok(size <= limit * 1000);
  });
}
