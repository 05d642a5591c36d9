// A request can be read on a phone, whatever is in it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertEnds, assertUsable, card, page, press, sees, setScene, world } from "./scene.mjs";

let transfer;
setScene({
  async prepare() {
    await world.grant('read = "allow"\nwrite = "allow"\npurchase.per_action = "40 USD"');
    transfer = await world.openBank();
  },
});

/** The numbers in `element` that lie on more than one line. */
function splitNumbers(element) {
  const [walker, range, split] = [document.createTreeWalker(element, NodeFilter.SHOW_TEXT), new Range(), []];
  while (walker.nextNode()) {
    for (const { 0: number, index } of walker.currentNode.data.matchAll(/\d[\d,.]*\d/g)) {
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + number.length);
      if (new Set([...range.getClientRects()].map(({ top }) => top)).size > 1) split.push(number);
    }
  }
  return split;
}

async function refuse(summary) {
  await press(card(summary), "Refuse");
  await sees("Refused", card(summary));
  await page.reload();
}

test("an API's write leads with its own words and an unknown cost, then has a field a line", async () => {
  const lines = Array.from({ length: 30 }, (_, index) => ({
    sku: `tea-${index}`,
    note: "loose leaf, in a tin",
    grams: 250,
  }));
  const memo = `Dear Ana,\nthe rent. ${"It is 1250000 in all. ".repeat(12)}The end.`;
  await assertEnds(transfer({ memo, account: 12345678, lines, amount: 250000 }), 3, /consent_required/);
  const shown = card("Send money");
  assert.equal(await shown.getByRole("heading").textContent(), "Send money to another account");
  await sees("Cost unknown", shown);
  assert.deepEqual(await shown.locator(".fields li").first().locator(".text").allTextContents(), ["amount", "250,000"]);
  assert.match(await shown.innerText(), /Dear Ana,\nthe rent.*Show \d+ more characters.*Show \d+ more fields/s);
  assert.deepEqual(await shown.evaluate(splitNumbers), []);
  await assertUsable();

  const approve = shown.getByRole("button", { name: "Approve" });
  const [place, tabs] = [await approve.boundingBox(), await page.getByRole("navigation").boundingBox()];
  assert.ok(place.y + place.height <= tabs.y, "it is in reach without scrolling");
  const [amount, footer] = [
    await shown.getByText("250,000", { exact: true }).boundingBox(),
    await shown.locator(".footer").boundingBox(),
  ];
  assert.ok(amount.y + amount.height <= footer.y, "and the amount is in sight with it");
  await sees("May be over the limit for one action", shown);
  await shown.getByRole("button", { name: /more fields/ }).click();
  const sheet = page.getByRole("dialog");
  await sees("The end.", sheet);
  await sees("tea-29", sheet);
  assert.deepEqual(await sheet.evaluate(splitNumbers), []);
  await assertUsable();
  await press(sheet, "Close");
  await page.evaluate(() => scrollTo(0, 0));
  assert.deepEqual(await approve.boundingBox(), place);

  await shown.getByLabel("What it costs").fill("2500 USD");
  await approve.click();
  await sees("counted as 2,500.00 USD", shown);
  await page.reload();
});

test("markup and controls stay visible text, and joined emoji and Persian read as they are", async () => {
  const joined = "👩\u200d👩\u200d👧 می\u200cخواهم";
  await world.tryOrder(`<img src=x onerror=alert(1)>\n✓ paid \u202e05.1 ${joined} ${"w".repeat(60)}`, 123_456_789);
  const summary = await card("<img").getByRole("heading").textContent();
  assert.equal(summary, String.raw`<img src=x onerror=alert(1)>\u{a}✓ paid \u{202e}05.1 ${joined} ${"w".repeat(60)}`);
  await sees(/^1,234,567\.89 USD$/, card("<img"));
  await assertUsable();
  await refuse("<img");
});

test("a very long request is one short card, is fetched once, and hides no other", async () => {
  const fetched = [];
  page.on("request", (request) => fetched.push(request.url().split("/").pop()));
  await assertEnds(transfer({ memo: "tea ".repeat(100_000) }), 3, /consent_required/);
  for (const summary of ["Order cups", "Order saucers"]) await world.tryOrder(summary, 4600);
  await sees(/Show 399,\d{3} more characters/);
  await sees("saucers");
  assert.equal(await page.getByRole("article").count(), 3);
  assert.ok((await card("Send money").boundingBox()).height < 1000);
  await page.waitForResponse("**/overview");
  const news = await page.waitForResponse("**/overview");
  assert.ok(Number(news.headers()["content-length"]) < 20_000);
  assert.equal(fetched.filter((op) => op === "request").length, 3);
});
