// The bridge's generic tools, and what holds however a call is made.

import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { about, clients, first, program, ready, service, World } from "./world.mjs";

const order = (sku, quantity = 1) => ({ service, capability: "shop.order", params: { sku, quantity } });

for (const [name, kind] of Object.entries(clients)) {
  test(`${name} reads, previews, commits, undoes and gets an approval`, async (t) => {
    const world = ready(t);
    const { ok, fails } = await world.bridge([(await world.shop()).url], kind);
    assert.match(await ok("ask", { service }), /intent shop\.order\(sku: string/);
    const page = await ok("ask", { service, capability: "shop.search", budget: 100 });
    assert.match(await ok("ask", { service, handle: first("h", page) }), /s48,Sencha/);

    const orders = () => ok("ask", { service, capability: "shop.orders" });
    const offer = await ok("intent", order("s1"));
    assert.match(offer, /cost: 4\.50 USD/);
    assert.equal(await orders(), "items: []");
    const receipt = await ok("commit", { service, proposal: first("p", offer) });
    assert.match(await orders(), /1 x Assam/);
    assert.match(await ok("undo", { service, receipt: first("r", receipt) }), /^↶ undid/);
    assert.match(await ok("intent", { ...order("s2"), auto: true }), /^✓ Order/);

    const large = { service, proposal: first("p", await ok("intent", { ...order("s7", 4), auto: true })) };
    const held = await fails("commit", large);
    assert.doesNotMatch(held, /p[cgs]1\./);
    world.approve(held);
    assert.match(await ok("commit", large), /^✓ Order 4/);
    assert.match(await ok("commit", large), /\(replay\)/);
    assert.match(await orders(), /^items\[2\]/);
  });
}

test("a REST API gets reads, previews and approvals, and the model never sees its token", async (t) => {
  const world = ready(t);
  const paths = { "/pets/{id}": { get: { operationId: "get" }, delete: { operationId: "remove" } } };
  const { id: service, url, seen } = await world.restApi(paths, "--header", "Authorization: Bearer tok_9f8e7d");
  const { ok, fails } = await world.bridge([url]);
  assert.equal(await ok("ask", { service, capability: "zoo.get", params: { id: 7 } }), "name: Rex");
  const offer = await ok("intent", { service, capability: "zoo.remove", params: { id: 7 }, auto: true });
  assert.match(offer, /DELETE \/pets\/7\n.*\n.*cost: unknown · risk: high · undo: never/);
  const commit = { service, proposal: first("p", offer) };
  const held = await fails("commit", commit);
  assert.equal(seen.length, 1);
  world.approve(held);
  assert.doesNotMatch(offer + held + (await ok("commit", commit)), /tok_/);
  assert.deepEqual(seen, ["GET /pets/7 Bearer tok_9f8e7d", "DELETE /pets/7 Bearer tok_9f8e7d"]);
});

test("a service's events are progress, for a call that asks for it", async (t) => {
  const world = ready(t);
  const { send, next } = world.rawBridge((await world.shop()).url);
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  send("tools/list", { _meta }, 1);
  const { ttlMs, cacheScope } = (await next()).result;
  assert.deepEqual([ttlMs, cacheScope], [0, "private"]);

  const buy = { name: "parley_intent", arguments: { ...order("s1"), auto: true } };
  send("tools/call", { ...buy, _meta }, 2);
  assert.match((await next()).result.content[0].text, /^✓ Order/);
  send("tools/call", { ...buy, _meta: { ..._meta, progressToken: "t" } }, 3);
  const { method, params } = await next();
  assert.deepEqual([method, params.progressToken, params.progress], ["notifications/progress", "t", 1]);
  assert.match(params.message, /charging the card/);
  assert.match((await next()).result.content[0].text, /^✓ Order/);
});

test("a service may be down at the start, and may restart", async (t) => {
  const world = ready(t);
  const { url, port, kill } = await world.shop();
  await kill();
  const { client, ok, fails } = await world.bridge([url]);
  assert.equal((await client.listTools()).tools[0].name, "parley_search");
  assert.match(await fails("ask", { service }), /cannot be used: unavailable/);

  const shop = await world.shop({ port });
  const commit = { service, proposal: first("p", await ok("intent", order("s1"))) };
  await shop.kill();
  assert.match(await fails("commit", commit), /unavailable/);
  await world.shop({ port });
  assert.match(await ok("commit", commit), /^✓ Order 1/);
  assert.deepEqual(JSON.parse(world.parley("doubts", "--json")), []);
});

test("a model can name only the bridge's own services", async (t) => {
  const world = ready(t);
  const { url } = await world.shop();
  world.parley("hello", url);
  const { ok, fails } = await world.bridge([]);
  assert.match(await fails("ask", { service }), /parley add URL/);

  world.parley("add", url);
  assert.match(await ok("ask", {}), /shop\.example,Tea shop/);
  const marker = join(world.folder, "marker.db");
  for (const name of [url, `stdio:'${program}' examples shop --stdio --store '${marker}'`, "shop"]) {
    assert.match(await fails("ask", { service: name }), /must be one of: shop\.example$/);
  }
  assert.equal(existsSync(marker), false);
  world.parley("remove", service);
  await fails("ask", { service });
});

test("the bridge's own total holds, whatever the service has counted", async (t) => {
  const world = ready(t);
  world.parley("grant", "--spend", "10USD");
  const { url, port, kill } = await world.shop({ store: ":memory:" });
  const [one, other] = [await world.bridge([url]), await world.bridge([url])];
  await one.ok("intent", { ...order("s2"), auto: true });
  await kill();
  await world.shop({ port, store: ":memory:" });
  const proposal = first("p", await other.ok("intent", order("s1")));
  assert.match(await other.fails("commit", { service, proposal }), /consent_required/);
});

test("one budget covers two services, and one of them may be down", async (t) => {
  const world = ready(t);
  const policy = join(world.folder, "policy.toml");
  writeFileSync(
    policy,
    'read = "allow"\nwrite = "allow"\nsend = "allow"\ndelete = "allow"\npurchase = "allow"\nbudget = "1 use in total"',
  );
  world.parley("grant", "--policy", policy);
  const [shop, calendar] = [await world.shop(), await world.shop({ example: "calendar", store: ":memory:" })];
  const { ok, fails } = await world.bridge([shop.url, calendar.url]);
  assert.match(await ok("intent", { ...order("s1"), auto: true }), /^✓/);
  await shop.kill();
  const offer = await ok("intent", {
    service: "calendar.example",
    capability: "calendar.cancel",
    params: { event: "e1" },
  });
  assert.match(await fails("commit", { service: "calendar.example", proposal: first("p", offer) }), /consent_required/);
});

test("a commit whose answer is lost is in doubt until it is repeated", async (t) => {
  const world = ready(t);
  let isLossy = true;
  const url = await world.relay(await world.shop(), (deliver, drop) => (isLossy ? drop() : deliver()));
  const { ok, fails } = await world.bridge([url]);
  const commit = { service, proposal: first("p", await ok("intent", order("s1"))) };
  const doubts = () => JSON.parse(world.parley("doubts", "--json")).length;
  assert.match(await fails("commit", commit), /unavailable/);
  assert.equal(doubts(), 1);
  isLossy = false;
  assert.match(await ok("commit", commit), /\(replay\)/);
  assert.equal(doubts(), 0);
});

test("the oldest revision is served, and a commit outlives a client that cancels it and leaves", async (t) => {
  const world = ready(t);
  let receipted;
  const receipt = new Promise((resolve) => {
    receipted = resolve;
  });
  const { child, send, next } = world.rawBridge(await world.relay(await world.shop(), receipted));
  const exited = once(child, "exit");
  const result = async () => (await next()).result;

  send("initialize", { protocolVersion: "2024-11-05", capabilities: {}, clientInfo: about }, 1);
  assert.equal((await result()).protocolVersion, "2024-11-05");
  send("notifications/initialized");
  send("tools/call", { name: "parley_intent", arguments: order("s1") }, 2);
  const proposal = first("p", (await result()).content[0].text);
  send("tools/call", { name: "parley_commit", arguments: { service, proposal } }, 3);
  const deliver = await receipt;
  send("notifications/cancelled", { requestId: 3 });
  child.stdin.end();
  child.kill("SIGTERM");
  assert.equal(await Promise.race([exited, sleep(500, "running")]), "running");
  deliver();
  assert.deepEqual(await exited, [0, null]);
});

test("a slip in the arguments is explained, or does no harm", async (t) => {
  const world = ready(t);
  const { client, ok, fails } = await world.bridge([(await world.shop()).url]);
  assert.match(await ok("intent", { ...order(), params: '{"sku": "s1"}', goal: null }), /1 proposal/);
  assert.match(await ok("ask", { service, capability: "shop.orders", handle: "" }), /items/);
  assert.match(await fails("intent", { ...order(), params: [1] }), /params must be an object/);
  assert.match(await fails("intent", { ...order("s1"), sku: "s1" }), /sku/);
  assert.match(await fails("commit", { service }), /proposal/);
  assert.match(await fails("commit", { proposal: "p_1" }), /not offered p_1 by shop\.example/);
  assert.match(await fails("ask", { service, budget: -1 }), /budget/);
  await assert.rejects(client.callTool({ name: "parley_approve", arguments: {} }), /no tool/);
});

test("with no agent it reads and previews, and creates nothing", async (t) => {
  const world = new World(t);
  const { ok, fails } = await world.bridge([(await world.shop()).url]);
  const proposal = first("p", await ok("intent", order("s1")));
  assert.match(await fails("commit", { service, proposal }), /unauthorized.*\n.*`parley init`/);
  assert.equal(existsSync(world.env.PARLEY_HOME), false);
});
