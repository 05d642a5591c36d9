// Services and clients, over real sockets.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { test } from "node:test";
import { connect, FaultError, listen, patched, Refusal, service } from "parley-protocol/node";
import { initSync } from "../generated/protocol.js";
import { agent, grant, openTill, pay, person, till, usd } from "./support/fixtures.mjs";
import { root, temporaryFolder } from "./support/project.mjs";

const ID = 2n ** 63n - 1n;

function certificate() {
  const request =
    "req -x509 -newkey ed25519 -nodes -subj /CN=till -addext subjectAltName=IP:127.0.0.1 -keyout /dev/stdout";
  const pem = execFileSync("sh", ["-c", `openssl ${request} | cat`], {
    cwd: temporaryFolder(),
    stdio: "pipe",
  }).toString();
  return { cert: pem.slice(pem.indexOf("-----BEGIN CERT")), key: pem };
}

const tls = certificate();
const TRANSPORTS = {
  tcp: async (t) => (await openTill(t)).visit(),
  tls: async (t) => (await openTill(t, { tls })).visit({ ca: tls.cert }),
  http: async (t) => (await openTill(t, { transport: "http" })).visit(),
  "a fetch handler": () =>
    connect("https://till.example", { key: agent, grants: [grant()], fetch: till().service.fetch }),
  stdio() {
    const command = [process.execPath, join(root, "wasm/test/support/till.mjs"), "stdio", ":memory:"];
    return connect(`stdio:${command.map((word) => `'${word}'`).join(" ")}`, { key: agent, grants: [grant()] });
  },
};

for (const [name, open] of Object.entries(TRANSPORTS)) {
  test(`all six verbs over ${name}`, async (t) => {
    const client = await open(t);
    assert.match(client.brief.lens, /^# Till \(till\.example\)\n/);

    const rows = Array.from({ length: 100 }, (_, n) => ({ n, text: "é🎉\u2028" }));
    const first = await client.ask("till.echo", { value: rows }, { budget: 100 });
    const rest = await client.expand(first.handles[0], { budget: 10_000 });
    assert.deepEqual([...first.data, ...rest.data.items], rows);

    const events = [];
    const [proposal] = (await client.intent("till.pay", { cents: 5 })).proposals;
    assert.deepEqual(proposal.undo, { window: 60 });
    const done = await client.commit(proposal, { onEvent: ({ lens }) => events.push(lens) });
    assert.deepEqual([events, done.data], [["… paying (50%)"], { id: ID }]);
    assert.equal((await client.commit(proposal.id)).frame.replay, true);
    assert.deepEqual((await client.undo(done.receipt)).data, { refunded: ID });
    assert.equal((await client.intent("till.pay", { cents: 5 }, { auto: true })).frame.auto, true);
    await client.close();
  });
}

test("roots that fetch would not use are refused, and no reply over HTTP may be cached", async () => {
  await assert.rejects(connect("https://till.example", { ca: tls.cert, fetch: till().service.fetch }), /ca: is for/);
  const { headers } = await till().service.fetch(new Request("https://till.example/parley"));
  assert.equal(headers.get("cache-control"), "no-store");
});

test("slips with replies and refusals are named", async (t) => {
  const client = await (await openTill(t)).visit();
  const offer = await client.intent("till.pay", { cents: 1 });
  await assert.rejects(client.commit(offer), /one of a reply's `proposals`/);
  await assert.rejects(client.undo(offer), /takes a commit's reply/);
  assert.match((await client.undo(await client.commit(offer.proposals[0]))).lens, /^↶ undid/);
  assert.throws(() => new Refusal("sold_out", "no rooms"), /is one of .*conflict.*not sold_out/);
});

test("a certificate that is not trusted is refused", async (t) => {
  for (const transport of ["tcp", "http"]) {
    const { url, visit } = await openTill(t, { transport, tls });
    assert.match(url, /^(parleys|https):/);
    await assert.rejects(visit(), { name: "FaultError", code: "unavailable", message: /self.signed/ });
  }
});

test("connect says why a service cannot be reached", async (t) => {
  for (const transport of ["tcp", "http"]) {
    const { listener, visit } = await openTill(t, { transport });
    await listener.close();
    await assert.rejects(visit(), { code: "unavailable", message: /cannot reach .*ECONNREFUSED/ });
  }
  await assert.rejects(connect(`stdio:${join(temporaryFolder(), "absent")}`), { message: /cannot reach .*ENOENT/ });
  await assert.rejects(connect("till.example"), { code: "bad_request", message: /is not a parley:/ });
});

test("a client connects again after its service has restarted", async (t) => {
  const { service, listener, url, visit } = await openTill(t);
  const client = await visit();
  await listener.close();
  assert.equal((await client.ask("till.echo")).fault.code, "unavailable");
  const again = await listen(service, { port: Number(new URL(url).port) });
  t.after(again.close);
  assert.equal((await client.ask("till.echo", { value: 1 })).data, 1);
});

test("a fix works when it is applied", async (t) => {
  const client = await TRANSPORTS.tcp(t);
  const params = { cent: "5" };
  const reply = await client.intent("till.pay", params);
  assert.throws(() => reply.requireOk(), FaultError);
  assert.equal((await client.intent("till.pay", patched(params, reply.fault.fix[0].params))).kind, "PROPOSALS");
});

test("values cross exactly", async (t) => {
  const client = await TRANSPORTS.tcp(t);
  const value = JSON.parse('{"__proto__": {"a": 1}, "text": ":9007199254740993 \\"\\\\", "safe": 9007199254740991}');
  Object.assign(value, { ids: [-(2n ** 63n), 2n ** 53n + 1n], half: 0.1234567890123456 });
  assert.deepEqual((await client.ask("till.echo", { value })).data, value);
  await assert.rejects(client.ask("till.echo", { value: Number.NaN }), { code: "bad_request" });
});

test("a commit over the limit waits for approval, which lifts it once", async (t) => {
  const { visit, runs } = await openTill(t);
  const grants = [grant({ per: usd(10) })];
  const waiting = await pay(await visit({ grants }), { cents: 50 });
  assert.deepEqual([waiting.fault.code, waiting.approval.code.slice(0, 4), runs], ["consent_required", "pc1.", []]);

  const { consent } = waiting.fault;
  const client = await visit({ grants: [...grants, person.approve(consent)] });
  assert.equal((await client.commit({ id: consent.proposal, hash: consent.hash })).kind, "RECEIPT");
  assert.equal((await pay(client, { cents: 50 })).fault.code, "consent_required");
});

test("a Refusal is shown, and gives the reservation back", async (t) => {
  const { visit, errors } = await openTill(t);
  const client = await visit();
  const refused = await pay(client, { cents: 100, how: "refuse" });
  assert.equal(refused.lens, "✗ conflict: the till is shut\n  retry in: 1m");
  assert.equal((await pay(client, { cents: 100 })).kind, "RECEIPT");
  assert.deepEqual(errors, []);
});

for (const [how, logged] of Object.entries({ throw: /secret detail/, nan: /NaN is not/ })) {
  test(`a commit that fails (${how}) is logged, kept private, stays counted and never runs again`, async (t) => {
    const { visit, errors, runs } = await openTill(t);
    const client = await visit();
    const [proposal] = (await client.intent("till.pay", { cents: 100, how })).proposals;
    for (const reply of [await client.commit(proposal), await client.commit(proposal)]) {
      assert.equal(reply.fault.code, "unavailable");
      assert.doesNotMatch(JSON.stringify(reply), logged);
    }
    assert.deepEqual([runs.length, errors.length], [1, 1]);
    assert.match(errors[0].message, logged);
    assert.equal((await pay(client, { cents: 1 })).fault.code, "consent_required");
  });
}

test("a handler that takes too long is told, and its commit is in doubt", async (t) => {
  const { visit, started } = await openTill(t, {}, { timeout: 1 });
  assert.equal((await pay(await visit(), { cents: 1, how: "wait" })).fault.code, "unavailable");
  assert.equal((await started).aborted, true);
});

for (const transport of ["tcp", "http"]) {
  test(`closing a ${transport} listener lets a commit finish, whose events arrive as they happen`, async (t) => {
    const { visit, listener, gate } = await openTill(t, { transport });
    const [client, events] = [await visit(), []];
    let closed;
    const onEvent = ({ lens }) => {
      events.push(lens);
      closed ??= listener.close();
      gate.resolve();
    };
    assert.equal((await pay(client, { cents: 1, how: "wait" }, { onEvent })).kind, "RECEIPT");
    assert.deepEqual(events, ["… paying (50%)", "… nearly"]);
    await closed;
  });
}

test("a guarded client holds one budget across two services", async (t) => {
  const options = { grants: [grant({ spend: usd(100) })], guarded: true, store: join(temporaryFolder(), "agent.db") };
  const one = await (await openTill(t)).visit(options);
  const other = await (await openTill(t, {}, { id: "other.example" })).visit(options);
  assert.equal((await pay(one, { cents: 60 })).kind, "RECEIPT");
  assert.equal((await pay(other, { cents: 60 })).fault.code, "consent_required");
});

test("a bad declaration throws where it is written", async () => {
  const made = () => service({ id: "a.example", name: "A", store: ":memory:" }).ask("a.read", { run() {} });
  assert.throws(() => made().ask("a.b", { params: { n: "integer" }, run() {} }), /params\.n: "integer" is not/);
  assert.throws(() => made().ask("a.read", { run() {} }), /declared twice/);
  assert.throws(() => made().intent("a.b", { plan() {} }), /a\.b\.commit: expected a function/);
  assert.throws(() => service({ id: "a.example", name: "A", requiregrant: true }), /requiregrant/);
  await assert.rejects(listen(made(), { ssl: tls }), /ssl: is not one of/);
});

test("an adapter answers with JSON text", async () => {
  const answer = async (need) => `{"returned": [${JSON.stringify(JSON.parse(need).call.capability)}, ${ID}]}`;
  const { fetch } = service({ id: "a.example", name: "A", store: ":memory:" }).adapt(
    [{ name: "a.b", kind: "ask" }],
    answer,
  );
  assert.deepEqual((await (await connect("https://a.example", { fetch })).ask("a.b")).data, ["a.b", ID]);
});

test("memory is flat over many requests", async () => {
  const { service } = till();
  const frames = ["{", '{"parley":1,"id":"1","verb":"ASK","capability":"till.echo","params":{"value":[1,2]}}'];
  const after = async (count) => {
    for (let n = 0; n < count; n++) await service.handle(frames[n % 2]);
    globalThis.gc();
    return { wasm: initSync().memory.buffer.byteLength, heap: process.memoryUsage().heapUsed };
  };
  const [warm, later] = [await after(2000), await after(30_000)];
  assert.equal(later.wasm, warm.wasm);
  assert.ok(later.heap - warm.heap < 2 << 20, `the heap grew by ${later.heap - warm.heap} bytes`);
});
