// The log and the chart.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Guard, gated } from "parley-protocol";
import { assertEnds, assertExportVerifies, assertUsable, open, page, press, sees, setScene, world } from "./scene.mjs";

setScene();

const log = () => page.getByRole("region", { name: "Log" });
const row = (text) => log().locator("ul.lines > li").filter({ hasText: text });
const chart = () => page.locator("section", { has: page.locator(".chart") });

test("an undone order is one row with its refund, which the chart counts and the budget does not", async () => {
  await world.order("Order milk", 500);
  const { stdout } = await world.order("Order jam", 1300);
  await world.order("Order bread", 850);
  await world.ok("undo", world.shop, /\br_[\w-]+/.exec(stdout)[0]);
  await open("Agents");
  await sees("26.50 USD of 300.00 USD");
  await sees("An undo gives no budget back");
  await open("Activity");
  await sees("Done → Undone", row("jam"));
  await sees("Refund of 13.00 USD", row("jam"));
  assert.equal(await row(/jam|Undo/).count(), 1);
  await sees(/^13\.50 USD$/, chart());
  // The day's amounts need no hover.
  await sees(/: 26\.50 USD counted, 13\.00 USD refunded$/, chart());
});

test("an action is listed under its last state, with its reasons", async () => {
  await world.ok("payments", "off");
  const [later] = [await world.tryOrder("Order honey", 3000), await world.tryOrder("Order figs", 700)];
  await world.ok("payments", "on");
  await assertEnds(later.commit(), 0, /placed/);
  const asked = await world.tryOrder("Order a samovar", 5200);
  await world.ok("approve", asked.id, "--yes");
  await asked.commit();
  await sees("Asked you → You approved → Done", row("samovar"));
  await sees("Denied → Done", row("honey"));
  await page.getByText("Filters").click();
  await assertUsable();
  await page.getByLabel("Show").selectOption("Denied");
  await row("samovar").waitFor({ state: "detached" });
  await sees(/payments/i, row("figs"));
  assert.deepEqual(await log().locator(".steps").allTextContents(), ["Denied"]);
});

test("the filters have every agent and both dates, and last through Back", async () => {
  await world.ok("agent", "new", "idle");
  await world.ok("revoke", "idle", "--yes");
  await page.getByLabel("Agent").selectOption("idle");
  await sees("Nothing matches");
  await page.getByLabel("Agent").selectOption("Your agent");
  await page.getByLabel("From").fill("2020-01-01");
  await open("Devices");
  await page.goBack();
  await sees("figs", log());
  assert.equal(await log().locator("ul.lines > li").count(), 1);
  assert.equal(await page.getByLabel("From").inputValue(), "2020-01-01");
  await page.getByLabel("Up to").fill("2020-01-02");
  await sees("Nothing matches");
  await page.getByLabel("Up to").fill("");
  await sees("figs", log());
  await page.getByLabel("From").fill("2999-01-01");
  await sees("Nothing matches");
});

test("a read is shown as one, an unknown cost is not counted as none, and the export verifies", async (t) => {
  await world.grant('read = "allow"\nwrite = "allow"\npurchase = "allow"');
  process.env.PARLEY_HOME = world.home;
  const guard = new Guard();
  t.after(() => guard.close());
  await gated(guard, { service: "notes", capability: "notes.find", class: "read" }, async () => [])({ word: "tea" });
  const launch = gated(guard, { service: "notes", capability: "notes.launch" }, async () => "done");
  await world.ok("approve", (await launch({}).catch((error) => error)).approval.id, "--yes");
  await launch({});
  await open("Activity");
  await sees(/^Read: /, row("notes.find"));
  await sees("Cost unknown", row("notes.launch"));
  await sees("Not counted: 1 action at an unknown cost");
  await assertUsable();
  await assertExportVerifies();
});

test("a log of 100,000 rows comes a page at a time", async () => {
  world.lengthenLog(100_000);
  await page.reload();
  const rows = row("");
  await sees("Order 100000", rows.first());
  assert.equal(await rows.count(), 50);
  await press(page, "Show older");
  await sees("Order 99901", rows.last());
  assert.equal(await rows.count(), 100);
  await world.ok("payments", "off");
  await sees("Payments off", rows.first());
  assert.equal(await rows.count(), 101);
});
