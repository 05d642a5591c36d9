// The support desk in examples/, over HTTP and in a browser.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { Admin } from "parley-protocol";
import { register } from "tsx/esm/api";
import { launch } from "./hosts/browser.mjs";
import { key } from "./support/desk.mjs";
import { scriptedModel } from "./support/models.mjs";

register();
const { supportDesk } = await import("../../examples/typescript/support.ts");

const CUSTOMERS = { one: "ana@example.com", two: "bo@example.com" };
const refund = (order_id, cents) => ({ name: "refund", args: { order_id, cents } });
const mail = (to, text = "Hello") => ({ name: "mail", args: { to, text } });

/** The calls that are typed as JSON, or those that the model is told are approved. */
function callsIn(text) {
  if (text.startsWith("[")) return JSON.parse(text);
  const approved = Array.from(text.matchAll(/approved.*?: (.*)/g), ([, call]) => JSON.parse(call));
  return approved.map(([name, args]) => ({ name, args }));
}

async function open(t, clock) {
  const [admin, done, told] = [new Admin({ key, store: ":memory:", clock }), [], []];
  const model = scriptedModel(
    (text) => told.push(text) && callsIn(text).map((call) => ({ id: crypto.randomUUID(), ...call })),
  );
  const shop = {
    refund: async (_, cents) => done.push(cents) && "<b>refunded</b>",
    mail: async (to) => done.push(to) && "sent",
  };
  const login = async (request) => {
    const id = request.get("cookie")?.replace("case=", "");
    return CUSTOMERS[id] && { id, customer: CUSTOMERS[id] };
  };
  const server = supportDesk({ admin, model, shop, login }).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;

  async function send(id, path, form, site = "same-origin") {
    const headers = { cookie: `case=${id}`, ...(site && { "sec-fetch-site": site }) };
    const response = await fetch(url + path, {
      headers,
      ...(form && { method: "POST", body: new URLSearchParams(form) }),
    });
    const page = await response.text();
    return {
      status: response.status,
      page,
      ids: Array.from(page.matchAll(/name="id" value="(.*?)"/g), ([, id]) => id),
    };
  }
  return { url, admin, done, told, send, chat: (id, ...calls) => send(id, "/chat", { text: JSON.stringify(calls) }) };
}

test("refunds on one order add up, and only the case's own page answers", async (t) => {
  const { done, told, send, chat } = await open(t);
  assert.match((await chat("one", refund("A1", 4000), refund("B2", 4000))).page, /&#60;b&#62;refunded/);
  const { ids } = await chat("one", refund("A1", 2000));
  const yes = { id: ids[0], answer: "yes" };
  assert.deepEqual((await send("two", "/")).ids, []);
  const attempts = [send("two", "/answer", yes), send("nobody", "/answer", yes)];
  attempts.push(...["cross-site", "same-site", null].map((site) => send("one", "/answer", yes, site)));
  assert.deepEqual(
    (await Promise.all(attempts)).map(({ status }) => status),
    [409, 401, 403, 403, 403],
  );
  assert.deepEqual(done, [4000, 4000]);
  const twice = await Promise.all([send("one", "/answer", yes), send("one", "/answer", yes)]);
  assert.deepEqual([done, told.length], [[4000, 4000, 2000], 2]);
  assert.ok(twice.every(({ status }) => [200, 409].includes(status)));
});

test("the model is told of an answer for which no call is held, and goes on", async (t) => {
  const { done, told, send, chat } = await open(t);
  const approved = await chat("one", refund("A1", 4000), refund("A1", 4000));
  assert.deepEqual([approved.ids.length, done], [1, [4000]]);
  assert.deepEqual((await send("one", "/answer", { id: approved.ids[0], answer: "yes" })).ids, []);
  assert.deepEqual(done, [4000, 4000]);

  const refused = await chat("one", refund("B2", 3000), refund("B2", 3000));
  await send("one", "/answer", { id: refused.ids[0], answer: "no" });
  assert.match(told.at(-1), /refused.*B2/);
  assert.deepEqual(done, [4000, 4000, 3000]);
});

test("a call that is held and one that is not each run once", async (t) => {
  const { done, send, chat } = await open(t);
  const { ids } = await chat("one", refund("A1", 4000), refund("A1", 4000), refund("B2", 9000));
  let last;
  for (const id of ids) last = await send("one", "/answer", { id, answer: "yes" });
  assert.deepEqual([done, last.ids], [[4000, 9000, 4000], []]);
});

test("a grant that has expired is renewed, and one that was revoked is not", async (t) => {
  let now = 1_800_000_000;
  const { admin, done, chat } = await open(t, () => now);
  await Promise.all([chat("one", refund("A1", 100)), chat("two", refund("A1", 100))]);
  await admin.user("two").revoke();
  now += 31 * 86_400;
  await chat("one", refund("A1", 200));
  assert.match((await chat("two", refund("A1", 300))).page, /revoked/);
  assert.deepEqual(done, [100, 100, 200]);
});

test("mail goes to the case's own customer, and the model hears each answer", async (t) => {
  const { done, send, chat } = await open(t);
  await chat("one", mail("ana@example.com"));
  const { ids, page } = await chat("two", mail("ana@example.com", "<script>alert(1)</script>"), refund("A1", 9000));
  assert.deepEqual([ids.length, page.includes("<script"), page.includes("&#60;script")], [2, false, true]);
  await send("two", "/answer", { id: ids[0], answer: "no" });
  assert.match((await send("two", "/answer", { id: ids[1], answer: "no" })).page, /forbidden/);
  assert.match((await chat("two", refund("A1", 60_000))).page, /forbidden.*500.00 USD/);
  assert.deepEqual(done, ["ana@example.com"]);
});

test("in Chromium, the page approves, and a form elsewhere does not", async (t) => {
  const [{ url, done }, browser] = await Promise.all([open(t), launch()]);
  t.after(() => browser.close());
  const tab = await browser.newPage();
  await tab.context().addCookies([{ name: "case", value: "one", url }]);
  await tab.goto(url);
  await tab.getByLabel("Message").fill(JSON.stringify([refund("A1", 8000)]));
  await tab.getByRole("button", { name: "Send" }).click();
  assert.match(await tab.locator("pre").innerText(), /80.00 USD/);

  const form = (await tab.locator("form").evaluate((element) => element.outerHTML)).replace("/answer", `${url}/answer`);
  const other = await browser.newPage();
  await other.setContent(form);
  const [response] = await Promise.all([
    other.waitForResponse(`${url}/answer`),
    other.getByText("Approve", { exact: true }).click(),
  ]);
  assert.deepEqual([response.status(), done], [403, []]);

  await tab.getByRole("button", { name: "Approve" }).click();
  await tab.getByText("<b>refunded</b>").waitFor();
  assert.deepEqual(done, [8000]);
});
