// The packed package in every host.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { copyFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { connect, SecretKey } from "parley-protocol";
import { hosts } from "./hosts/index.mjs";
import { evaluate } from "./hosts/node.mjs";
import { withWorker } from "./hosts/workerd.mjs";
import { installTarball, PURCHASE, root } from "./support/project.mjs";

const project = installTarball();
const runner = resolve(root, process.env.CARGO_TARGET_DIR ?? "target", "debug/parley-conformance");

const refused = (message) => new RegExp(`^{"error":{"code":"bad_request","message":".*${message}`);
const BAD_INPUT = {
  deepest: /^true$/,
  deepestObjects: /^128$/,
  tooDeep: refused("nest more than 128 deep"),
  tooDeepValue: /^ParleyError: .*nest more than 128 deep/,
  cycle: /^ParleyError: .*cycle/,
  rawSurrogate: refused("not valid UTF-8"),
  surrogateValue: /^ParleyError: .*lone surrogate/,
  surrogateOp: refused("is not one of"),
  rawNul: refused("control character"),
  nulValue: /^"a\\u0000b"$/,
  invalidUtf8: refused("not valid UTF-8"),
  tooLong: refused("longer than 33554432 bytes"),
  nulls: /^TypeError: call\(op, json\) takes/,
  objectAsText: /^TypeError: call\(op, json\) takes/,
  noRequest: /^ParleyError: trust: is required/,
  nan: /^ParleyError: cost.amount: NaN is not/,
  infinity: /^ParleyError: \[0]: Infinity is not/,
  unsafeInteger: /^ParleyError: id: 9007199254740992 is not a safe integer/,
  undefinedItem: /^ParleyError: \[1]: undefined is not JSON/,
  map: /^ParleyError: usage: this Map is not JSON/,
  bigInt: /^id: 18446744073709551615$/,
  hugeBigInt: /^ParleyError: .*does not fit 64 bits/,
  unsafeBigInt: /^ParleyError: .*2\^53/,
  proto: /^{"__proto__":{"polluted":1}}undefined$/,
};

for (const [name, host] of Object.entries(hosts)) {
  for (const entry of ["parley-protocol", "parley-protocol/core"]) {
    test(`${entry} in ${name}: a purchase, and bad input that the next call survives`, async () => {
      const isMain = entry === "parley-protocol";
      const inputs = { badInput: null, purchase: null, ...(isMain && { protocol: null }) };
      const { purchase, badInput, protocol } = await host({ entry, project }, inputs);
      assert.deepEqual(protocol, isMain ? ["… ding", "rung", "guarded"] : undefined);
      assert.deepEqual(purchase, PURCHASE);
      assert.deepEqual(Object.keys(badInput), Object.keys(BAD_INPUT));
      for (const [input, [outcome, next]] of Object.entries(badInput)) {
        assert.match(outcome, BAD_INPUT[input], `${input}: ${outcome}`);
        assert.equal(next, "next: works");
      }
    });

    // Vite's server sends the browser the same modules that its build bundles.
    if (name === "vite-dev") continue;

    test(`${entry} in ${name}: every vector`, () => {
      const driver = [process.execPath, join(root, "wasm/test/calls.mjs"), name, entry, project];
      const { stdout, stderr, error } = spawnSync(runner, ["run", "--", ...driver], { encoding: "utf8" });
      assert.ifError(error);
      assert.match(stdout, /^[1-9]\d+ passed, 0 failed$/m, stdout + stderr);
    });
  }
}

test("a worker exports a service, which needs a store to be named", async () => {
  const main = `
    let refusal;
    try { parley.service({ id: "w.example", name: "W" }); } catch (error) { refusal = error.message; }
    export default parley.service({ id: "w.example", name: "W", store: ":memory:" })
      .ask("w.refusal", { run: ({ progress }) => progress("looking") ?? refusal });`;
  await withWorker({ entry: "parley-protocol", project }, main, async (url) => {
    const client = await connect(url, { key: SecretKey.generate() });
    assert.match((await client.ask("w.refusal")).data, /^store: outside Node/);
  });
});

test("the installed types check with no other package's", () => {
  copyFileSync(join(root, "wasm/test/types.ts"), join(project, "types.ts"));
  writeFileSync(join(project, "node.ts"), 'export * from "parley-protocol/node";');
  const tsc = [join(root, "node_modules/typescript/bin/tsc"), "--strict", "--noEmit", "--module", "nodenext"];
  const { status, stdout } = spawnSync(process.execPath, [...tsc, "types.ts", "node.ts"], {
    cwd: project,
    encoding: "utf8",
  });
  assert.equal(status, 0, stdout);
});

test("parley-protocol/core needs no WASM but the core's", () => {
  const generated = join(project, "node_modules/parley-protocol/wasm/generated");
  for (const file of readdirSync(generated)) if (!file.startsWith("core")) rmSync(join(generated, file));
  assert.equal(
    evaluate(project, 'import { lens } from "parley-protocol/core"; console.log(lens([1]))'),
    "items: [1]\n",
  );
});
