// The bridge, as the official TypeScript clients see it. PARLEY names the program.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";

const program = process.env.PARLEY;
const about = { name: "test", version: "0" };
const clients = {
  "sdk 1.x": [() => new Client1(about), Transport1],
  "client 2.x with initialize": [() => new Client(about), StdioClientTransport],
  "client 2.x at 2026-07-28": [
    () => new Client(about, { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    StdioClientTransport,
  ],
};
const service = "shop.example";
const order = (sku, quantity = 1) => ({ service, capability: "shop.order", params: { sku, quantity } });
const first = (prefix, text) => text.match(new RegExp(`\\b${prefix}_[\\w-]+`))[0];

class World {
  constructor(t) {
    this.folder = mkdtempSync(join(tmpdir(), "parley-mcp-"));
    this.env = { PARLEY_HOME: join(this.folder, "home") };
    this.cleanups = [() => rmSync(this.folder, { recursive: true })];
    t.after(async () => {
      for (const cleanup of this.cleanups.reverse()) await cleanup();
    });
  }

  parley(...args) {
    return execFileSync(program, args, { env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  async shop({ example = "shop", port = "0", store = join(this.folder, "shop.db") } = {}) {
    const args = ["examples", example, "--json", "--port", port, "--store", store];
    const child = spawn(program, args, { env: this.env, stdio: ["ignore", "pipe", "ignore"] });
    const exited = once(child, "exit");
    const kill = () => (child.kill("SIGKILL") ? exited : undefined);
    this.cleanups.push(kill);
    const [{ url }] = JSON.parse(await once(createInterface(child.stdout), "line"));
    return { url, port: new URL(url).port, kill };
  }

  /** Stands before a service, and lets `onReceipt(deliver, drop)` decide what becomes of each receipt. */
  async relay({ port }, onReceipt) {
    const server = createServer((near) => {
      const far = connect(port, "127.0.0.1");
      near.on("error", () => {}).pipe(far.on("error", () => {}));
      createInterface(far).on("line", (line) => {
        const deliver = () => near.write(`${line}\n`);
        if (JSON.parse(line).kind === "RECEIPT") onReceipt(deliver, () => near.destroy());
        else deliver();
      });
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => server.close());
    return `parley://127.0.0.1:${server.address().port}`;
  }

  async bridge(urls, [create, Transport] = clients["client 2.x at 2026-07-28"]) {
    const client = create();
    await client.connect(new Transport({ command: program, args: ["mcp", ...urls], env: this.env, stderr: "ignore" }));
    this.cleanups.push(() => client.close());
    const call = (isError) => async (tool, args) => {
      const { content, ...result } = await client.callTool({ name: `parley_${tool}`, arguments: args });
      assert.equal(result.isError, isError, content[0].text);
      return content[0].text;
    };
    return { client, ok: call(false), fails: call(true) };
  }

  /** With no client library, to see each message. */
  rawBridge(url) {
    const child = spawn(program, ["mcp", url], { env: this.env });
    this.cleanups.push(() => child.kill("SIGKILL"));
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    return {
      child,
      send: (method, params, id) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`),
      next: async () => JSON.parse((await lines.next()).value),
    };
  }

  /** `parley openapi` before an API that records its requests. */
  async restApi(paths, ...flags) {
    const seen = [];
    const api = createHttpServer((request, response) => {
      seen.push(`${request.method} ${request.url} ${request.headers.authorization}`);
      response.end('{"name": "Rex"}');
    });
    await once(api.listen(0, "127.0.0.1"), "listening");
    this.cleanups.push(() => api.close().closeAllConnections());
    const [spec, servers] = [join(this.folder, "openapi.json"), [{ url: `http://127.0.0.1:${api.address().port}` }]];
    writeFileSync(spec, JSON.stringify({ openapi: "3.1.0", info: { title: "Zoo" }, servers, paths }));
    const child = spawn(program, ["openapi", spec, "--json", "--port", "0", ...flags], { env: this.env });
    const exited = once(child, "exit");
    this.cleanups.push(() => child.kill() && exited);
    const { id, urls } = JSON.parse(await once(createInterface(child.stdout), "line"));
    return { id, url: urls[0], seen };
  }
}

function ready(t) {
  const world = new World(t);
  world.parley("init", "--no-passphrase");
  return world;
}

for (const [name, kind] of Object.entries(clients)) {
  test(`${name} reads, previews, commits, undoes and gets an approval`, async (t) => {
    const world = ready(t);
    const { client, ok, fails } = await world.bridge([(await world.shop()).url], kind);
    const { tools } = await client.listTools();
    assert.deepEqual(
      Object.fromEntries(tools.map((tool) => [tool.name, Object.keys(tool.inputSchema.properties).sort()])),
      {
        parley_ask: ["budget", "capability", "handle", "params", "service"],
        parley_intent: ["auto", "budget", "capability", "goal", "params", "service"],
        parley_commit: ["proposal", "service"],
        parley_undo: ["receipt", "service"],
      },
    );
    assert.match(tools[0].description, /Services: shop\.example$/);
    assert.match(client.getInstructions(), /parley_intent/);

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
    world.parley(...held.match(/`parley (approve \w+)`/)[1].split(" "), "--yes");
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
  world.parley(...held.match(/`parley (approve \w+)`/)[1].split(" "), "--yes");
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
  assert.equal((await client.listTools()).tools.length, 4);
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
  assert.match(await fails("commit", { proposal: "p_1" }), /must be one of: shop\.example/);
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
