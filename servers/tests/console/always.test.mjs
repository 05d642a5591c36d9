// Approving always, and refusing with a reason or many at once.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertEnds, assertUsable, card, page, press, sees, setScene, world } from "./scene.mjs";

setScene();

const dialog = () => page.getByRole("dialog");

test("Always says what it covers, and the Agents tab lists it and ends it", async () => {
  const order = world.order("Order a teapot", 5200);
  await press(card("teapot"), "Always…");
  await sees("For up to 52.00 USD each time", dialog());
  await sees("never past a budget or a stop", dialog());
  await dialog().getByLabel("For how long").selectOption("3600");
  await assertUsable();
  await press(dialog(), "Approve always");
  await assertEnds(order, 0, /placed/);
  const [{ expires }] = JSON.parse(await world.ok("approve", "--always", "--json"));
  assert.ok(Math.abs(expires - Date.now() / 1000 - 3600) < 300);
  assert.equal((await world.tryOrder("Order a jug", 5000)).status, 0);

  await page.getByRole("link", { name: "Agents" }).click();
  await sees("Given on this device");
  await card("Primary").getByText("The most that it can spend").click();
  await sees(/^Alone: /, card("Primary"));
  await assertUsable();
  await press(page, "Forget shop.order");
  await sees("That approval has ended");
  const { status, id } = await world.tryOrder("Order another jug", 5000);
  assert.equal(status, 3);
  await world.ok("approve", id, "--refuse", "--yes");
  await page.getByRole("link", { name: "Inbox" }).click();
});

test("a flood hides no other request, and is refused at once with a reason", async () => {
  for (let cup = 0; cup < 13; cup++) await world.tryOrder(`Order cup ${cup}`, 4100 + cup);
  await world.tryOrder("Order a samovar", 31_700);
  await sees("samovar");
  await sees("3 more requests");
  await page.getByRole("button", { name: "Say why, or end all 13…" }).first().click();
  await dialog().getByLabel("What to tell the agent").fill("We have <b>cups</b>");
  await press(dialog(), "Refuse all 13 like requests");
  await sees("Refused 13 requests");
  assert.equal(JSON.parse(await world.ok("approve", "--json")).length, 1);
  await assertEnds(world.order("Order cup 7", 4107), 1, /and said: We have <b>cups<\/b>/);
});

test("a budget for each value shows that value's count, and Always warns that it bounds no total", async () => {
  await world.grant(
    "write = 'allow'\n[purchase]\nper_action = '40 USD'\nbudget = '60 USD for each summary'",
    "--fresh",
  );
  assert.equal((await world.tryOrder("Order spoons", 3500)).status, 0);
  await world.tryOrder("Order spoons", 3000);
  await sees("5.00 USD over 60.00 USD for this summary", card("spoons"));
  await world.tryOrder("Order forks", 5000);
  await sees("forks");
  await press(card("forks"), "Always…");
  await sees("No budget bounds the total", dialog());
  await press(dialog(), "Cancel");
  await page.getByRole("link", { name: "Agents" }).click();
  await sees("Up to 60.00 USD in all for each summary");
});
