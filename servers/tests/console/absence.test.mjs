// What the page says when it, or the server, has been away, and time has passed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { assertEnds, assertUsable, card, open, page, press, runShownCommand, sees, setScene, world } from "./scene.mjs";

setScene();

test("a lost connection says so, and mends itself", async () => {
  await world.tryOrder("Order spoons", 4800);
  await sees("spoons");
  await world.server.stop();
  await sees("Connection lost");
  await press(card("spoons"), "Refuse");
  await sees("Your answer is not confirmed", card("spoons"));
  await page.getByRole("switch").click();
  await sees("Not confirmed: Turn payments off");
  await assertUsable();
  await press(page, "Dismiss");
  await world.serve(new URL(world.url).port);
  await page.getByText("Connection lost").waitFor({ state: "detached" });
  await press(card("spoons"), "Refuse");
  await sees("Refused", card("spoons"));
});

test("back after two requests' time is up, the one that was approved is not called expired", async () => {
  await page.context().setOffline(true);
  const bought = await world.tryOrder("Order a teapot", 4400);
  await world.tryOrder("Order a trivet", 4500);
  const expires = (Math.ceil(Date.now() / 1000) + 25) * 1000;
  world.endRequestsAt(expires / 1000);
  await page.context().setOffline(false);
  await sees("teapot");
  await sees("trivet");
  await page.context().setOffline(true);
  await sees("Connection lost");
  await world.ok("approve", bought.id, "--yes");
  await assertEnds(bought.commit(), 0, /placed/);
  await setTimeout(expires + 1000 - Date.now());
  assert.doesNotMatch(await card("teapot").innerText(), /Expired/);
  await page.context().setOffline(false);
  await sees("Approved", card("teapot"));
  await sees("Nobody answered", card("trivet"));
  assert.equal(
    await card("trivet")
      .getByRole("button", { name: /Approve|Refuse/ })
      .count(),
    0,
  );
});

test("an expired grant says so, has no budget, and shows the command that renews it", async () => {
  await world.ok("grant", "--exp", "2s");
  await open("Agents");
  await sees("Its grant expired");
  await sees(/^Expired$/);
  assert.equal(await page.getByRole("meter").count(), 0);
  await assertUsable();
  await runShownCommand(card("Primary"));
  await sees(/^Active$/);
  await sees("44.00 USD of 300.00 USD");
});
