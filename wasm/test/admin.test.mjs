import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { Admin, Guard, memoryStore, unixNow } from "parley-protocol";
import { enrol, events, key, openDesk, spent } from "./support/desk.mjs";
import { agent, grant, person } from "./support/fixtures.mjs";
import { newDatabase } from "./support/postgres.mjs";
import { root, temporaryFolder } from "./support/project.mjs";

const pay = (usd, more) => ({
  service: "shop",
  capability: "refund",
  params: { usd, order_id: "A1" },
  plan: {
    summary: "Refund",
    effects: [{ op: "charge", target: "card" }],
    cost: { amount: usd * 100, currency: "USD" },
  },
  ...more,
});
const done = () => "done";
const never = () => assert.fail("it must not run");
const file = (user, usd) => user.guard.run(pay(usd), never).catch(({ approval }) => approval.id);

test("a user approves, refuses and always allows their own requests, and nobody else's", async (t) => {
  const { ana, bo } = await openDesk(t);
  const id = await file(ana, 80);
  const [{ params, needsCost, cost, agent }] = await ana.requests();
  assert.deepEqual([params, needsCost, cost.amount, agent], [pay(80).params, false, 8000, ana.agentKey.publicKey]);
  assert.deepEqual(await bo.requests(), []);
  await assert.rejects(bo.approve(id), { name: "FaultError", code: "not_found" });
  await ana.approve(id);
  await ana.guard.run(pay(80), done);
  assert.ok((await ana.log({ events: ["allowed"] })).entries[0].approvedBy);

  await ana.refuse(await file(ana, 90), { reason: "too much" });
  await assert.rejects(ana.guard.run(pay(90), never), { code: "forbidden", message: /too much/ });

  const lasting = await ana.always(await file(ana, 70), { seconds: 600 });
  assert.deepEqual(await ana.lasting(), [lasting]);
  for (const _ of [1, 2]) await ana.guard.run(pay(70), done);
  await ana.forget(lasting.id);
  assert.ok(await file(ana, 70));
  assert.deepEqual([await spent(ana), await spent(bo)], [220, 0]);
  assert.deepEqual(readdirSync(process.env.PARLEY_HOME), []);
});

test("a grant is amended, paused, renewed and revoked, by the clock that was given", async (t) => {
  let now = unixNow() - 400 * 86_400;
  const { admin, ana } = await openDesk(t, { clock: () => now });
  const state = async () => (await ana.status()).state;
  await ana.amend({ per: "10 USD" });
  assert.ok(await file(ana, 20));
  await ana.pause();
  assert.equal(await state(), "PAUSED");
  await assert.rejects(ana.guard.run(pay(1), never), /paused/);
  await ana.resume();
  await ana.renew({ seconds: 60 * 86_400 });
  assert.equal((await ana.status()).expires, now + 60 * 86_400);
  await ana.guard.run(pay(1), done);
  await ana.revoke();
  await assert.rejects(ana.guard.run(pay(1), never), { name: "FaultError" });
  await enrol(ana);
  assert.deepEqual([await state(), await spent(ana)], ["ACTIVE", 1]);
  assert.equal((await admin.user("ana", { agent: "billing" }).status()).state, "CREATED");
  now += 31 * 86_400;
  assert.equal(await state(), "EXPIRED");
  now = Date.now();
  await assert.rejects(ana.status(), /clock: expected unix seconds/);
});

test("bad input is refused, and drops no limit", async (t) => {
  const { admin, ana } = await openDesk(t);
  for (const id of ["", " ", undefined, 7]) assert.throws(() => admin.user(id), /user/);
  assert.throws(() => new Admin({ key }), /store: is required/);
  assert.throws(() => new Admin({ key: key.exposeSeed(), store: ":memory:" }), /key: expected a SecretKey/);
  await assert.rejects(ana.grant({ purchase: { per_action: undefined } }), /per_action: undefined/);
  await assert.rejects(ana.grant({ purchase: { per_actoin: "1 USD" } }), /per_actoin/);
  await assert.rejects(enrol(ana, "*@example.com"), /wildcard/);
  assert.doesNotMatch(JSON.stringify([admin, ana]), new RegExp(key.exposeSeed()));
});

test("a doubt is listed and settled, and the log comes in pages", async (t) => {
  const { ana } = await openDesk(t);
  await assert.rejects(
    ana.guard.run(pay(40, { labels: { ticket_id: "7" } }), () => Promise.reject(new RangeError())),
    RangeError,
  );
  const [{ id, allowed }] = await ana.doubts();
  await ana.settle(id, { happened: false });
  assert.deepEqual([allowed.cost.amount, await spent(ana), await ana.doubts()], [4000, 0, []]);
  assert.deepEqual((await ana.log({ events: ["allowed"] })).entries[0].labels, { ticket_id: "7" });
  const first = await ana.log({ limit: 1 });
  assert.equal((await ana.log({ limit: 1, before: first.next })).entries[0].n, first.entries[0].n - 1);
});

test("a key runs once and gives the first result, if that can be kept", async (t) => {
  const { ana } = await openDesk(t);
  const run = (idempotencyKey, work, usd = 10) => ana.guard.run(pay(usd, { idempotencyKey }), work);
  const value = { id: 2n ** 63n - 1n, text: "\\ud800" };
  const both = await Promise.all([run("k", () => value), run("k", () => value)]);
  assert.deepEqual(both.map(({ replayed }) => replayed).sort(), [true, undefined]);
  assert.deepEqual((await run("k", never)).result, value);
  await assert.rejects(run("k", never, 11), { code: "conflict" });
  for (const [index, result] of [new Map(), "😀".slice(1), "x".repeat(2 ** 20 + 1)].entries()) {
    assert.equal((await run(`${index}`, () => result)).result, result);
    await assert.rejects(run(`${index}`, never), { code: "conflict", message: /already run/ });
  }
  assert.deepEqual([await spent(ana), await ana.doubts()], [40, []]);
});

test("a dry run changes nothing", async (t) => {
  const { ana } = await openDesk(t);
  const before = await events(ana);
  const verdicts = await Promise.all([10, 80, 600].map(async (usd) => (await ana.guard.check(pay(usd))).decision));
  assert.deepEqual(verdicts, ["ALLOW", "REQUIRE_APPROVAL", "DENY"]);
  assert.deepEqual([await events(ana), await ana.requests(), await spent(ana)], [before, [], 0]);
});

test("a worker needs only the agent's key, and closing an Admin waits for its guards", async (t) => {
  const store = memoryStore();
  const { admin, ana } = await openDesk(t, { store });
  await new Guard({ key: ana.agentKey, store }).run(pay(10), done);
  let closing;
  const running = ana.guard.run(pay(10), async () => {
    closing = admin.close().then(() => events(ana, "done"));
    await new Promise((wake) => setTimeout(wake, 20));
  });
  await running;
  assert.deepEqual(await closing, ["done", "done"]);
});

test("a guard with a key of its own takes nothing from the home", async (t) => {
  const home = process.env.PARLEY_HOME;
  process.env.PARLEY_HOME = temporaryFolder();
  t.after(() => Object.assign(process.env, { PARLEY_HOME: home }));
  writeFileSync(join(process.env.PARLEY_HOME, "principal.pub"), person.publicKey);
  assert.throws(() => new Guard({ key: agent, grants: [grant()] }), /store: a guard with its own key/);
  const action = { service: "s", verb: "ASK", capability: "c" };
  const shown = { grants: [grant()], proof: agent.prove(action) };
  await new Guard({ store: ":memory:" }).runFor(shown, action, done);
  await assert.rejects(new Guard({ key: agent, store: ":memory:" }).runFor(shown, action, never), {
    code: "unauthorized",
  });
});

test("a store that cannot be opened tells its owner why, and an agent only that it is down", async (t) => {
  t.mock.method(console, "error", () => {});
  const blocked = join(temporaryFolder(), "file");
  writeFileSync(blocked, "");
  const user = new Admin({ key, store: join(blocked, "parley.db") }).user("ana");
  for (const attempt of [() => user.status(), () => user.guard.run(pay(1), never)]) {
    const error = await attempt().catch((error) => error);
    assert.match(
      error.message,
      /^cannot open the store .*parley.db: EEXIST.*; name a file that this process can write/,
    );
    assert.deepEqual([error.code, error.fault.message.includes(blocked)], ["unavailable", false]);
  }
});

test("on PostgreSQL, two processes keep each user's budget exact, and run each key once", async (t) => {
  const store = await newDatabase();
  const admin = new Admin({ key, store });
  t.after(() => admin.close());
  const users = Array.from({ length: 12 }, (_, n) => admin.user(`user ${n}`));
  await Promise.all(users.map((user) => user.grant({ write: "allow", purchase: { budget: "50 USD in total" } })));

  const script = `
    import { Admin, gated } from "parley-protocol";
    import { key, TOOLS } from "./wasm/test/support/desk.mjs";
    const [admin, ran] = [new Admin({ key, store: ${JSON.stringify(store)} }), []];
    const tool = { service: "shop", capability: "refund", ...TOOLS.refund, idempotencyKey: ({ order }) => order };
    const refund = gated(({ who }) => admin.user(who), tool, (args) => ran.push(args));
    const calls = Array.from({ length: 12 * 6 }, (_, n) => ({ who: "user " + (n % 12), order: "o" + n, usd: 10 }));
    await Promise.all(calls.map((args) => refund(args).catch((error) => { if (!error.approval) throw error; })));
    await admin.close();
    console.log(JSON.stringify(ran));`;
  const worker = () => promisify(execFile)(process.execPath, ["--input-type=module", "--eval", script], { cwd: root });
  const ran = (await Promise.all([worker(), worker()])).flatMap(({ stdout }) => JSON.parse(stdout));
  assert.deepEqual([ran.length, new Set(ran.map(({ order }) => order)).size], [60, 60]);
  for (const [n, user] of users.entries()) {
    const requests = await user.requests();
    assert.deepEqual([await spent(user), requests.map(({ params }) => params.who)], [50, [`user ${n}`]]);
    await assert.rejects(users[(n + 1) % 12].approve(requests[0].id), { code: "not_found" });
  }
});
