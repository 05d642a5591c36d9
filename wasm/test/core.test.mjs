// The typed API over the core.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { inspect as show } from "node:util";
import { runInNewContext } from "node:vm";
import * as parley from "parley-protocol/core";
import { initSync } from "../generated/core.js";
import { root } from "./support/project.mjs";

const { authorize, call, canonical, Engine, SecretKey, lens, NotAllowedError } = parley;

const [person, agent] = [1, 2].map((byte) => SecretKey.fromSeed(new Uint8Array(32).fill(byte)));
const issue = (caveats) => person.issue({ holder: agent.publicKey, caveats });
const grant = issue([{ svc: ["shop.example"] }, { spend: { max: 4000, currency: "USD" } }]);
const search = { service: "shop.example", verb: "ASK", capability: "shop.search" };
const order = (amount) => ({ ...search, verb: "COMMIT", hash: "H", risk: "low", cost: { amount, currency: "USD" } });
const request = (action) => ({
  trust: [person.publicKey],
  grants: [grant],
  proof: agent.prove(action),
  action,
  usage: {},
});
const badRequest = (message) => ({ name: "ParleyError", code: "bad_request", message });

test("a decision has the core's report as its JSON, and cannot be changed", () => {
  const asked = { ...request(order(100)), now: parley.unixNow() };
  const decision = authorize(asked);
  assert.equal(`{"ok":${JSON.stringify(decision)}}`, call("authorize", JSON.stringify(asked)));
  assert.equal(decision.requireAllowed().charges[0].amount, 100);
  assert.throws(() => Object.assign(decision, { decision: "DENY" }), TypeError);
});

test("requireAllowed throws on both other verdicts", () => {
  const cases = { consent_required: order(5000), forbidden: { ...search, service: "other.example" } };
  for (const [code, action] of Object.entries(cases)) {
    const decision = authorize(request(action));
    assert.equal(decision.allowed, false);
    assert.throws(() => decision.requireAllowed(), NotAllowedError);
    assert.throws(() => decision.requireAllowed(), { code, decision, message: decision.message });
  }
});

test("a malformed request is an error that names the field, and not a denial", () => {
  assert.throws(() => authorize({ ...request(order(1)), usage: undefined }), badRequest(/^usage: is required/));
  assert.throws(() => authorize({ ...request(search), standings: [] }), badRequest(/standings/));
  assert.throws(() => agent.prove({ ...search, verb: "GET" }), badRequest(/^action\.verb/));
  assert.throws(() => person.approve(authorize(request(search)).approval), badRequest(/REQUIRE_APPROVAL/));
});

test("issue and delegate refuse caveats that are unknown, malformed or undefined", () => {
  const delegate = (caveats) => agent.delegate(grant, { holder: person.publicKey, caveats });
  for (const sign of [issue, delegate]) {
    assert.throws(() => sign([{ exp: 1 }, { expires: 1 }]), badRequest(/^caveats\[1]\.expires/));
    assert.throws(() => sign([{ res: {} }]), badRequest(/^caveats\[0]\.res/));
    assert.throws(() => sign([{ permit: [{ id: "a", svc: undefined }] }]), badRequest(/permit\[0]\.svc: undefined/));
    assert.throws(() => sign(undefined), badRequest(/^caveats/));
  }
  assert.throws(() => person.issue({ holder: agent.publicKey, caveats: [], exp: 1 }), badRequest(/exp/));
});

test("a key survives as its seed, and does not show it", () => {
  const key = SecretKey.generate();
  assert.equal(SecretKey.fromSeed(`${key.exposeSeed()}\n`).publicKey, key.publicKey);
  assert.notEqual(SecretKey.generate().publicKey, key.publicKey);
  for (const text of [show(key, { showHidden: true }), JSON.stringify(key), `${key}`]) {
    assert.ok(text.includes(key.publicKey) && !text.includes(key.exposeSeed()));
  }
  assert.throws(() => SecretKey.fromSeed(new Uint8Array(31)), badRequest(/32 bytes/));
});

test("tokens and statements can be read", () => {
  const { verified, holder, blocks } = parley.inspect(grant);
  assert.deepEqual([verified, holder, blocks[0].caveats[0]], [true, agent.publicKey, { svc: ["shop.example"] }]);
  const claim = { typ: "approver", body: { key: agent.publicKey } };
  const statement = parley.readStatement(person.sign(claim, { iat: 1, exp: 2 }));
  assert.deepEqual(statement, { ...claim, iss: person.publicKey, iat: 1, exp: 2 });
});

test("the text helpers reach their ops", () => {
  const event = { parley: 1, id: "1", re: "1", kind: "EVENT", message: "a\nb" };
  assert.equal(parley.lensReply(event), "… a\nb");
  assert.equal(parley.displayReply(event), "… a\\u{a}b");
  assert.equal(parley.printable("\u202e"), "\\u{202e}");
  assert.equal(parley.estimate("total: 1250 USD"), 5);
  assert.equal(parley.proposalHash({ hash: "ignored" }), "RBNvo1WzZ4oRRq0W9-hknpT7T8If536DEMBg9hyq_4o");
});

test("values are written as JSON.stringify writes them, wherever that is exact", () => {
  const value = { b: [1.5, -0, "é\n🎉", null, {}], 2: true, a: new Date(0), gone: undefined, "": [[]] };
  assert.equal(lens(value), JSON.parse(call("lens", JSON.stringify(value))).ok);
  assert.equal(canonical(runInNewContext("({ a: [1] })")), '{"a":[1]}');
  assert.equal(call("lens", runInNewContext("Uint8Array.of(0x31)")), '{"ok":"1"}');
  for (const inexact of [new Date(Number.NaN), new Set(), Promise.resolve(), new Array(1), () => {}, Symbol()]) {
    assert.throws(() => lens({ inexact }), badRequest(/^inexact.* is not JSON/));
  }
});

test("an engine with no cache decides alike", () => {
  const asked = { ...request(search), now: parley.unixNow() };
  assert.deepEqual(new Engine({ capacity: 0 }).authorize(asked), authorize(asked));
  for (const capacity of [-1, 0.5, 2 ** 32]) assert.throws(() => new Engine({ capacity }), badRequest(/^capacity/));
});

test("the type Reason lists the core's reasons", () => {
  const words = (file, start, pattern) => {
    const list = readFileSync(join(root, file), "utf8")
      .split(start)[1]
      .split(/[;}]\n/)[0];
    return Array.from(list.matchAll(pattern), ([, word]) => word);
  };
  const reasons = words("core/src/decision/reason.rs", "pub enum Reason", /= "(\w+)"/g);
  assert.ok(reasons.includes("approval_used"));
  assert.deepEqual(words("wasm/src/core/decision.ts", "export type Reason", /"(\w+)"/g), reasons);
});

test("memory is flat over 100,000 calls, good and bad", () => {
  const { proof: _, ...asked } = { ...request(order(100)), holder: agent.publicKey };
  const calls = [
    () => authorize(asked).requireAllowed(),
    (n) => authorize({ ...asked, grants: [`pg1.${n}`] }),
    (n) => call("authorize", `{"now": ${n}`),
    (n) => assert.throws(() => parley.inspect(`${n}`)),
    (n) => lens({ rows: [{ n }, { n }] }),
  ];
  const after = (count) => {
    for (let n = 0; n < count; n++) calls[n % calls.length](n);
    globalThis.gc();
    return { wasm: initSync().memory.buffer.byteLength, heap: process.memoryUsage().heapUsed };
  };
  const [warm, later] = [after(5000), after(100_000)];
  assert.equal(later.wasm, warm.wasm);
  assert.ok(later.heap - warm.heap < 1 << 20, `the heap grew by ${later.heap - warm.heap} bytes`);
});
