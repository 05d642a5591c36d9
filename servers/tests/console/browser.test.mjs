// The console in Chromium, against the real program, a real service and an agent that waits.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { after, afterEach, before, describe, test } from "node:test";
import { call } from "parley-protocol";
import { assertUsable, launch, World } from "./world.mjs";

let browser, world, page;
before(async () => (browser = await launch()));
after(() => browser.close());
afterEach(() => assert.deepEqual(world.problems.splice(0), []));

const card = (summary, tab = page) => tab.getByRole("article").filter({ hasText: summary });
const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
// Exact, because a dialog's title may hold the label of the button that opened it.
const labelled = (label, tab = page) => tab.getByLabel(label, { exact: true });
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

/** Until the routes are cleared, the page's news is what `change` makes of its text. */
function changeNews(change) {
  return page.route("**/overview", async (route) =>
    route.fulfill({ body: change(await (await route.fetch()).text()) }),
  );
}

/** The same, for each waiting request. */
function changeRequests(change) {
  return changeNews((text) => {
    const news = JSON.parse(text);
    for (const item of news.ok.inbox) item.request = JSON.stringify(change(JSON.parse(item.request)));
    return JSON.stringify(news);
  });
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
    await changeNews((text) => text.replaceAll("4300", "43"));
    const order = world.order("Order a kettle", 4300);
    await sees("A request failed its check");
    assert.equal(await card("kettle").count(), 0);
    await page.unrouteAll({ behavior: "wait" });
    await press(card("kettle"), "Refuse");
    await order;
  });

  test("terms that we do not know are shown, and a plain v1 service's request is sent to the terminal", async () => {
    await changeRequests(({ chain, waives, detail, ...consent }) => {
      const proposal = { ...detail, summary: "Join a tea club", renews: "<b>monthly</b>", context: { country: "DE" } };
      const hash = JSON.parse(call("hash", JSON.stringify(proposal))).ok;
      return { ...consent, hash, detail: { ...proposal, hash } };
    });
    const order = world.order("Order a sampler", 4500);
    await sees('renews: "<b>monthly</b>"', card("tea club"));
    await sees(/^DE$/, card("tea club"));
    await press(card("tea club"), "Approve");
    await sees(/^parley approve --v1 a_\S+$/, page.getByRole("dialog"));
    await press(page, "Done");
    await assertUsable(page);
    await page.unrouteAll({ behavior: "wait" });
    await press(card("sampler"), "Refuse");
    await order;
  });

  test("no button moves while a request waits, and answered cards then make room", async () => {
    const first = world.order("Order cups", 4600);
    await card("cups").waitFor();
    const second = world.order("Order saucers", 4700);
    const place = () => card("saucers").evaluate((it) => it.getBoundingClientRect().top + scrollY);
    const before = await place();
    await press(card("cups"), "Refuse");
    await first;
    await page.waitForResponse("**/overview");
    assert.equal(await place(), before);
    await press(card("saucers"), "Refuse");
    await second;
    await sees("Nothing is waiting");
    await sees("Refused", card("saucers"));
  });

  test("an expired request says so, by the page's clock or by the server's", async () => {
    // A service rounds its expiry up to a minute, which is too long to wait for.
    const soon = Math.floor(Date.now() / 1000) + 5;
    await changeRequests((request) => ({ ...request, expires: soon }));
    const order = world.order("Order a teapot", 4400);
    await sees("Expired", card("teapot"));
    assert.equal(await card("teapot").getByRole("button").count(), 0);

    await page.unrouteAll({ behavior: "wait" });
    await page.reload();
    await card("teapot").waitFor();
    await changeNews((text) => {
      const { ok } = JSON.parse(text);
      return JSON.stringify({ ok: { ...ok, inbox: [], read_at: ok.read_at + 3600 } });
    });
    await sees("Expired", card("teapot"));
    await page.unrouteAll({ behavior: "wait" });
    await press(card("teapot"), "Refuse");
    await order;
  });

  test("a lost connection says so, and mends itself", async () => {
    const order = world.order("Order spoons", 4800);
    await card("spoons").waitFor();
    await world.server.stop();
    await sees("Connection lost");
    await press(card("spoons"), "Refuse");
    await sees("this was not confirmed", card("spoons"));
    await assertUsable(page);
    await world.serve(new URL(world.url).port);
    await page.getByText("Connection lost").waitFor({ state: "detached" });
    await press(card("spoons"), "Refuse");
    await assertEnds(order, 1, /refused/);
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
    await sees("Groceries: write, purchase");
    await sees("Up to 300.00 USD a month (budget groceries, its own), else ask");
    await sees("Nothing else");
    assert.equal(await page.getByRole("meter").count(), 1);
    await assertUsable(page);
  });

  test("each stop binds the next call, and only the command that the page shows lifts it", async () => {
    const agent = card("Primary");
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
    const log = page.getByRole("region", { name: "Log" });
    await press(page, "Show older");
    await sees("Asked you → You approved → Done", log.getByRole("listitem").filter({ hasText: "2 boxes" }));
    await sees("You refused", log.getByRole("listitem").filter({ hasText: "samovar", has: page.locator(".struck") }));
    await page.getByText("Filters").click();
    await assertUsable(page);
    await page.getByLabel("Show").selectOption("Denied");
    await sees(/has paused/, log);
    assert.deepEqual([...new Set(await log.locator(".steps").allTextContents())], ["Denied"]);
    await page.getByLabel("Agent").selectOption({ index: 2 });
    await sees("Nothing matches");
    await page.getByLabel("Agent").selectOption({ index: 1 });
    await sees(/has paused/, log);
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
    await labelled("Remove Phone", laptop).waitFor({ state: "detached" });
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

  test("an approval that has not been used ends with its device", async () => {
    const tablet = (await world.pair("Tablet")).page;
    const asked = await world.spawn(["do", world.shop, "shop.order", "summary=Order a tray", "cents=4900"]).ended;
    const commit = () => world.spawn(["commit", world.shop, /\bp_[\w-]+/.exec(asked.stdout + asked.stderr)[0]]).ended;
    await press(card("tray", tablet), "Approve");
    await sees("Approved", tablet);
    await world.ok("pair", "remove", "Tablet");
    await sees("no longer paired", tablet);
    await assertEnds(commit(), 3, /consent_required/);
    await press(card("tray"), "Approve");
    await sees("Approved", card("tray"));
    await assertEnds(commit(), 0, /placed/);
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
    // Its key is in another home, and this one is linked to no authority.
    await sees(/A stop is recorded, but does not reach it/, card("Delegated"));
    await sees("Active", card("Delegated"));
  });

  test("a log of 100,000 rows comes a page at a time", async () => {
    world.lengthenLog(100_000);
    await open("Activity");
    const rows = page.getByRole("region", { name: "Log" }).getByRole("listitem");
    await sees("Order 100000", rows.first());
    assert.equal(await rows.count(), 50);
    await press(page, "Show older");
    await sees("Order 99901", rows.last());
    assert.equal(await rows.count(), 100);
    assert.match((await world.spawn(["payments", "off"]).ended).stderr, /this is recorded, but does NOT reach/);
    await sees("Payments off", rows.first());
    assert.equal(await rows.count(), 101);
  });

  test("it serves TLS under the name that it is given, as for a phone", async () => {
    const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => join(world.home, name));
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=console".split(" ");
    execFileSync("openssl", [...request, "-keyout", key, "-out", certificate], { stdio: "ignore" });
    const { port } = new URL(world.url);
    await world.closeTabs();
    await world.server.stop();
    // Chromium takes any such name for this machine, and the console does not.
    await world.serve(port, "--tls-cert", certificate, "--tls-key", key, "--url", `https://console.localhost:${port}`);
    const { link } = await world.pair("Away", { ignoreHTTPSErrors: true });
    assert.match(link, /^https:\/\/console\.localhost:/);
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
    await sees("52.00 USD", page.locator("section", { has: page.locator(".chart") }));
    const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export")]);
    await world.ok("audit", "verify", await download.path());
  });

  test("parley pair lists and removes its devices there", async () => {
    assert.match(await world.ok("pair", "list"), /Phone/);
    await world.ok("pair", "remove", "Phone");
    await sees("no longer paired");
  });
});
