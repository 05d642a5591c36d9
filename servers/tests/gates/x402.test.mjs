// The official x402 clients behind the hook.

import assert from "node:assert/strict";
import { test } from "node:test";
import { generatePrivateKey } from "viem/accounts";
import { buyerOf, guardOf } from "./support/buyer.mjs";
import { Home, program } from "./support/home.mjs";
import { startSeller, TOKEN } from "./support/seller.mjs";

for (const example of ["x402-buyer.ts", "x402_buyer.py"]) {
  test(`${example} pays a known offer in both versions, and asks past the budget`, async (t) => {
    const [home, { url, transfers }] = [new Home(t, 'purchase.budget = "4 XTS a day"'), await startSeller(t)];
    const env = { WALLET_KEY: generatePrivateKey() };
    const buy = (path) => home.run([...program(`examples/gates/${example}`), url + path], env);
    assert.deepEqual([await buy("/mixed"), await buy("/v1")], ["the goods", "the goods"]);
    home.approve(await buy("/report"));
    assert.equal(transfers.length, 2);
    assert.equal(await buy("/report"), "the goods");
    assert.deepEqual(transfers, ["2000000", "2000000", "2000000"]);
  });
}

test("only a configured asset is paid, and nothing is signed for one atomic unit too many", async (t) => {
  const [home, { url, transfers }] = [new Home(t, 'purchase.or_deny.per_action = "3 USD"'), await startSeller(t)];
  const guard = guardOf(home);
  const plain = buyerOf(guard);
  assert.match(await plain.buy(`${url}/wide`), /unknown asset/);
  const told = buyerOf(guard, { assets: [{ network: "eip155:84532", asset: TOKEN, decimals: 18, currency: "USD" }] });
  assert.match(await told.buy(`${url}/wider`), /forbidden: 3\.01 USD/);
  assert.equal(plain.signatures + told.signatures, 0);
  assert.equal(await told.buy(`${url}/wide`), "the goods");
  assert.equal(await told.buy(`${url}/mixed`), "the goods");
  assert.deepEqual(transfers, ["3000000000000000000", "3000000000000000000"]);
});

test("fractions of a cent add up, and a payment that can still be collected is not released", async (t) => {
  const [home, { url }] = [new Home(t, 'purchase.or_deny.budget = "2.02 XTS in total"'), await startSeller(t)];
  const [guard, hashes] = [guardOf(home), []];
  const { buy } = buyerOf(guard, { onReserved: (hash) => hashes.push(hash) });
  assert.equal(await buy(`${url}/report`), "the goods");
  for (let count = 0; count < 20; count++) assert.equal(await buy(`${url}/crumb`), "the goods");
  assert.match(await buy(`${url}/crumb`), /forbidden/);
  await assert.rejects(guard.release("x402", hashes[0]), /can be collected for \d+ s more/);
});

test("nothing is signed that would be valid for years", async (t) => {
  const [home, { url }] = [new Home(t, 'purchase = "allow"'), await startSeller(t)];
  const buyer = buyerOf(guardOf(home));
  assert.match(await buyer.buy(`${url}/lasting`), /maxTimeoutSeconds: must be 1 to 3600/);
  assert.equal(buyer.signatures, 0);
});
