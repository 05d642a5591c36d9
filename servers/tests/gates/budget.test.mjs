// One budget and one switch for a Parley service, an MCP tool and x402.

import assert from "node:assert/strict";
import { test } from "node:test";
import { connect } from "parley-protocol";
import { buyerOf, guardOf } from "./support/buyer.mjs";
import { call, connectOlder } from "./support/clients.mjs";
import { Home, program } from "./support/home.mjs";
import { startSeller, USDC } from "./support/seller.mjs";

const POLICY = 'read = "allow"\nwrite = "allow"\npurchase.or_deny.budget = "21 USD in total"';
const TOOLS = `[tools]
seen.class = "read"
order = { class = "purchase", price = { argument = "dollars", unit = "major", currency = "USD" } }
`;

test("the total holds across all three, and turning payments off stops them all", async (t) => {
  const home = new Home(t, POLICY);
  // The shop has a store of its own, so only the agent's ledger can see the other purchases.
  const shopUrl = await new Home(t).serve(program("examples/typescript/shop.ts"), { PARLEY_TRUST: home.principal });
  const parts = await connectOlder(t, home.gate([...program("servers/tests/gates/support/parts.mjs"), "stdio"], TOOLS));
  const assets = [{ network: "base-sepolia", asset: USDC, decimals: 6, currency: "USD" }];
  const [seller, buyer] = [await startSeller(t), buyerOf(guardOf(home), { assets })];
  const shop = await connect(shopUrl, { guarded: true });
  t.after(() => shop.close());

  // Each costs 2 USD.
  const ways = [
    async () => {
      const offered = await shop.intent("shop.order", { sku: "t2", qty: 1 });
      return (await shop.commit(offered.proposals[0].id)).lens;
    },
    () => call(parts, "order", { dollars: 2 }),
    () => buyer.buy(`${seller.url}/report`),
  ];
  const spend = (rounds) => Promise.all(Array.from({ length: rounds }, () => ways.map((way) => way())).flat());
  const paid = (outcomes) => outcomes.filter((text) => /placed|^\d+$|^the goods$/.test(text));

  assert.equal(paid(await spend(1)).length, 3);
  home.parley("payments", "off");
  for (const text of await spend(1)) assert.match(text, /forbidden.*payments/s);
  home.parley("payments", "on");

  const race = await spend(5);
  assert.equal(paid(race).length, 7);
  assert.equal(race.filter((text) => text.includes("forbidden")).length, 8);
  const teas = 1 + race.filter((text) => text.includes("placed")).length;
  assert.equal(teas + (await call(parts, "seen")).split(",").length + seller.transfers.length, 10);
  assert.match(await call(parts, "order", { dollars: "1.01" }), /^error forbidden/);
  assert.match(
    await call(parts, "order", { dollars: "one" }),
    /^error invalid_params: dollars: is not a readable price/,
  );
  assert.equal(paid([await call(parts, "order", { dollars: 1 })]).length, 1);
});
