// Policies, and the playground that is built on them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import axe from "axe-core";
import * as parley from "parley-protocol/policy";
import { launch, serving } from "./hosts/browser.mjs";
import { installTarball } from "./support/project.mjs";

const order = (amount) => ({
  ...{ service: "shop.example", verb: "COMMIT", capability: "shop.order", risk: "low", classes: ["purchase"] },
  cost: { amount, currency: "USD" },
});

test("a policy is data, and its values stay values", () => {
  const policy = { send: { contacts: { value: "to" } }, purchase: { per_action: { value: "cap" } } };
  const values = { to: ["ana@example.com"], cap: { amount: 4000, currency: "USD" } };
  assert.match(parley.compilePolicy(policy, { values }).words, /only ana@example\.com/);
  assert.equal(parley.checkPolicy(policy, { values: { ...values, to: "*@example.com" } }).path, "send.contacts");
  assert.equal(
    parley.diffPolicies(policy, policy, { before: values, after: { ...values, cap: "50 USD" } }).wider.length,
    1,
  );
  assert.equal(parley.tryPolicy(policy, order(4001), { values }).reason, "per");
  assert.throws(
    () => parley.compilePolicy({ send: { risk: "low", contacts: undefined } }),
    /send\.contacts: undefined/,
  );
});

test("a compiled policy decides as its trial says", () => {
  const [person, agent] = [parley.SecretKey.generate(), parley.SecretKey.generate()];
  const grant = person.issue({ holder: agent.publicKey, caveats: parley.compilePolicy("balanced").caveats });
  for (const [amount, verdict] of Object.entries({ 2500: "ALLOW", 2501: "REQUIRE_APPROVAL" })) {
    const action = { ...order(Number(amount)), hash: "h" };
    const request = { trust: [person.publicKey], grants: [grant], holder: agent.publicKey, action, usage: {} };
    assert.equal(parley.authorize(request).decision, verdict);
    assert.equal(parley.tryPolicy("balanced", order(Number(amount))).decision, verdict);
  }
});

test("faults, differences and widening delegations are named", () => {
  assert.equal(parley.checkPolicy('read = "allow"\npurchase.per_action = "$40"').line, 2);
  assert.throws(() => parley.compilePolicy("read ="), { code: "bad_request" });
  assert.notEqual(parley.diffPolicies("cautious", "balanced").wider.length, 0);
  assert.deepEqual(parley.parseMoney("40.00 usd"), { amount: 4000, currency: "USD" });

  const holder = parley.SecretKey.generate().publicKey;
  const parent = parley.SecretKey.generate().issue({ holder, caveats: parley.compilePolicy("balanced").caveats });
  assert.throws(() => parley.compilePolicy("autonomous", { parent, holder }), { code: "bad_request" });
});

test("the playground, from the installed package, in Chromium", async (t) => {
  const browser = await launch();
  t.after(() => browser.close());
  await serving(join(installTarball(), "node_modules/parley-protocol"), async (origin) => {
    const tab = await browser.newPage({ viewport: { width: 360, height: 740 } });
    await tab.goto(`${origin}/playground/index.html`);
    const shows = (id, text) => tab.locator(`#${id}`).filter({ hasText: text }).waitFor();

    await shows("reason", "52.00 USD is over the limit of 25.00 USD");
    assert.doesNotMatch(await tab.textContent("#reason"), /reason:/);
    await shows("reason", "In the way: up to 25.00 USD per action");
    await tab.fill("#cost", "5 USD");
    await shows("verdict", "Allowed");
    await tab.fill("#cost", "52 USD");
    // A real shop's order is a write too.
    await tab.fill("#policy", 'purchase = "allow"');
    await shows("verdict", "Denied");
    await tab.selectOption("#preset", "cautious");
    await tab.fill("#policy", 'read = "allow"');
    await tab.selectOption("#preset", "your edit 1, of balanced");
    assert.equal(await tab.inputValue("#policy"), 'purchase = "allow"');
    await tab.selectOption("#preset", "autonomous");
    await shows("verdict", "Allowed");
    await tab.fill("#spent", "999 USD");
    await shows("verdict", "Denied");
    await tab.fill("#spent", "999 EUR");
    await shows("reason", "is in EUR");
    await tab.fill("#spent", "");
    await shows("verdict", "Allowed");
    await tab.fill("#action", '{"verb": "ASK",}');
    await shows("reason", "remove the comma");
    await tab.fill("#policy", 'read = "allow"\nreed = 1');
    await shows("verdict", "line 2");

    await shows("shown", /more at data\.teas/);
    assert.ok(parley.estimate(await tab.textContent("#shown")) <= 100);
    await tab.fill("#json", '\ufeff{"id": 18446744073709551615, "note": "<b>a\\u202e"}');
    await shows("shown", 'id: 18446744073709551615\nnote: "<b>a\\u{202e}"');

    await shows("permits", "25.00 USD");
    await tab.fill("#token", ` ${await tab.inputValue("#token")}\n`);
    await shows("signatures", "signatures hold");

    assert.equal(await tab.evaluate("document.documentElement.scrollWidth"), 360);
    await tab.evaluate(axe.source);
    for (const colorScheme of ["light", "dark"]) {
      await tab.emulateMedia({ colorScheme });
      assert.deepEqual(await tab.evaluate("axe.run().then((found) => found.violations.map((each) => each.id))"), []);
    }
    await tab.fill("#token", "pg1.x");
    await shows("signatures", "cannot be read");
  });
});
