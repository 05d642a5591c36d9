// What the inbox says of a request, from its arrival to its outcome.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertEnds, assertUsable, card, changeReplies, page, press, sees, setScene, world } from "./scene.mjs";

setScene();

test("a request has all its facts, its figures follow what is spent, and the keyboard approves it", async () => {
  const tea = await world.tryOrder("Order 2 boxes of tea", 5200);
  const shown = await card("2 boxes").innerText();
  const samovar = world.order("Order a samovar", 31_700);
  const facts = [
    "asks",
    "at shop.example",
    "52.00 USD",
    "12.00 USD over 40.00 USD",
    "Create order",
    "Delivery on Friday",
  ];
  for (const fact of [...facts, "Charge card ending 4242", "Low", "For 2 hours"])
    assert.ok(shown.includes(fact), shown);
  await sees("17.00 USD over 300.00 USD", card("samovar"));
  await assertUsable();
  await page.getByRole("heading", { name: "Inbox" }).focus();
  const approve = card("2 boxes").getByRole("button", { name: "Approve" });
  for (let tabs = 0; !(await approve.evaluate((it) => it === document.activeElement)); tabs++) {
    assert.ok(tabs < 5);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await sees("Answered on this device", card("2 boxes"));
  await assertEnds(tea.commit(), 0, /placed/);
  await sees("69.00 USD over 300.00 USD", card("samovar"));
  await sees("with 52.00 USD already used", card("samovar"));
  await press(card("samovar"), "Refuse");
  await assertEnds(samovar, 1, /refused/);
});

test("an answer whose reply is lost, or that another device gave, shows as what it was", async () => {
  const [tablet, order] = [(await world.pair("Tablet")).page, world.order("Order a caddy", 4100)];
  await changeReplies("answer", () => "");
  await press(card("caddy"), "Approve");
  await assertEnds(order, 0, /placed/);
  await sees("Approved", card("caddy"));
  assert.doesNotMatch(await card("caddy").innerText(), /not confirmed/);
  await page.reload();

  await world.tryOrder("Order a whisk", 4200);
  await sees("whisk");
  await press(card("whisk", tablet), "Refuse");
  await sees("Refused", card("whisk"));
  await sees("Answered on Tablet", card("whisk"));
  await tablet.context().close();
});

test("a paused agent's request cannot be approved until it is resumed", async () => {
  await world.tryOrder("Order a cosy", 4200);
  await world.ok("pause");
  await sees("is paused", card("cosy"));
  assert.equal(await card("cosy").getByRole("button", { name: "Approve" }).count(), 0);
  await world.ok("resume");
  await press(card("cosy"), "Approve");
  await sees("Approved", card("cosy"));
});

test("a request that was changed on its way is not shown", async () => {
  await changeReplies("request", (text) => text.replaceAll("4300", "43"));
  await world.tryOrder("Order a kettle", 4300);
  await sees("A request failed its check");
  assert.equal(await card("kettle").count(), 0);
  await page.reload();
  await press(card("kettle"), "Refuse");
  await sees("Refused", card("kettle"));
});

test("terms that we do not know are shown, and a plain v1 service's request is sent to the terminal", async () => {
  await changeReplies("request", async (text) => {
    const reply = JSON.parse(text);
    const { chain, waives, call, lasting, detail, ...consent } = JSON.parse(reply.ok);
    consent.expires = detail.expires;
    const proposal = { ...detail, summary: "Join a tea club", renews: "<b>monthly</b>", context: { country: "DE" } };
    const hash = (await import("/console/rules.js")).ask("hash", proposal);
    return JSON.stringify({ ...reply, ok: JSON.stringify({ ...consent, hash, detail: { ...proposal, hash } }) });
  });
  await world.tryOrder("Order a sampler", 4500);
  await sees("<b>monthly</b>", card("tea club"));
  await sees(/^DE$/, card("tea club"));
  await press(card("tea club"), "Approve");
  await sees(/^parley approve --v1 a_\S+$/, page.getByRole("dialog"));
  await page.reload();
  await press(card("sampler"), "Refuse");
  await sees("Refused", card("sampler"));
});

test("no button moves while a request waits, and answered cards then make room", async () => {
  await world.tryOrder("Order cups", 4600);
  await sees("cups");
  await world.tryOrder("Order saucers", 4700);
  const place = () => card("saucers").evaluate((it) => [it.offsetTop, it.offsetHeight]);
  const before = await place();
  await press(card("cups"), "Refuse");
  await sees("Refused", card("cups"));
  assert.deepEqual(await place(), before);
  await press(card("saucers"), "Refuse");
  await sees("Refused", card("saucers"));
  assert.deepEqual(await place(), before);
  await sees("Nothing is waiting");
  await sees("Refused", card("saucers"));
});
