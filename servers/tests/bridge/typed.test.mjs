// A tool for each capability, and an API in the bridge's own process.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { about, clients, first, program, ready } from "./world.mjs";

const names = (tools) => tools.map((tool) => tool.name).join(" ");
const query = (name, type = "string") => ({ name, in: "query", schema: { type } });
const PETS = {
  "/pets/{id}": { get: { operationId: "get" }, put: { operationId: "feed" }, delete: { operationId: "remove" } },
};

for (const [name, kind] of Object.entries(clients)) {
  test(`${name} has typed tools, and hears of a new service and a new grant`, async (t) => {
    const world = ready(t);
    const heard = [];
    const listChanged = { tools: { debounceMs: 0, onChanged: (_, tools) => heard.push(names(tools ?? [])) } };
    const { client, ok, fails } = await world.bridge([], kind, { listChanged });
    const hears = async (expected) => {
      for (let tries = 0; tries < 200 && heard.at(-1) !== expected; tries++) await sleep(50);
      assert.equal(heard.at(-1), expected);
    };
    assert.match(names((await client.listTools()).tools), /^parley_search parley_ask /);
    world.parley("add", (await world.shop()).url);
    await hears("shop_search shop_orders shop_order parley");

    const [search, , order] = (await client.listTools()).tools;
    assert.deepEqual(order.inputSchema, {
      type: "object",
      properties: { sku: { type: "string" }, quantity: { type: "integer", description: "1 unless given" } },
      required: ["sku"],
    });
    assert.deepEqual(search.annotations, { readOnlyHint: true });
    assert.deepEqual(order.annotations, { readOnlyHint: false, destructiveHint: true, idempotentHint: false });
    const receipt = await ok("shop_order", { sku: "s1" });
    assert.match(receipt, /^✓ Order 1 .*\$ charge card — 4\.50 USD/s);
    assert.match(await ok("parley", { undo: first("r", receipt) }), /^↶ undid/);

    world.parley("grant", "--policy", world.file("policy.toml", 'read.capabilities = ["shop.orders"]'));
    await hears("shop_orders parley");
    assert.match(await fails("shop_order", { sku: "s1" }), /forbidden/);
    assert.equal(await ok("shop_orders", {}), "items: []");
  });
}

test("a write that needs approval is shown, and the same call then runs it once", async (t) => {
  const world = ready(t);
  const { ok } = await world.bridge([(await world.shop()).url]);
  const held = await ok("shop_order", { sku: "s7", quantity: 4 });
  assert.match(held, /^1 proposal.*Nothing is done yet.*never run it yourself/s);
  assert.equal(first("p", await ok("shop_order", { quantity: 4, sku: "s7" })), first("p", held));
  assert.equal(await ok("shop_orders", {}), "items: []");
  world.approve(held);
  assert.match(await ok("shop_order", { quantity: 4, sku: "s7" }), /^✓ Order 4/);
  assert.match(await ok("shop_order", { sku: "s7", quantity: 4 }), /Nothing is done yet/);
  assert.match(await ok("shop_orders", {}), /^items\[1\]/);
});

test("a choice, or what cannot be undone, is not made for the model", async (t) => {
  const world = ready(t);
  const bakery = `stdio:'${process.execPath}' '${fileURLToPath(new URL("bakery.mjs", import.meta.url))}' '${program}'`;
  const { ok } = await world.bridge([bakery, (await world.shop()).url]);
  assert.match(await ok("bakery_order", {}), /^2 proposals.*Nothing is done yet/s);
  const offer = await ok("bakery_eat", {});
  assert.match(offer, /^1 proposal.*undo: never.*Nothing is done yet/s);
  assert.match(await ok("parley", { commit: first("p", offer) }), /^✓ Eat/);
});

test("a typed write whose answer is lost says how to find out, and does not run twice", async (t) => {
  const world = ready(t);
  let isLossy = true;
  const url = await world.relay(await world.shop(), (deliver, drop) => (isLossy ? drop() : deliver()));
  const { ok, fails } = await world.bridge([url]);
  const lost = await fails("shop_order", { sku: "s1" });
  isLossy = false;
  assert.match(await ok("shop_order", { sku: "s1" }), /Nothing is done yet/);
  assert.match(await ok("parley", { commit: lost.match(/with commit (p_[\w-]+)/)[1] }), /\(replay\)/);
  assert.match(await ok("shop_orders", {}), /^items\[1\]/);
});

test("--openapi: a described write runs at once, another asks, and reads are logged", async (t) => {
  const world = ready(t);
  const { spec, seen } = await world.api(PETS);
  world.env.TOKEN = "tok_9f8e7d";
  const tools = world.file("tools.toml", 'tools.feed.class = "write"');
  const { client, ok, fails } = await world.bridge(["--openapi", spec, "--tools", tools, "--bearer-env", "TOKEN"]);
  assert.equal(names((await client.listTools()).tools), "zoo_get zoo_feed zoo_remove parley");
  assert.equal(await ok("zoo_get", { id: "p-7" }), "name: Rex");
  assert.match(await ok("intent", { capability: "zoo.feed", params: { id: 1 }, auto: true }), /^1 proposal/);
  assert.match(await ok("zoo_feed", { id: 7 }), /^✓ PUT \/pets\/7/);
  const held = await ok("zoo_remove", { id: 7 });
  assert.equal(seen.length, 2);
  world.approve(held);
  assert.match(await ok("zoo_remove", { id: 7 }), /^✓ DELETE/);
  assert.deepEqual(
    seen,
    ["GET /pets/p-7", "PUT /pets/7", "DELETE /pets/7"].map((line) => `${line} Bearer tok_9f8e7d`),
  );
  await ok("zoo_get", { id: "p-8" });
  world.parley("pause");
  assert.match(await fails("zoo_get", { id: "p-9" }), /paused/);
  await client.close();
  assert.deepEqual(
    world
      .parley("audit", "--event", "read")
      .match(/id=p-\d/g)
      .sort(),
    ["id=p-7", "id=p-8"],
  );
  assert.deepEqual(JSON.parse(world.parley("services", "--json")), []);
});

test("names that clash or that a model's API would refuse are mapped, and keep their meaning", async (t) => {
  const world = ready(t);
  const { spec, seen } = await world.api({
    "/a": { get: { operationId: "pets.list", parameters: [query("$filter"), query("ids[]")] } },
    "/b": { get: { operationId: "pets_list" } },
    "/c": { get: { operationId: "x".repeat(60) } },
    "/d": { get: { operationId: "commit" } },
  });
  const { client, ok } = await world.bridge(["--openapi", spec, "--prefix", "parley"]);
  const tools = (await client.listTools()).tools.slice(0, -1);
  assert.equal(new Set(["parley_commit", ...tools.map((tool) => tool.name)]).size, 5);
  for (const { name, inputSchema } of tools) {
    const keys = Object.keys(inputSchema.properties);
    assert.match([name, ...keys].join(" "), /^[\w-]{1,64}( [\w.-]{1,64})*$/);
    await ok(name, Object.fromEntries(keys.map((key) => [key, "1"])));
  }
  const urls = seen.map((line) => decodeURIComponent(line.split(" ")[1]));
  assert.deepEqual(urls, ["/a?$filter=1&ids[]=1", "/b", "/c", "/d"]);
});

test("a large API is searched, until a grant leaves few enough capabilities to list", async (t) => {
  const world = ready(t);
  const cages = Array.from({ length: 30 }, (_, n) => [`/cages/${n}`, { get: { operationId: `cage${n}` } }]);
  const tickets = { get: { operationId: "tickets", summary: "List entry tickets", parameters: [query("day")] } };
  const { spec } = await world.api({ ...Object.fromEntries(cages), "/tickets": tickets });
  const { client, ok } = await world.bridge(["--openapi", spec]);
  const listed = async () => names((await client.listTools()).tools);
  assert.equal(await listed(), "parley_search parley_ask parley_intent parley_commit parley_undo");
  assert.match(await ok("search", { query: "entry ticket" }), /^# Zoo .*\nask zoo\.tickets\(day\?: string\)/);
  assert.equal(await ok("ask", { capability: "zoo.tickets" }), "name: Rex");
  assert.equal(await ok("zoo_tickets", {}), "name: Rex");
  world.parley("grant", "--policy", world.file("policy.toml", 'read.capabilities = ["zoo.tickets"]'));
  assert.equal(await listed(), "zoo_tickets parley");
});

test("a number keeps its digits or is refused", async (t) => {
  const world = ready(t);
  const { spec, seen } = await world.api({ "/a": { get: { operationId: "get", parameters: [query("n", "number")] } } });
  const { child, send, next } = world.rawBridge("--openapi", spec);
  send("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: about }, 0);
  await next();
  const call = async (n) => {
    child.stdin.write(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"zoo_get","arguments":{"n":${n}}}}\n`,
    );
    return (await next()).result.content[0].text;
  };
  assert.match(await call("123456789012345678901"), /would lose digits/);
  assert.equal(await call("9007199254740993"), "name: Rex");
  assert.deepEqual(seen, ["GET /a?n=9007199254740993 undefined"]);
});

test("a JavaScript client can give a long integer as text, and one that it may have rounded is refused", async (t) => {
  const world = ready(t);
  const { spec, seen } = await world.api({
    "/a": { get: { operationId: "get", parameters: [query("n", "integer")] } },
  });
  const { client, ok } = await world.bridge(["--openapi", spec]);
  const said = async (n) => (await client.callTool({ name: "zoo_get", arguments: { n } })).content[0].text;
  for (const digits of ["9007199254740993", "1234567890123456789"]) {
    assert.match(await said(Number(digits)), /may have been rounded.*\n.*as a string/);
    assert.equal(await ok("zoo_get", { n: digits }), "name: Rex");
  }
  assert.match(await said("7"), /must be an integer/);
  assert.deepEqual(seen, ["GET /a?n=9007199254740993 undefined", "GET /a?n=1234567890123456789 undefined"]);
});

test("what the API itself declines is not shown as waiting, and such a read is logged", async (t) => {
  const world = ready(t);
  const decline = (_, response) => Object.assign(response, { statusCode: 402 }) && { error: "no funds" };
  const { spec, seen } = await world.api(PETS, decline);
  const tools = world.file("tools.toml", 'tools.feed.class = "write"');
  const { fails } = await world.bridge(["--openapi", spec, "--tools", tools]);
  for (const tool of ["zoo_get", "zoo_feed"]) assert.match(await fails(tool, { id: "7" }), /^✗ forbidden.*402/);
  assert.equal(seen.length, 2);
  const reads = () => JSON.parse(world.parley("audit", "--event", "read", "--json"));
  for (let tries = 0; tries < 100 && reads().length === 0; tries++) await sleep(50);
  assert.equal(reads().length, 1);
});
