import assert from "node:assert/strict";
import { test } from "node:test";
import { connect, Guard, link, memoryStore, Refusal, service, verify } from "parley-protocol";
import { agent, grant, person, usd } from "./support/fixtures.mjs";

const deed = (amount) => ({
  service: "bank.example",
  capability: "bank.pay",
  params: { to: "ana" },
  plan: { summary: "Pay Ana", effects: [{ op: "charge", target: "card" }], cost: { amount, currency: "USD" } },
});
const guarding = (...caveats) => new Guard({ key: agent, grants: [grant(...caveats)], store: ":memory:" });
const never = () => assert.fail("it must not run");
const throwing = (error) => () => Promise.reject(error);

test("what is allowed runs and returns its own value, and what is not never runs", async () => {
  const guard = guarding({ svc: ["bank.example"] }, { spend: usd(100) });
  const value = new Map();
  const { result, decision } = await guard.run(deed(60), () => value);
  assert.deepEqual([result === value, decision.charges[0].amount], [true, 60]);
  await assert.rejects(guard.run(deed(60), never), { name: "FaultError", code: "consent_required" });
  await assert.rejects(guard.run({ service: "other.example", capability: "read" }, never), { code: "forbidden" });
  assert.equal(
    (await guard.run({ service: "bank.example", capability: "read" }, ({ principal }) => principal)).result,
    person.publicKey,
  );
});

test("a Refusal and a release give the budget back, and any other exception does not", async () => {
  const guard = guarding({ spend: usd(100) });
  await assert.rejects(guard.run(deed(100), throwing(new Refusal("conflict", "declined"))), Refusal);
  const { hash } = await guard.run(deed(100), () => {});
  await guard.release("bank.example", hash);
  await assert.rejects(guard.release("bank.example", hash), { code: "not_found" });
  await assert.rejects(guard.run(deed(100), throwing(new RangeError("timed out"))), RangeError);
  await assert.rejects(guard.run(deed(1), never), { code: "consent_required" });
});

test("the same deed finds its approval, once", async () => {
  const options = { key: agent, grants: [grant({ per: usd(10) })], store: memoryStore() };
  const { decision, approval } = await new Guard(options).run(deed(50), never).catch((error) => error);
  assert.match(approval.code, /^pc1\./);
  const guard = new Guard({ ...options, grants: [...options.grants, person.approve(decision.approval)] });
  assert.equal((await guard.run(deed(50), () => {})).decision.reason, "approved");
  await assert.rejects(guard.run(deed(50), never), { code: "consent_required" });
});

test("another agent's action needs a trusted grant, and runs once", async () => {
  const action = { service: "bank.example", verb: "COMMIT", capability: "bank.pay", hash: "H", risk: "low" };
  const shown = { grants: [grant()], proof: agent.prove(action) };
  await assert.rejects(new Guard({ store: ":memory:" }).runFor(shown, action, never), { code: "unauthorized" });
  const guard = new Guard({ trust: [person.publicKey], store: ":memory:" });
  assert.equal((await guard.runFor(shown, action, (context) => context.agent)).result, agent.publicKey);
  await assert.rejects(guard.runFor(shown, action, never), { code: "conflict" });
});

test("a ticket is settled by another guard on the same store", async () => {
  const options = { key: agent, grants: [grant({ spend: usd(100) })], store: memoryStore() };
  const [ours, other] = [new Guard(options), new Guard(options)];
  const first = await ours.reserve(deed(100));
  await other.settle(first.ticket, "did_not_happen");
  const { ticket } = await ours.reserve(deed(100));
  await other.settle(ticket, "happened");
  await assert.rejects(other.settle(ticket, "did_not_happen"), { code: "conflict" });
  await assert.rejects(ours.reserve(deed(1)), { code: "consent_required" });
});

test("a result outlives a store that is down, and closing waits for its record", async (t) => {
  const [memory, warned] = [memoryStore(), t.mock.method(console, "error", () => {})];
  let isDown = false;
  const failing = (name) => (input) => (isDown ? Promise.reject(new Error("down")) : memory[name](input));
  const store = { read: failing("read"), apply: failing("apply") };
  const guard = new Guard({ key: agent, grants: [grant()], store });
  const pay = () => {
    isDown = true;
    return "paid";
  };
  assert.equal((await guard.run(deed(1), pay)).result, "paid");
  const closing = guard.close();
  isDown = false;
  await closing;
  assert.equal(warned.mock.callCount(), 1);
  assert.equal((await guard.run(deed(1), () => {})).decision.reason, "granted");
});

test("a store that is named but unset is an error, and never the home's", async () => {
  const url = "never opened";
  for (const store of [undefined, null, ""]) {
    for (const use of [
      () => new Guard({ key: agent, store }),
      () => service({ id: "s.example", name: "S", store }),
      () => connect(url, { key: agent, store }),
      () => link(url, { store }),
      () => verify({}, { url, store }),
    ]) {
      await assert.rejects(async () => use(), { code: "bad_request", message: /^store: is given but has no value/ });
    }
  }
});
