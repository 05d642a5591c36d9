import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "../../dist/core/json.js";
import { root } from "./project.mjs";

export async function keepsTheContract(store) {
  const lines = readFileSync(join(root, "rules/protocol/src/sql/contract.jsonl"), "utf8").trim().split("\n");
  assert.ok(lines.length > 100);
  for (const line of lines) {
    const { batch, outcome, read, rows } = parse(line);
    if (batch) {
      const found = await store.apply(batch).then(
        (applied) => (applied ? "applied" : "refused"),
        () => "failed",
      );
      assert.equal(found, outcome, line.slice(0, 500));
    } else {
      const found = await store.read(read);
      assert.deepEqual(read.keys ? found.sort((a, b) => (a.key < b.key ? -1 : 1)) : found, rows, line.slice(0, 500));
    }
  }
}

const add = (key, max = null) => ({ writes: [{ add: { key, amount: 1, max, until: null } }], log: [] });

/** How many of `tries` additions at once stay within `max`. */
export async function race(store, tries, max) {
  return (await Promise.all(Array.from({ length: tries }, () => store.apply(add("race", max))))).filter(Boolean).length;
}
