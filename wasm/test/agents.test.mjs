// The agents of a home, and whose a budget is.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { connect, Guard, homeKey, openStore, SecretKey } from "parley-protocol/node";
import { compilePolicy } from "parley-protocol/policy";
import { agent, grant, openTill, pay, person, usd } from "./support/fixtures.mjs";

const home = process.env.PARLEY_HOME;
mkdirSync(join(home, "agents"));
writeFileSync(join(home, "agent.key"), SecretKey.generate().exposeSeed());
writeFileSync(join(home, "agents/helper.key"), agent.exposeSeed());
const wallet = await openStore(join(home, "parley.db"));
const value = JSON.stringify({ token: grant({ spend: usd(100) }), principal: person.publicKey, issued: 0 });
const put = { key: `wallet/${agent.publicKey}/grant`, value, keep: "indefinitely", expect: "any" };
await wallet.apply({ writes: [{ put }], log: [] });
await wallet.close();

function spend(guard, amount) {
  const plan = { summary: "Pay", effects: [{ op: "charge", target: "card" }], cost: { amount, currency: "USD" } };
  const done = guard.run({ service: "bank", capability: "pay", params: { amount }, plan }, () => "done");
  return done.then(({ result }) => result).catch(({ code }) => code);
}

test("an agent is picked by its name", (t) => {
  t.after(() => delete process.env.PARLEY_AGENT);
  assert.notEqual(homeKey().publicKey, agent.publicKey);
  assert.equal(homeKey("Helper").publicKey, agent.publicKey);
  process.env.PARLEY_AGENT = "helper";
  assert.equal(homeKey().publicKey, agent.publicKey);
  process.env.PARLEY_AGENT = "hepler";
  assert.throws(() => new Guard(), /no agent called hepler/);
  assert.throws(() => homeKey("../principal"), /letters/);
});

test("a client and a guard of the home have one total", async (t) => {
  const [guard, { url }] = [new Guard({ agent: "helper" }), await openTill(t)];
  const client = await connect(url, { agent: "helper" });
  t.after(() => Promise.all([guard.close(), client.close()]));
  assert.equal(await spend(guard, 60), "done");
  assert.equal((await pay(client, { cents: 41 })).fault.code, "consent_required");
  (await pay(client, { cents: 40 })).requireOk();
});

test("the users of one compiled policy each have its budget", async (t) => {
  const [{ caveats }, store] = [
    compilePolicy("purchase.or_deny.budget = '5 USD a month'"),
    await openStore(":memory:"),
  ];
  t.after(() => store.close());
  for (const key of [SecretKey.generate(), SecretKey.generate()]) {
    const guard = new Guard({ key, grants: [person.issue({ holder: key.publicKey, caveats })], store });
    assert.deepEqual([await spend(guard, 400), await spend(guard, 101)], ["done", "forbidden"]);
  }
});
