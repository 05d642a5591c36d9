// Replies fit their budgets by another implementation of the tokenizer, and paging loses nothing.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { test } from "node:test";
import { getEncoding } from "js-tiktoken";
import { first, ready } from "./world.mjs";

const encoding = getEncoding("o200k_base");
const hash = (n, form) => createHash("sha256").update(String(n)).digest(form);
const times = (length, make) => Array.from({ length }, (_, n) => make(n));
const BUDGET = 300;

/** Each is large enough for the service to cut it too, and has the marks that a reader must meet, in order. */
const REPLIES = {
  table: times(700, (n) => ({ id: `<${n}>`, sku: hash(n, "hex").slice(0, 6), price: `${n}.50 USD` })),
  base64: { file: times(400, (n) => `<${n}>${hash(n, "base64")}`).join("") },
  letters: times(100, (n) => `<${n}>${hash(n, "base64").replace(/[^a-z]/gi, "")}`).join(""),
  japanese: times(100, (n) => `<${n}>お荷物は火曜日に倉庫から発送されます。`),
  keys: Object.fromEntries(times(200, (n) => [`k${hash(n, "hex").slice(0, 8)}`, `<${n}>`])),
  nested: { "a.b": times(3, (n) => ({ lines: times(700, (m) => `<${700 * n + m}>`) })) },
};

async function setUp(t) {
  const world = ready(t);
  const paths = Object.fromEntries(Object.keys(REPLIES).map((name) => [`/${name}`, { get: { operationId: name } }]));
  const { spec } = await world.api(paths, ({ url }) => REPLIES[url.slice(1)]);
  return { world, ...(await world.bridge(["--openapi", spec])) };
}

test("every page fits its budget, the first fills it, and together they hold everything once", async (t) => {
  const { ok } = await setUp(t);
  for (const [name, reply] of Object.entries(REPLIES)) {
    const sizes = [];
    const read = async (args) => {
      const page = await ok("ask", { ...args, budget: BUDGET });
      sizes.push(encoding.encode(page).length);
      let text = page.replace(/\n… .*EXPAND.*/g, "").replace(/^text: "?|…"?$/g, "");
      for (const [, handle] of page.matchAll(/EXPAND (\S+)/g)) text += await read({ handle });
      return text;
    };
    const marks = (text) => text.match(/<\d+>/g).sort();
    assert.deepEqual(marks(await read({ capability: `zoo.${name}` })), marks(JSON.stringify(reply)), name);
    assert.ok(Math.max(...sizes) <= BUDGET * 1.02 && sizes[0] >= BUDGET * 0.85, `${name}: ${sizes}`);
  }
});

test("a typed tool has the default budget, and a stop holds back the rest of its reply", async (t) => {
  const { world, ok, fails } = await setUp(t);
  const page = await ok("zoo_table", {});
  assert.ok(Math.abs(encoding.encode(page).length - 1500) < 150);
  const [, shown] = page.match(/^items\[(\d+)\]/);
  assert.match(page, new RegExp(`… ${700 - shown} more`));
  assert.ok((await ok("parley", { expand: first("h", page) })).includes(`<${shown}>`));
  world.parley("pause");
  assert.match(await fails("parley", { expand: first("h", page) }), /paused/);
});
