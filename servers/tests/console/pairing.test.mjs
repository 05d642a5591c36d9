// Pairing and removing devices, and what a browser that is not paired can do.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import {
  assertEnds,
  assertUsable,
  callFrom,
  card,
  changeReplies,
  confirm,
  open,
  page,
  paired,
  press,
  sees,
  setScene,
  world,
} from "./scene.mjs";

setScene();

const names = async () => JSON.parse(await world.ok("pair", "list", "--json")).map(({ name }) => name);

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

test("saying no in the terminal, or Ctrl-C there, pairs nothing and ends the link", async () => {
  const stranger = await world.tab();
  for (const key of ["n\n", "\x03"]) {
    const terminal = await world.compareCodes("Stranger", stranger);
    terminal.type(key);
    assert.notEqual((await terminal.ended).status, 0);
    await sees("pairing was cancelled", stranger);
  }
  const unopened = await world.invite();
  unopened.type("\x03");
  await unopened.ended;
  await stranger.goto(unopened.link);
  await press(stranger, "Pair");
  await sees("pairing was cancelled", stranger);
  assert.deepEqual(await names(), ["Phone"]);
});

test("an unpaired visitor sees nothing and changes nothing", async () => {
  const visitor = await world.tab();
  await visitor.goto(world.url);
  await sees("This device is not paired", visitor);
  await assertUsable(visitor);
  const calls = ["overview", "terms", "spending", "log", "roster", "request", "outcome", "export"].map((op) => [
    op,
    {},
  ]);
  calls.push(["control", { control: { type: "payments", enabled: false } }]);
  calls.push(["answer", { id: "a_0", answer: "" }]);
  for (const [op, input] of calls) {
    assert.equal(await callFrom(visitor, op, input, false), "forbidden", op);
    const unsigned = await fetch(`${world.url}/console/v1/${op}`, {
      method: "POST",
      body: JSON.stringify({ input }),
    });
    assert.equal((await unsigned.json()).error.code, "unauthorized", op);
  }
  assert.equal(await callFrom(page, "overview"), "ok");
  assert.notEqual(await callFrom(page, "invite"), "ok");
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
  const other = await page.context().browser().newPage();
  await other.goto(`http://localhost:${site.address().port}`);
  assert.doesNotMatch(
    await other
      .frames()[1]
      .title()
      .catch(() => ""),
    /^Parley$/,
  );
  const read = (url) =>
    fetch(`${url}/console/v1/about`, { method: "POST", body: "{}" }).then(
      () => true,
      () => false,
    );
  assert.equal(await other.evaluate(read, world.url), false);
  await other.close();
});

test("a reload while the codes are compared loses nothing, and two devices of one name differ", async () => {
  const twin = await world.tab();
  const terminal = await world.compareCodes("Phone", twin);
  const code = await twin.locator(".code").textContent();
  await twin.reload();
  assert.equal(await twin.locator(".code").textContent(), code);
  terminal.type("y\n");
  await assertEnds(terminal.ended, 0, /paired Phone/);
  await open("Devices", twin);
  const shown = twin.getByRole("listitem").filter({ hasText: /Phone \(.{8}\).*Paired/ });
  await shown.nth(1).waitFor();
  await assertUsable(twin);
  const [, mark] = /\((.{8})\)/.exec(await shown.filter({ hasText: "This device" }).textContent());
  await world.ok("pair", "remove", mark);
  await sees("no longer paired", twin);
  assert.equal(await callFrom(page, "overview"), "ok");
});

test("a browser that is paired again has one key, so once it is removed none of its tabs can approve", async () => {
  const order = await world.tryOrder("Order a tea chest", 9900);
  const first = (await world.pair("Laptop")).page;
  // This tab hears nothing more, so it keeps its old key and its buttons.
  await card("tea chest", first).waitFor();
  await changeReplies("overview", () => "", first);
  const second = await first.context().newPage();
  await second.addInitScript(() => (BroadcastChannel.prototype.postMessage = () => {}));
  await world.pair("Laptop", second);
  assert.deepEqual((await names()).sort(), ["Laptop", "Phone"]);
  await open("Devices", second);
  await press(second, "Remove Laptop");
  await confirm("Remove", second);
  await sees("no longer paired", second);
  assert.deepEqual(await names(), ["Phone"]);

  await press(card("tea chest", first), "Approve");
  await sees("This device can no longer answer", first);
  await assertEnds(order.commit(), 3, /consent_required/);
  await first.context().close();
});

test("an approval that has not been used ends with its device", async () => {
  const tablet = (await world.pair("Tablet")).page;
  const { commit } = await world.tryOrder("Order a tray", 4900);
  await press(card("tray", tablet), "Approve");
  await sees("Approved", tablet);
  await open("Devices");
  await press(page, "Remove Tablet");
  await assertUsable();
  await confirm("Remove");
  await sees("no longer paired", tablet);
  await assertEnds(commit(), 3, /consent_required/);
  await open("Inbox");
  await press(card("tray"), "Approve");
  await sees("Approved", card("tray"));
  await assertEnds(commit(), 0, /placed/);
});

test("it serves TLS under the name that it is given, as for a phone", async () => {
  const [key, certificate] = ["key.pem", "certificate.pem"].map((name) => join(world.home, name));
  const words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=console".split(" ");
  execFileSync("openssl", [...words, "-keyout", key, "-out", certificate], { stdio: "ignore" });
  const { port } = new URL(world.url);
  await world.closeTabs();
  await world.server.stop();
  // A browser takes any such name for this machine, and the console does not.
  await world.serve(port, "--tls-cert", certificate, "--tls-key", key, "--url", `https://console.localhost:${port}`);
  const { link } = await world.pair("Away", await world.tab({ ignoreHTTPSErrors: true }));
  assert.match(link, /^https:\/\/console\.localhost:/);
});
