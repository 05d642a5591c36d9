// Servers and clients that misbehave.

import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { call, connectOlder } from "./support/clients.mjs";
import { Home, program } from "./support/home.mjs";

const FAULTS = ["hang", "garbage", "empty", "crash"];
const POLICY = `
read.capabilities = ["find.part", "noisy"]
purchase.or_deny.budget = "4 USD in total"
`;
const TOOLS = `[tools]
${["find-part", "find_part", "find.part", "noisy"].map((name) => `"${name}".class = "read"`).join("\n")}
${[...FAULTS, "buy", "slow"].map((name) => `${name} = { class = "purchase", price = "1 USD" }`).join("\n")}
`;

function setUp(t, ...flags) {
  const home = new Home(t, POLICY);
  const log = home.file("reached.txt", "");
  const server = [...program("servers/tests/gates/support/unruly.mjs"), log];
  const reached = () => readFileSync(log, "utf8").split("\n").slice(0, -1);
  return { home, server, reached, gate: home.gate(server, TOOLS, ...flags) };
}

function pipe({ command, args, env }, lines) {
  return spawnSync(command, args, { env, input: lines.join("\r\n"), encoding: "utf8" });
}

const request = (id, name) => JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name } });

test("every page is gated, a hidden page keeps its cursor, and similar names stay distinct", async (t) => {
  const { home, server, gate } = setUp(t);
  const client = await connectOlder(t, gate);
  assert.deepEqual(await client.listTools(), { tools: [], nextCursor: "second" });
  const { tools } = await client.listTools({ cursor: "second" });
  assert.equal(tools.map((tool) => tool.name).join(), "find.part,noisy");
  assert.equal(await call(client, "find.part"), "ran find.part \ud83d");
  for (const name of ["find-part", "find_part"]) assert.match(await call(client, name), /^error forbidden/);
  assert.equal(home.parley("gate", "draft", "--", ...server).match(/^\[tools\./gm).length, 4);
});

test("noise goes to stderr, and never to stdout", (t) => {
  const { status, stdout, stderr } = pipe(setUp(t).gate, [request(1, "noisy")]);
  assert.equal(JSON.parse(stdout).result.content[0].text, "ran noisy \ud83d");
  assert.match(stderr, /Unruly server 1\.0.*a log line/s);
  assert.equal(status, 0);
});

test("a client is told not to cache a read, so that the next one is judged too", (t) => {
  const gate = new Home(t, 'read = "allow"').gate(setUp(t).server);
  const reading = { jsonrpc: "2.0", id: 1, method: "resources/read", params: { uri: "parts://list" } };
  const { result } = JSON.parse(pipe(gate, [JSON.stringify(reading)]).stdout);
  assert.deepEqual(result, { contents: [], cacheScope: "public", ttlMs: 0 });
});

test("a subscription that the server cancels gives up its place", async (t) => {
  const { command, args, env } = setUp(t).gate;
  const gate = spawn(command, args, { env, stdio: ["pipe", "pipe", "ignore"] });
  t.after(() => gate.stdin.end());
  const lines = createInterface(gate.stdout)[Symbol.asyncIterator]();
  for (let id = 0; id < 1100; id++) {
    gate.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "subscriptions/listen", params: {} })}\n`);
    assert.deepEqual(JSON.parse((await lines.next()).value).params, { requestId: id });
  }
});

test("requests can come from a file", (t) => {
  const { home, gate } = setUp(t);
  const stdio = [openSync(home.file("requests.jsonl", request(1, "noisy"))), "pipe", "ignore"];
  assert.equal(JSON.parse(spawnSync(gate.command, gate.args, { env: gate.env, stdio }).stdout).id, 1);
});

test("a refusal is an error for a client that expects a task", (t) => {
  const asking = { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "find_part", task: {} } };
  assert.match(JSON.parse(pipe(setUp(t).gate, [JSON.stringify(asking)]).stdout).error.message, /^forbidden/);
});

test("nothing reaches the server unjudged", (t) => {
  const { gate, reached } = setUp(t);
  const { stdout } = pipe(gate, [
    request(undefined, "find_part"),
    request(null, "find_part"),
    `[${request(1, "find_part")}]`,
    '{"jsonrpc":"2.0","id":2,"method":"admin/reset"}',
    '{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"noisy","name":"find_part"}}',
    '{"jsonrpc":"2.0","id":4,"method":"tools/call","params":{"name":"noisy","Name":"find_part"}}',
    "not JSON",
    request(5, "noisy"),
  ]);
  const answers = stdout.trim().split("\n").map(JSON.parse);
  const outcomes = answers.map(({ id, error, result }) => `${id} ${error?.code ?? result.isError ?? "ran"}`);
  assert.deepEqual(outcomes, ["null -32600", "2 -32601", "3 -32700", "4 true", "null -32700", "5 ran"]);
  assert.deepEqual(reached(), ["noisy"]);
});

test("a server that hangs, prints garbage or crashes gives a clear error, and the call stays counted", async (t) => {
  const { home, gate } = setUp(t, "--timeout", "3s");
  const client = await connectOlder(t, gate);
  const texts = await Promise.all(["hang", "garbage", "empty"].map((name) => call(client, name)));
  texts.push(await call(client, "crash"));
  const causes = [/did not answer in 3 s/, /did not answer in 3 s/, /neither a result nor an error/, /status: 7/];
  for (const [place, text] of texts.entries()) {
    assert.match(text, causes[place]);
    assert.match(text, /^error unavailable: .*may or may not have run\. It stays counted\nnext: /);
  }
  for (const name of FAULTS) assert.match(home.parley("doubts"), new RegExp(name));
  assert.match(await call(await connectOlder(t, gate), "buy"), /^error forbidden/);
});

test("the same call asks while one is in doubt, and the person is told why", async (t) => {
  const { home, gate, reached } = setUp(t, "--timeout", "1s");
  const client = await connectOlder(t, gate);
  assert.match(await call(client, "hang", { invoice: "i-7" }), /^error unavailable/);
  assert.match(await call(client, "hang", { invoice: "i-7" }), /^error consent_required: .*may have happened/);
  assert.equal(reached().filter((name) => name === "hang").length, 1);
  for (const command of ["doubts", "approve", "audit"]) assert.match(home.parley(command), /invoice=i-7/);
});

for (const [how, stop] of Object.entries({
  "its input ends": (gate) => gate.stdin.end(),
  SIGTERM: (gate) => gate.kill(),
})) {
  test(`a call that is answered while the gate shuts down is recorded: ${how}`, async (t) => {
    const { home, reached, gate: options } = setUp(t);
    const gate = spawn(options.command, options.args, { env: options.env, stdio: ["pipe", "pipe", "ignore"] });
    gate.stdin.write(`${request(1, "slow")}\n`);
    while (!reached().includes("slow")) await sleep(10);
    stop(gate);
    const [answer] = await Promise.all([json(gate.stdout), once(gate, "exit")]);
    assert.deepEqual(answer.result, { content: [] });
    const events = JSON.parse(home.parley("audit", "--event", "done,in_doubt", "--json")).map(
      ({ entry }) => entry.event,
    );
    assert.deepEqual(events, ["done"]);
  });
}

test("reads are logged with their arguments, and credentials are not", (t) => {
  const { home, gate } = setUp(t);
  const params = { name: "noisy", arguments: { part: "p-1", api_key: "hunter2hunter2" } };
  pipe(gate, [JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params })]);
  assert.match(home.parley("audit", "--event", "read"), /noisy.*part=p-1/s);
  assert.doesNotMatch(home.parley("audit", "export"), /hunter2/);
});

test("a server that outlives its input gets SIGTERM before it is killed", (t) => {
  const home = new Home(t, POLICY);
  const log = home.file("stopped.txt", "");
  const script = `trap 'echo cleaned up > "$0"; exit' TERM; while :; do sleep 0.1; done`;
  pipe(home.gate(["sh", "-c", script, log]), []);
  assert.equal(readFileSync(log, "utf8"), "cleaned up\n");
});

test("a message that is too long or malformed fails its own call, and the session goes on", (t) => {
  const noisy = (id, args) =>
    JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "noisy", arguments: args } });
  const { stdout, status } = pipe(setUp(t).gate, [
    noisy(1, { pad: 33 << 20 }),
    noisy(2, { raw: '{"mean":NaN}' }),
    noisy(3, { text: "x".repeat(33 << 20) }),
    noisy(4, {}),
  ]);
  const answers = stdout.trim().split("\n").map(JSON.parse);
  const said = answers.sort((a, b) => a.id - b.id).map(({ result, error }) => error?.message ?? result.content[0].text);
  assert.equal(said.length, 4);
  for (const [place, cause] of [/is longer than/, /not valid JSON/, /is longer than/, /^ran noisy/].entries()) {
    assert.match(said[place], cause);
  }
  assert.equal(status, 0);
});

test("a tool that cannot be read is hidden, and the others are listed as they were written", (t) => {
  const listing = { jsonrpc: "2.0", id: 1, method: "tools/list", params: { cursor: "odd" } };
  const { stdout } = pipe(setUp(t).gate, [JSON.stringify(listing)]);
  assert.equal(
    JSON.parse(stdout)
      .result.tools.map((tool) => tool.name)
      .join(),
    "find.part",
  );
  assert.match(stdout, /"max":1e999/);
});

test("a number keeps its digits in a result, and is refused in a call that would round it", (t) => {
  const { gate, reached } = setUp(t);
  const noisy = (id, args) =>
    `{"jsonrpc":"2.0","id":${id},"method":"tools/call","params":{"name":"noisy","arguments":${args}}}`;
  const wei = '{"wei":123456789012345678901}';
  const { stdout } = pipe(gate, [noisy(1, wei), noisy(2, JSON.stringify({ raw: wei }))]);
  const [refused, answered] = stdout.split("\n");
  assert.match(JSON.parse(refused).result.content[0].text, /123456789012345678901 would lose digits/);
  assert.ok(answered.includes(wei), answered);
  assert.deepEqual(reached(), ["noisy"]);
});

test("a bad set-up stops the gate with its cause", (t) => {
  const { home, server } = setUp(t);
  const absent = pipe(home.gate([`${home.path}/absent`]), []);
  assert.match(absent.stderr, /cannot run .*absent/);
  const misspelled = pipe(home.gate(server, '[tools.a]\nclass = "raed"'), []);
  assert.match(misspelled.stderr, /tools\.toml: line 2: /);
  assert.deepEqual([absent.status, misspelled.status], [1, 2]);
});

test("an undescribed tool can be approved always only once its schema is known to take no amount", async (t) => {
  const { server } = setUp(t);
  const home = new Home(t, 'write = "allow"');
  const client = await connectOlder(t, home.gate(server, "[tools]"));
  const kindsOffered = async (args) => {
    const [id] = /a_\w+/.exec(await call(client, "noisy", args));
    const request = JSON.parse(home.parley("approve", "--json")).find((it) => it.id === id);
    return request.lasting?.map((offer) => offer.kind);
  };
  assert.equal(await kindsOffered({ text: "unlisted" }), undefined);
  await client.listTools({ cursor: "second" });
  assert.deepEqual(await kindsOffered({ text: "listed" }), ["write"]);
  assert.equal(await kindsOffered({ unitPrice: 5 }), undefined);
});
