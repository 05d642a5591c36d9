// The console in Chromium, against the real program, a real service and an agent that waits.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { assertUsable, launch, World } from "./world.mjs";

let browser, world, page;
before(async () => (browser = await launch()));
after(() => browser.close());
afterEach(() => assert.deepEqual(world.problems.splice(0), []));

const card = (summary, tab = page) => tab.getByRole("article").filter({ hasText: summary });
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
const open = (name, tab = page) => tab.getByRole("link", { name }).click();
const sees = (text, within = page) => within.getByText(text).first().waitFor();

async function assertEnds(running, status, words) {
  const ended = await running;
  assert.equal(ended.status, status, ended.stdout + ended.stderr);
  assert.match(ended.stdout, words);
}

/** Runs the command that the open dialog shows. */
async function runShownCommand() {
  const [program, ...args] = (await page.locator("dialog code").textContent()).split(" ");
  assert.equal(program, "parley");
  await world.ok(...args);
  await page.keyboard.press("Escape");
}

/** Makes a call from inside a page, with its stored key or with one that was never paired. */
function callFrom(tab, op, input, isPaired = true) {
  const inPage = async ([op, input, isPaired]) => {
    const [{ Api }, devices] = await Promise.all([import("./console/api.js"), import("./console/device.js")]);
    const api = new Api(isPaired ? (await devices.storedPairing()).device : await devices.newDevice());
    await api.call("about");
    const order = { ...input, aud: api.authority, seq: await api.call("sequence", { principal: input.principal }) };
    const sent = op === "control" ? { control: await api.sign(op, order) } : input;
    return api.call(op, sent).then(
      () => "ok",
      (fault) => fault.code,
    );
  };
  return tab.evaluate(inPage, [op, input, isPaired]);
}

describe("parley console", () => {
  let paired, principal;
  before(async () => {
    world = await World.create(browser);
    principal = world.principal;
    paired = await world.pair("Phone");
    page = paired.page;
  });
  after(() => world.close());

  test("pairing shows a QR code, keeps a key that cannot be read, and works once", async () => {
    assert.match(paired.stdout, /[▀▄█]{3}/);
    const exported = await page.evaluate(async () => {
      const done = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
      const { pair } = await done(
        (await done(indexedDB.open("parley"))).transaction("keys").objectStore("keys").get("device"),
      );
      return crypto.subtle.exportKey("pkcs8", pair.privateKey).catch((error) => error.name);
    });
    assert.equal(exported, "InvalidAccessError");

    const latecomer = await world.tab();
    await latecomer.goto(paired.link);
    await latecomer.getByLabel("Name this device").waitFor();
    await assertUsable(latecomer);
    await press(latecomer, "Pair");
    await sees("already been used", latecomer);
  });

  test("saying no in the terminal pairs nothing", async () => {
    const declined = await world.offer("Stranger", "n");
    assert.equal(declined.status, 1);
    await sees("pairing was cancelled", declined.page);
    assert.doesNotMatch(await world.ok("pair", "list"), /Stranger/);
  });

  test("an unpaired visitor sees nothing and changes nothing", async () => {
    const visitor = await world.tab();
    await visitor.goto(world.url);
    await sees("This device is not paired", visitor);
    await assertUsable(visitor);
    const calls = ["overview", "terms", "spending", "audit", "export"].map((op) => [op, { principal }]);
    calls.push(["control", { principal, control: { type: "payments", enabled: false } }]);
    calls.push(["answer", { principal, id: "a_0", answer: "" }]);
    for (const [op, input] of calls) {
      assert.equal(await callFrom(visitor, op, input, false), "forbidden", op);
      const unsigned = await fetch(`${world.url}/console/v1/${op}`, {
        method: "POST",
        body: JSON.stringify({ input }),
      });
      assert.equal((await unsigned.json()).error.code, "unauthorized", op);
    }
    assert.equal(await callFrom(page, "overview", { principal }), "ok");
    assert.notEqual(await callFrom(page, "invite", { principal }), "ok");
  });

  test("a foreign Host or Origin is refused, and another site cannot frame the page", async () => {
    const status = async (headers) => {
      const sent = request(`${world.url}/console/v1/about`, { method: "POST", headers }).end("{}");
      return (await once(sent, "response"))[0].resume().statusCode;
    };
    const statuses = [{}, { host: "other.example" }, { origin: "https://other.example" }].map(status);
    assert.deepEqual(await Promise.all(statuses), [200, 403, 403]);
    const policy = (await fetch(world.url)).headers.get("content-security-policy");
    assert.match(policy, /frame-ancestors 'none'/);
    assert.doesNotMatch(policy, /unsafe-inline/);

    const site = createServer((_, reply) => reply.end(`<!doctype html><iframe src="${world.url}"></iframe>`));
    await once(site.listen(0, "127.0.0.1").unref(), "listening");
    const other = await page.context().newPage();
    await other.goto(`http://localhost:${site.address().port}`);
    assert.match(other.frames()[1].url(), /^chrome-error:/);
    const read = (url) =>
      fetch(`${url}/console/v1/about`, { method: "POST", body: "{}" }).then(
        () => true,
        () => false,
      );
    assert.equal(await other.evaluate(read, world.url), false);
    await other.close();
  });

  test("a request appears with all its facts, and approving it by keyboard lets the agent go on", async () => {
    const order = world.order("Order 2 boxes of tea", 5200);
    const shown = await card("2 boxes").innerText();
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
    await assertUsable(page);
    await page.getByRole("heading", { name: "Inbox" }).focus();
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await sees("Approved", card("2 boxes"));
    await assertEnds(order, 0, /placed/);
  });

  test("refusing ends the agent's wait", async () => {
    const order = world.order("Order a samovar", 26_000);
    await sees("12.00 USD over 300.00 USD, with 52.00 USD already used", card("samovar"));
    await press(card("samovar"), "Refuse");
    await assertEnds(order, 1, /refused/);
  });

  test("markup, newlines and bidi controls stay visible text", async () => {
    const order = world.order(`<img src=x onerror=alert(1)>\n✓ paid \u202e05.1 ${"w".repeat(90)}`, 4100);
    const summary = await card("<img").getByRole("heading").textContent();
    assert.equal(summary, String.raw`<img src=x onerror=alert(1)>\u{a}✓ paid \u{202e}05.1 ${"w".repeat(90)}`);
    await assertUsable(page);
    await press(card("<img"), "Refuse");
    await order;
  });

  test("a request that was changed on its way is not shown", async () => {
    await page.route("**/overview", async (route) => {
      const body = await (await route.fetch()).text();
      await route.fulfill({ body: body.replaceAll("4300", "43") });
    });
    const order = world.order("Order a kettle", 4300);
    await sees("A request failed its check");
    assert.equal(await card("kettle").count(), 0);
    await page.unrouteAll({ behavior: "wait" });
    await press(card("kettle"), "Refuse");
    await order;
  });

  test("an expired request says so", async () => {
    await world.order("Order a teapot", 4400, "lasts=6");
    await sees("Expired", card("teapot"));
    assert.equal(await card("teapot").getByRole("button").count(), 0);
  });

  test("a lost connection says so, and mends itself", async () => {
    await world.server.stop();
    await sees("Connection lost");
    await world.serve(new URL(world.url).port);
    await page.getByText("Connection lost").waitFor({ state: "detached" });
  });

  test("the agents are a tree, with permissions in words and budgets as bars", async () => {
    const [, helper] = /(ed25519:\S{43})/.exec(
      (await world.spawn(["init", "--agent-only"], join(world.home, "helper")).ended).stdout,
    );
    await world.ok("delegate", "--to", helper, "--per", "5USD");
    await open("Agents");
    await sees("Delegated", page.locator("li li"));
    const bar = page.getByRole("meter").first();
    assert.equal(await bar.getAttribute("aria-valuetext"), "52.00 USD of 300.00 USD this month");
    await page.getByText("Permissions").first().click();
    await sees(/up to 40.00 USD an action/i);
    await assertUsable(page);
  });

  test("each stop binds the next call, and only the command that the page shows lifts it", async () => {
    const agent = card("Primary");
    for (const [stop, lift, words] of [
      [agent.getByRole("button", { name: "Pause" }), agent.getByRole("button", { name: "Resume" }), /paused/],
      [page.getByRole("switch", { checked: true }), page.getByRole("switch", { checked: false }), /payments/],
      [page.getByLabel("Disconnect shop.example"), page.getByLabel("Reconnect shop.example"), /disconnected/],
    ]) {
      await stop.click();
      await lift.click();
      await assertEnds(world.order("Order milk", 100), 1, words);
      await runShownCommand();
      await stop.waitFor();
    }
    assert.equal(
      await callFrom(page, "control", { principal, control: { type: "payments", enabled: true } }),
      "forbidden",
    );

    await press(agent, "Restrict");
    await press(agent, "Unrestrict");
    await assertEnds(
      world.spawn(["do", world.shop, "shop.order", "summary=Order jam", "cents=100"]).ended,
      3,
      /restricted/,
    );
    await runShownCommand();
    await assertEnds(world.order("Order milk", 100), 0, /placed/);
  });

  test("activity has reasons, filters, a chart, and an export that verifies", async () => {
    await open("Activity");
    await sees("53.00 USD");
    await assertUsable(page);
    await page.getByLabel("Show").selectOption("Denied");
    const log = page.getByRole("list", { name: "Log" });
    await sees(/paused/, log);
    assert.deepEqual([...new Set(await log.locator("strong").allTextContents())], ["Denied"]);
    await page.getByLabel("Up to").fill("2020-01-01");
    await sees("Nothing matches");
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
    await world.ok("audit", "verify", await download.path());
  });

  test("a removed device can approve nothing", async () => {
    const order = world.order("Order a tea chest", 9900);
    await open("Inbox");
    await card("tea chest").waitFor();
    const laptop = (await world.pair("Laptop")).page;
    // The phone hears nothing more, so its buttons stay.
    await page.route("**/overview", (route) => route.abort());
    await open("Devices", laptop);
    await press(laptop, "Remove Phone");
    await assertUsable(laptop);
    await press(laptop.getByRole("dialog"), "Remove");
    await laptop.getByLabel("Remove Phone").waitFor({ state: "detached" });
    assert.deepEqual(
      JSON.parse(await world.ok("pair", "list", "--json")).map(({ name }) => name),
      ["Laptop"],
    );

    await press(card("tea chest"), "Approve");
    await sees("This device can no longer answer");
    await page.unrouteAll();
    await sees("no longer paired");
    page = laptop;
    await open("Inbox");
    await press(card("tea chest"), "Refuse");
    await assertEnds(order, 1, /refused/);
  });

  test("what is final asks first", async () => {
    await open("Agents");
    await press(card("Primary"), "Revoke");
    await press(page, "Cancel");
    await assertEnds(world.order("Order milk", 100), 0, /placed/);
    await page.getByText("Permissions").first().click();
    await press(page, "Revoke groceries");
    await press(page.getByRole("dialog"), "Revoke");
    await sees("Revoked", card("Primary").getByRole("listitem"));
    await assertEnds(world.order("Order milk", 100), 1, /forbidden/);
    await press(card("Primary"), "Revoke");
    await press(page.getByRole("dialog"), "Revoke");
    await sees("Revoked", card("Delegated"));
  });

  test("a log of 100,000 rows comes a page at a time", async () => {
    world.lengthenLog(100_000);
    await open("Activity");
    const rows = page.getByRole("list", { name: "Log" }).getByRole("listitem");
    await sees("Order 100000", rows.first());
    assert.equal(await rows.count(), 50);
    await press(page, "Show older");
    await sees("Order 99901", rows.last());
    assert.equal(await rows.count(), 100);
  });

  test("parley pair remove unpairs a device", async () => {
    await world.ok("pair", "remove", "Laptop");
    await sees("no longer paired");
  });
});

describe("parley authority", () => {
  before(async () => (world = await World.create(browser, { viaAuthority: true })));
  after(() => world.close());

  test("serves the same page, and an approval there reaches the agent", async () => {
    ({ page } = await world.pair("Phone"));
    const order = world.order("Order 2 boxes of tea", 5200);
    await press(card("2 boxes"), "Approve");
    await assertEnds(order, 0, /placed/);
  });
});
