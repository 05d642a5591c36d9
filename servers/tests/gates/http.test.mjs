// Streamable HTTP: sessions that end, requests that are turned away, and streams that break.

import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { call, connect, connectOlder } from "./support/clients.mjs";
import { FILESYSTEM, Home, root, temporaryFolder } from "./support/home.mjs";

async function listen(t, handle) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

/** The official filesystem server on the official HTTP transport, with one process for each session. */
async function filesystemOverHttp(t, folder, [status, body] = [404]) {
  const [sessions, begun] = [new Map(), []];
  const url = await listen(t, async (request, response) => {
    if (!request.headers["user-agent"]?.startsWith("parley/")) return response.writeHead(403).end();
    if (request.url === "/mcp") return response.writeHead(307, { location: "/mcp/" }).end();
    const id = request.headers["mcp-session-id"];
    if (id) return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(status).end(body);
    const files = new StdioClientTransport({ command: process.execPath, args: [FILESYSTEM, folder], stderr: "ignore" });
    const front = new StreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => begun.push(sessions.set(id, front)),
    });
    front.onmessage = (message) => files.send(message);
    files.onmessage = (message) => front.send(message);
    t.after(() => files.close());
    await files.start();
    await front.handleRequest(request, response);
  });
  return { url, sessions, begun };
}

for (const gone of [[404], [400, "Bad Request: No valid session ID provided"], [400, "who are you?"]]) {
  test(`the filesystem server is gated over HTTP, and a session that ends is begun again, once: ${gone}`, async (t) => {
    const folder = temporaryFolder(t);
    const path = `${folder}/a.txt`;
    writeFileSync(path, "milk");
    const { url, sessions, begun } = await filesystemOverHttp(t, folder, gone);
    const home = new Home(t, `resources = ["${path}"]\nread = "allow"\nwrite = "ask"`);
    const tools = readFileSync(`${root}/examples/gates/files.tools.toml`, "utf8");
    const client = await connectOlder(t, home.gate(url, tools));
    const read = () => call(client, "read_text_file", { path });
    assert.equal(await read(), "milk");
    assert.match(await call(client, "list_directory", { path: folder }), /^error forbidden/);
    home.approve(await call(client, "write_file", { path, content: "eggs" }));

    sessions.clear();
    assert.match(await call(client, "write_file", { path, content: "eggs" }), /^Successfully/);
    sessions.clear();
    assert.deepEqual(await Promise.all([read(), read(), read()]), ["eggs", "eggs", "eggs"]);
    assert.equal(begun.length, 3);
  });
}

test("an HTTP server gets none of the client's roots, since its folders are not known", async (t) => {
  const [served, other] = [temporaryFolder(t), temporaryFolder(t)];
  const { url, sessions } = await filesystemOverHttp(t, served);
  const client = await connect(t, new Home(t, 'read = "allow"').gate(url), { capabilities: { roots: {} } });
  client.setRequestHandler("roots/list", () => ({ roots: [{ uri: `file://${other}` }] }));
  const [session] = sessions.values();
  let answer;
  session.onmessage = (message) => {
    if (message.id === "roots") answer = message.result;
  };
  // It is lost until the gate has opened the stream on which a server speaks unasked.
  for (let tries = 0; tries < 100 && !answer; tries++) {
    await session.send({ jsonrpc: "2.0", id: "roots", method: "roots/list" });
    await sleep(100);
  }
  assert.deepEqual(answer, { roots: [] });
});

/** A server with one priced tool, whose calls and resumed streams go to `handle`. */
async function shop(t, handle) {
  const url = await listen(t, async (request, response) => {
    const resumed = request.headers["last-event-id"];
    if (request.method !== "POST") return resumed ? handle({ resumed }, response) : response.writeHead(405).end();
    const { id, method, params } = await json(request);
    if (method === "tools/call") return handle({ id, ...params.arguments }, response);
    if (method !== "initialize") return response.writeHead(202).end();
    const result = { ...params, capabilities: { tools: {} }, serverInfo: params.clientInfo };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
  const home = new Home(t, 'purchase.or_deny.budget = "1 USD in total"');
  const client = await connectOlder(t, home.gate(url, 'tools.buy = { class = "purchase", price = "1 USD" }'));
  return (args) => call(client, "buy", args);
}

test("a call that the server turns away costs nothing, and one that it fails on stays counted", async (t) => {
  const buy = await shop(t, ({ status }, response) => response.writeHead(status).end());
  for (const status of [307, 401, 403, 429]) {
    assert.match(await buy({ status }), new RegExp(`^error unavailable: the server answered ${status} [^,]*\nnext: `));
  }
  assert.match(await buy({ status: 502 }), /502 Bad Gateway.*It stays counted/);
  assert.match(await buy({ status: 401 }), /^error forbidden/);
});

test("the model is told what a 401 or a 429 says", async (t) => {
  const buy = await shop(t, ({ status, headers }, response) => response.writeHead(status, headers).end("Ask Bo"));
  const login = await buy({ status: 401, headers: { "www-authenticate": 'Bearer error="invalid_token"' } });
  assert.match(login, /invalid_token.*Ask Bo\nnext: .*credentials/);
  assert.match(await buy({ status: 429, headers: { "retry-after": "17" } }), /Ask Bo\nnext: try again in 17 s/);
});

test("a redirect to another origin is not followed", async (t) => {
  let isReached = false;
  const location = await listen(t, (_, response) => {
    isReached = true;
    response.end();
  });
  const buy = await shop(t, (_, response) => response.writeHead(307, { location }).end());
  assert.ok((await buy({})).includes(`(to ${location})`));
  assert.equal(isReached, false);
});

test("calls to a server that has restarted and lost its session cost nothing", async (t) => {
  const error = { code: -32000, message: "Bad Request: No valid session ID provided" };
  const buy = await shop(t, ({ id, isUp }, response) => {
    response.writeHead(isUp ? 200 : 400, { "content-type": "application/json" });
    const result = { content: [{ type: "text", text: "bought" }] };
    response.end(JSON.stringify({ jsonrpc: "2.0", ...(isUp ? { id, result } : { id: null, error }) }));
  });
  for (const _ of [1, 2, 3, 4]) assert.doesNotMatch(await buy({}), /forbidden|stays counted/);
  assert.equal(await buy({ isUp: true }), "bought");
});

test("a broken stream is resumed when the server says, and the call is not sent again", async (t) => {
  const calls = [];
  const buy = await shop(t, ({ id, resumed }, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" });
    if (!resumed) {
      calls.push({ id, ended: performance.now() });
      return response.end("id: e1\nretry: 1500\ndata:\n\n");
    }
    const [{ id: asked, ended }] = calls;
    const answer = (text) =>
      JSON.stringify({ jsonrpc: "2.0", id: asked, result: { content: [{ type: "text", text }] } });
    const when = performance.now() - ended < 1400 ? "too soon" : "in time";
    response.end(`event: other\ndata: ${answer("no message")}\n\ndata: ${answer(`after ${resumed}, ${when}`)}\n\n`);
  });
  assert.equal(await buy(), "after e1, in time");
  assert.equal(calls.length, 1);
});
