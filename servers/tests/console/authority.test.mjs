// The same page, as an authority serves it.

import assert from "node:assert/strict";
import { test } from "node:test";
import {
  assertEnds,
  assertExportVerifies,
  card,
  open,
  page,
  press,
  runShownCommand,
  sees,
  setScene,
  world,
} from "./scene.mjs";

setScene({ viaAuthority: true });

test("an approval there reaches the agent", async () => {
  const order = world.order("Order 2 boxes of tea", 5200);
  await press(card("2 boxes"), "Approve");
  await assertEnds(order, 0, /placed/);
});

test("a pause there fails the next purchase, and shows in the log", async () => {
  await open("Agents");
  await sees("52.00 USD of 300.00 USD");
  await page.getByText("Permissions").click();
  await sees("Purchases only when this authority clears them");
  // The page waits out the authority's rate limit.
  await page.route("**/control", (route) => route.fulfill({ status: 429 }), { times: 1 });
  await press(page, "Pause");
  await press(page, "Resume");
  await assertEnds(world.order("Order milk", 100), 1, /paused/);
  await runShownCommand();
  await open("Activity");
  await sees("Resumed");
  await sees("Asked you → You approved → Cleared to buy");
  await sees("52.00 USD", page.locator("section", { has: page.locator(".chart") }));
  await assertExportVerifies();
});

test("parley pair lists and removes its devices there", async () => {
  assert.match(await world.ok("pair", "list"), /Phone/);
  await world.ok("pair", "remove", "Phone");
  await sees("no longer paired");
});
