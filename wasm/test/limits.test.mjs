// Peers that misbehave cost only their own request.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { connect as connectTcp, createServer } from "node:net";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { connect } from "parley-protocol/node";
import { agent, grant, openTill, till, until } from "./support/fixtures.mjs";

const MIB = 1 << 20;
const JSON_TYPE = { "content-type": "application/json" };
const frame = (id, fields = { verb: "HELLO" }) => `${JSON.stringify({ parley: 1, id, ...fields })}\n`;
const ask = (id, capability, more) => frame(id, { verb: "ASK", capability, ...more });

async function rawSocket(t, url) {
  const socket = connectTcp(new URL(url).port, "127.0.0.1").on("error", () => {});
  t.after(() => socket.destroy());
  await once(socket, "connect");
  let lines;
  const next = async () => {
    lines ??= createInterface({ input: socket })[Symbol.asyncIterator]();
    return JSON.parse((await lines.next()).value);
  };
  return { socket, next };
}

async function commitFrame(visit) {
  const grants = [grant()];
  const client = await visit({ grants });
  const [proposal] = (await client.intent("till.pay", { cents: 1, how: "wait" })).proposals;
  const { id, hash } = proposal;
  const proof = agent.prove({ service: "till.example", verb: "COMMIT", capability: "till.pay", hash, risk: "low" });
  return { client, proposal, line: frame("c", { verb: "COMMIT", proposal: id, hash, grants, proof }) };
}

test("malformed and oversized frames leave the connection usable", async (t) => {
  const { socket, next } = await rawSocket(t, (await openTill(t)).url);
  const padded = (length) => `${frame("full").trim().padEnd(length)}\r\n`;
  const bad = ["{\n", "\0\n", Buffer.from([0x22, 0xff, 0x22, 0x0a]), `${"[".repeat(100_000)}\n`, padded(MIB + 1)];
  for (const line of bad) {
    socket.write(line);
    assert.equal((await next()).code, "bad_frame");
  }
  socket.write("x".repeat(8 * MIB));
  assert.equal((await next()).code, "bad_frame", "it is refused before its end");
  socket.write(`\n\n \r\n${padded(MIB)}`);
  assert.equal((await next()).re, "full");
  socket.end(frame("last").trim());
  assert.equal((await next()).re, "last");
});

test("a connection has at most 64 requests in flight, and others are served meanwhile", async (t) => {
  const { url, runs, gate, visit } = await openTill(t);
  const { socket, next } = await rawSocket(t, url);
  socket.write(Array.from({ length: 100 }, (_, n) => ask(`${n}`, "till.wait")).join(""));
  await until(() => runs.length >= 64);
  assert.equal((await (await visit()).ask("till.echo", { value: 1 })).data, 1);
  assert.equal(runs.length, 64);
  gate.resolve("done");
  for (let n = 0; n < 100; n++) assert.equal((await next()).data, "done");
});

test("a peer is dropped after 30 s in one frame, and after 300 s of silence", async (t) => {
  const { url } = await openTill(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const [slow, idle] = [await rawSocket(t, url), await rawSocket(t, url)];
  slow.socket.write(`${frame("1")}{"par`);
  await slow.next();
  t.mock.timers.tick(29_000);
  slow.socket.write("ley");
  idle.socket.write(frame("2"));
  await idle.next();
  assert.equal(slow.socket.destroyed, false);
  t.mock.timers.tick(1000);
  await until(() => slow.socket.destroyed);
  assert.equal(idle.socket.destroyed, false);
  await until(() => {
    t.mock.timers.tick(300_000);
    return idle.socket.destroyed;
  });
});

test("a peer that reads no replies is not read either, and is dropped", async (t) => {
  const { url, runs, listener } = await openTill(t);
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const { socket } = await rawSocket(t, url);
  socket.write(Array.from({ length: 400 }, (_, n) => ask(`${n}`, "till.large", { budget: 1_000_000 })).join(""));
  await until(() => runs.length >= 64);
  let isClosed = false;
  listener.close().then(() => {
    isClosed = true;
  });
  await until(() => {
    t.mock.timers.tick(30_000);
    return isClosed;
  });
  assert.ok(runs.length < 200, `${runs.length} replies were made`);
});

for (const transport of ["tcp", "http"]) {
  test(`a commit that is abandoned over ${transport} finishes, and its receipt can be fetched`, async (t) => {
    const { url, visit, started, gate, runs, errors } = await openTill(t, { transport });
    const { client, proposal, line } = await commitFrame(visit);
    const { socket } = await rawSocket(t, url);
    const head = `POST /parley HTTP/1.1\r\nhost: till\r\ncontent-type: application/json\r\ncontent-length: ${line.length}\r\n\r\n`;
    socket.write(transport === "http" ? head + line : line);
    await started;
    socket.resetAndDestroy();
    await client.hello();
    gate.resolve();
    assert.equal((await client.commit(proposal)).frame.replay, true);
    assert.deepEqual([runs.length, errors], [1, []]);
  });
}

test("HTTP has discovery, and a status for each way to get it wrong", async (t) => {
  const { url } = await openTill(t, { transport: "http" }, { endpoint: "/api/agent" });
  for (const where of [url, new URL("/.well-known/parley", url)]) {
    const { kind, re, endpoint } = await (await fetch(where)).json();
    assert.deepEqual([kind, re, endpoint], ["BRIEF", "discover", "/api/agent"]);
  }
  assert.equal((await (await fetch(`${url}?budget=20`)).json()).more[0].path, "capabilities");
  const post = (body, headers = JSON_TYPE) => fetch(url, { method: "POST", headers, body, duplex: "half" });
  const malformed = await post("{");
  assert.deepEqual([malformed.status, malformed.headers.get("content-type")], [200, "application/x-ndjson"]);
  assert.equal((await malformed.json()).code, "bad_frame");
  for (const body of ["x".repeat(MIB + 1), new Blob(["x".repeat(2 * MIB)]).stream()]) {
    const response = await post(body);
    assert.deepEqual([response.status, (await response.json()).code], [413, "bad_frame"]);
  }
  assert.equal((await post(frame("1"), { "content-type": "text/plain" })).status, 415);
  assert.equal((await fetch(url, { method: "PUT" })).headers.get("allow"), "GET, HEAD, POST");
  assert.equal((await fetch(new URL("/other", url))).status, 404);
  assert.equal((await (await post(frame("1"))).json()).kind, "BRIEF");
});

test("a body that has not arrived after 30 s gets 408", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const init = { method: "POST", headers: JSON_TYPE, body: new ReadableStream(), duplex: "half" };
  const response = till().service.fetch(new Request("http://till.example/parley", init));
  t.mock.timers.tick(30_000);
  assert.equal((await response).status, 408);
});

async function serve(t, server, scheme) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `${scheme}://127.0.0.1:${server.address().port}`;
}

test("a client gives up on a service that floods it, talks nonsense or says nothing", async (t) => {
  const answers = [
    ["x".repeat(2 * MIB), /longer than 1048576 bytes/],
    ["SSH-2.0\n", /not a Parley frame/],
    ["", /no answer came in 1 s/],
  ];
  for (const [text, message] of answers) {
    const tcp = await serve(
      t,
      createServer((socket) => socket.write(text)),
      "parley",
    );
    const http = await serve(
      t,
      createHttpServer((_, response) => response.write(text)),
      "http",
    );
    const timeout = text ? 60 : 1;
    await Promise.all([tcp, http].map((url) => assert.rejects(connect(url, { timeout }), { message })));
  }
});

test("a client follows no redirect", async (t) => {
  const { url } = await openTill(t, { transport: "http" });
  const redirect = createHttpServer((_, response) => response.writeHead(307, { location: url }).end());
  await assert.rejects(connect(await serve(t, redirect, "http")), { message: /HTTP status 307/ });
});
