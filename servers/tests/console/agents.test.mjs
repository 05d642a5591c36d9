// What each agent can do, and stopping it.

import assert from "node:assert/strict";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertEnds,
  assertUsable,
  callFrom,
  card,
  changeReplies,
  confirm,
  labelled,
  open,
  page,
  press,
  runShownCommand,
  sees,
  setScene,
  world,
} from "./scene.mjs";

setScene({ prepare: () => open("Agents") });

/** The agent hands on a policy to a sub-agent in another home. */
async function delegate(policy) {
  const home = mkdtempSync(join(world.home, "helper-"));
  const [helper] = await world.spawn(["init", "--agent-only"], home).find(/ed25519:\S{43}/);
  writeFileSync(join(home, "policy.toml"), policy);
  await world.ok("delegate", "--to", helper, "--policy", join(home, "policy.toml"));
}

test("two stops in a moment both hold, on a slow line", async () => {
  for (const op of ["sequence", "control"]) {
    await changeReplies(op, (text) => new Promise((resolve) => window.setTimeout(resolve, 300, text)));
  }
  await card("Primary").waitFor();
  await page.evaluate(() => {
    for (const selector of ["[data-key^=pause]", "[role=switch]"]) document.querySelector(selector).click();
  });
  await sees("Payments are off");
  await sees(/^Paused$/);
  const { payments, agents } = JSON.parse(await world.ok("status", "--json"));
  assert.deepEqual([payments, agents[0].state], [false, "PAUSED"]);
  await world.ok("resume");
  await world.ok("payments", "on");
  await page.reload();
});

test("each stop binds the next call, and only the command that the page shows lifts it", async () => {
  const agent = card("Primary");
  await world.ok("ask", world.shop, "shop.hours");
  for (const [stop, lift, words] of [
    [agent.getByRole("button", { name: "Pause" }), agent.getByRole("button", { name: "Resume" }), /paused/],
    [page.getByRole("switch", { checked: true }), page.getByRole("switch", { checked: false }), /payments/],
    [labelled("Disconnect shop.example"), labelled("Reconnect shop.example"), /disconnected/],
  ]) {
    await stop.click();
    await lift.click();
    await assertEnds(world.order("Order milk", 100), 1, words);
    await runShownCommand();
    await stop.waitFor();
  }
  assert.equal(await callFrom(page, "control", { control: { type: "payments", enabled: true } }), "forbidden");

  await press(agent, "Restrict");
  await press(agent, "Unrestrict");
  await assertEnds(world.tryOrder("Order jam", 100), 3, /restricted/);
  await runShownCommand();
  await assertEnds(world.order("Order milk", 100), 0, /placed/);
});

test("a service that was only read can be disconnected", async () => {
  const library = await world.openShop("library.example");
  await world.ok("ask", library, "shop.hours");
  await press(page, "Disconnect library.example");
  await sees("library.example is disconnected");
  await assertEnds(world.run("ask", library, "shop.hours"), 1, /disconnected/);
});

test("a sub-agent's card shows what its parent leaves it", async () => {
  await world.grant('read = "allow"\nwrite = "allow"\npurchase.budget = "100 USD a month"', "--fresh");
  await delegate('write = "allow"\npurchase.budget = "90 USD a month"');
  const below = card("Delegated");
  await sees("90.00 USD left", below);
  await assertEnds(world.order("Order a hamper", 9500), 0, /placed/);
  await sees(/^5\.00 USD left$/, below);
  await sees("of an agent above leaves no more", below);
  assert.equal(await below.getByRole("meter").getAttribute("aria-label"), "Purchase");
  assert.equal(
    await card("Primary").getByRole("meter").getAttribute("aria-valuetext"),
    "95.00 USD of 100.00 USD this month",
  );
  for (const summary of await page.getByText(/^Permissions/).all()) await summary.click();
  await sees("Up to 100.00 USD a month", card("Primary"));
  assert.doesNotMatch(await below.innerText(), /-[0-9a-f]{12}/);
  await assertUsable();
});

test("revoking a permission says what stops, reaches the sub-agent's card, and can be undone", async () => {
  await press(card("Primary"), "Revoke write");
  assert.match(await page.getByRole("dialog").innerText(), /orders stop without it\. You can restore it/);
  await confirm("Revoke");
  await sees("Revoked", card("Primary").getByRole("listitem"));
  await assertEnds(world.order("Order milk", 100), 1, /forbidden/);
  await sees("It cannot write under this", card("Delegated"));
  assert.match(await world.ok("status"), /permissions: write \(of no use\)/);
  // Its key is in another home, and this one is linked to no authority.
  await sees("this is recorded, but does not reach");
  await world.run("revoke-permission", "purchase");
  await sees("It may do nothing", card("Delegated"));
  await sees(/^0\.00 USD left$/, card("Delegated"));

  for (const id of ["write", "purchase"]) {
    await press(card("Primary"), `Restore ${id}`);
    await runShownCommand();
    await card("Primary").locator("details:not([open]) > summary", { hasText: "Permissions" }).click();
  }
  await assertEnds(world.order("Order milk", 100), 0, /placed/);
  await page.getByText("does not reach").waitFor({ state: "detached" });
});

test("an agent on the starter grant says what it may do", async () => {
  await world.ok("agent", "new", "starter", "--per", "25USD", "--spend", "100USD");
  await card("starter")
    .getByText(/^Permissions/)
    .click();
  await sees("Any action, within these limits", card("starter"));
  await sees("25.00 USD", card("starter").getByRole("listitem"));
});

test("what is final asks first", async () => {
  await delegate('read = "allow"');
  await press(card("Primary"), "Revoke");
  await confirm("Cancel");
  await world.ok("ask", world.shop, "shop.hours");
  await press(card("Primary"), "Revoke");
  await confirm("Revoke");
  await sees(/A stop is recorded, but does not reach it/, card("Delegated"));
  await sees("Active", card("Delegated"));
  await assertEnds(world.run("ask", world.shop, "shop.hours"), 1, /revoked/);
});

test("once the home uses an authority, the page leads there and its device is no longer paired", async () => {
  await changeReplies("overview", (text) => (window.isDeaf === false ? text : ""));
  const url = await world.useAuthority();
  await page.getByRole("switch").click();
  await page.evaluate(() => (window.isDeaf = false));
  await sees("This console has moved");
  await sees("Not confirmed: Turn payments off");
  assert.equal(await page.getByRole("link", { name: url }).getAttribute("href"), `${url}/`);
  assert.equal(await callFrom(page, "answer", { id: "a_0", answer: "" }), "forbidden");
  await assertUsable();
});
