import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { root } from "./support/home.mjs";

test("each line of code in the manual is from an example that these tests run", () => {
  const folder = `${root}/examples/gates`;
  const files = readdirSync(folder).filter((name) => /\.(ts|py)$/.test(name));
  const examples = files.map((name) => readFileSync(`${folder}/${name}`, "utf8")).join("\n");
  const blocks = [...readFileSync(`${root}/docs/guides/gates.md`, "utf8").matchAll(/```(?:ts|python)\n(.*?)```/gs)];
  assert.ok(blocks.length > 0);
  for (const line of blocks.flatMap(([, code]) => code.split("\n"))) assert.ok(examples.includes(line), line);
});
