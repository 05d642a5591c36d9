import assert from "node:assert/strict";
import { symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { gated, Refusal } from "parley-protocol";
import { guardOf } from "./support/buyer.mjs";
import { Home, program, temporaryFolder } from "./support/home.mjs";

const MAIL = { service: "mail.example", capability: "mail.send", class: "send", contacts: ["to"] };

for (const example of ["mail.ts", "mail.py"]) {
  test(`${example} mails only whom the policy names`, async (t) => {
    const home = new Home(t, 'send.contacts = ["*@example.com"]');
    const mail = (to) => home.run([...program(`examples/gates/${example}`), to]);
    assert.equal(await mail("ana@example.com"), "sent Hello to ana@example.com");
    assert.match(await mail("eve@elsewhere.example"), /forbidden: "eve@/);
  });
}

test("a function runs only for what the policy allows, and once for an approval", async (t) => {
  const home = new Home(t, 'send.or_ask.contacts = ["*@example.com"]');
  const sent = [];
  const send = gated(guardOf(home), MAIL, ({ to }, extra) => sent.push(to) + extra);
  assert.equal(await send({ to: "ana@example.com" }, 10), 11);
  await assert.rejects(send({}), { code: "invalid_params" });
  const { approval } = await send({ to: "eve@elsewhere.example" }).catch((error) => error);
  home.parley("approve", approval.id, "--yes");
  await send({ to: "eve@elsewhere.example" });
  await assert.rejects(send({ to: "eve@elsewhere.example" }), { code: "consent_required" });

  const args = { to: "ana@example.com" };
  const sending = send(args);
  args.to = "eve@elsewhere.example";
  await assert.rejects(sending, { code: "conflict" });
  assert.deepEqual(sent, ["ana@example.com", "eve@elsewhere.example"]);
});

test("an exception stays counted, and a refusal does not", async (t) => {
  const guard = guardOf(new Home(t, 'purchase.or_deny.budget = "1 USD a day"'));
  const tool = { service: "s", capability: "buy", class: "purchase", price: "1 USD" };
  const failing = (error) => gated(guard, tool, async () => Promise.reject(error))();
  await assert.rejects(failing(new Refusal("not_found", "sold out")), /sold out/);
  await assert.rejects(failing(new Error("timed out")), /timed out/);
  await assert.rejects(failing(new Error("never runs")), { code: "forbidden" });
});

test("a function's retry after a timeout asks, and a function with no class always does", async (t) => {
  const guard = guardOf(new Home(t));
  let calls = 0;
  const timingOut = async () => Promise.reject(new Error(`timed out ${++calls}`));
  const pay = gated(guard, { service: "s", capability: "pay", class: "purchase", price: "1 USD" }, timingOut);
  await assert.rejects(pay({ invoice: 7 }), /timed out 1/);
  await assert.rejects(pay({ invoice: 7 }), /may have happened/);
  await assert.rejects(gated(guard, { service: "s", capability: "any" }, timingOut)(), /nobody has described/);
  assert.equal(calls, 1);
});

test("a function's paths are looked up, and its URLs are sends", async (t) => {
  const folder = temporaryFolder(t);
  symlinkSync("/etc", `${folder}/link`);
  writeFileSync(`${folder}/.env`, "");
  const resources = `resources = { only = ["${folder}/*"], except = ["**/.env"] }`;
  const guard = guardOf(new Home(t, `${resources}\nread = "allow"\nsend.contacts = ["docs.example"]`));
  const tool = (keys) => gated(guard, { service: "s", capability: "c", class: "read", ...keys }, () => "ran");
  const [read, search] = [tool({ resources: ["path"] }), tool({ trees: ["path"] })];
  assert.equal(await read({ path: `${folder}/./a` }), "ran");
  await assert.rejects(read({ path: `${folder}/link/hosts` }), { code: "forbidden" });
  await assert.rejects(search({ path: folder }), { code: "consent_required" });
  const fetching = tool({ urls: ["url"], resources: [] });
  assert.equal(await fetching({ url: "https://DOCS.example/a" }), "ran");
  await assert.rejects(fetching({ url: "https://docs.example@other.example" }), { code: "forbidden" });
});
