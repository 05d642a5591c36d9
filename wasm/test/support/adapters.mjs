// What every adapter must do. A framework gives `tools(functions)`, `guarded` and `converse(tools, calls, who)`.
// That resolves to a turn: `heard`, what the model was told for each call's id, or else `asked`, the ids that wait;
// and `resume(answers)`, which goes on from the turn's serialised state.

import assert from "node:assert/strict";
import { test } from "node:test";
import { z } from "zod";
import { events, openDesk, spent, TOOLS } from "./desk.mjs";

export const refund = (id, usd) => ({ id, name: "refund", args: { usd } });

export async function openShop(t, framework, { guard = ({ ana }) => ana, options, clock, ...changes } = {}) {
  const [desk, ran] = [await openDesk(t, { clock }), []];
  const functions = {
    refund: {
      schema: z.object({ usd: z.number() }),
      run: ({ usd }) => ran.push(usd) && `refunded ${usd}`,
      ...changes.refund,
    },
    mail: { schema: z.object({ to: z.string() }), run: ({ to }) => ran.push(to) && "sent", ...changes.mail },
  };
  const tools = framework.guarded(framework.tools(functions), guard(desk), {
    service: "shop",
    tools: TOOLS,
    ...options,
  });
  return { ...desk, ran, tools, say: (calls, who) => framework.converse(tools, calls, who) };
}

/** For a framework that shows an adapter the arguments as the model sent them. */
export function knowsAReplayWhateverItsDefaults(name, framework) {
  test(`${name}: a default that changes makes no replay run again, and no call interrupt twice`, async (t) => {
    const schema = z.object({ usd: z.number(), why: z.string(), ref: z.string().default(() => crypto.randomUUID()) });
    const { say, ran, ana } = await openShop(t, framework, { refund: { schema } });
    await say([{ ...refund("a"), args: { usd: 40, why: "late" } }]);
    const { heard } = await say([{ ...refund("a"), args: { why: "late", usd: 40 } }]);
    assert.match(heard.a, /already begun.*\nnext: do not do it again/s);
    const turn = await say([{ ...refund("b"), args: { usd: 80, why: "late" } }]);
    assert.match((await turn.resume({ b: true })).heard.b, /consent_required/);
    assert.deepEqual([ran, await spent(ana)], [[40], 40]);
  });

  test(`${name}: what the schema drops need not be exact JSON, and still makes no replay run again`, async (t) => {
    const schema = z.object({ usd: z.number(), ref: z.string().default(() => crypto.randomUUID()) });
    const { say, ran } = await openShop(t, framework, { refund: { schema } });
    for (const [id, extra] of Object.entries({ a: 1e30, b: "\ud800" })) {
      const call = { ...refund(id), args: { usd: 10, extra } };
      assert.equal((await say([call])).heard[id], "refunded 10");
      assert.match((await say([call])).heard[id], /already begun/);
    }
    assert.deepEqual(ran, [10, 10]);
  });
}

export function behavesAsAnAdapter(name, framework) {
  const open = (t, changes) => openShop(t, framework, changes);

  test(`${name}: an allowed call runs, and a replayed response counts once and runs once`, async (t) => {
    const { say, ran, ana } = await open(t);
    for (const _ of [1, 2]) assert.deepEqual((await say([refund("a", 40)])).heard, { a: "refunded 40" });
    assert.deepEqual([ran, await spent(ana)], [[40], 40]);
    await say([refund("a", 30)]);
    await say([refund("b", 40)]);
    assert.deepEqual([ran, await spent(ana)], [[40, 30, 40], 110]);
  });

  test(`${name}: a denial reaches the model with what to do next, and is logged once`, async (t) => {
    const { say, ran, ana } = await open(t);
    const { heard } = await say([{ id: "a", name: "mail", args: { to: "eve@example.com" } }, refund("b", 1e300)]);
    assert.match(heard.a, /forbidden: .*eve@example.com.*\nnext: \w/s);
    assert.match(heard.b, /invalid_params: .*usd.*\nnext: correct the arguments/s);
    assert.deepEqual([ran, await events(ana, "denied")], [[], ["denied"]]);
  });

  test(`${name}: a yes is signed, and resuming twice runs once`, async (t) => {
    const { say, ran, ana } = await open(t);
    const turn = await say([refund("a", 80)]);
    assert.deepEqual([turn.asked, ran, await spent(ana), (await ana.requests()).length], [["a"], [], 0, 1]);
    for (const _ of [1, 2]) assert.deepEqual((await turn.resume({ a: true })).heard, { a: "refunded 80" });
    assert.deepEqual([ran, await spent(ana), await ana.requests()], [[80], 80, []]);
    assert.deepEqual(await events(ana, "approved", "allowed", "done"), ["approved", "allowed", "done"]);
  });

  test(`${name}: a no is a refusal, which a later yes does not undo`, async (t) => {
    const { say, ran, ana } = await open(t);
    const turn = await say([refund("a", 80)]);
    assert.match((await turn.resume({ a: false })).heard.a, /too much/);
    assert.deepEqual([await ana.requests(), await events(ana, "refused")], [[], ["refused"]]);
    await turn.resume({ a: true });
    assert.deepEqual([ran, await spent(ana)], [[], 0]);
  });

  test(`${name}: parallel calls each get their own answer`, async (t) => {
    const { say, ran, ana } = await open(t);
    let turn = await say([refund("a", 80), refund("b", 40), refund("c", 90)]);
    for (let round = 0; round < 2 && turn.asked; round++) turn = await turn.resume({ a: false, c: true });
    assert.equal(turn.heard.c, "refunded 90");
    assert.deepEqual([ran.sort(), await spent(ana), await ana.requests()], [[40, 90], 130, []]);
  });

  test(`${name}: of parallel calls that together pass a budget, one waits for the person`, async (t) => {
    const { say, ran, ana } = await open(t);
    await ana.grant({ write: "allow", purchase: { budget: "50 USD in total" } });
    const turn = await say([refund("a", 40), refund("b", 40)]);
    const [request, ...others] = await ana.requests();
    assert.deepEqual(others, []);
    if (framework.interruptsInside) {
      assert.equal(turn.asked.length, 1);
      assert.deepEqual((await turn.resume({ a: true, b: true })).heard, { a: "refunded 40", b: "refunded 40" });
    } else {
      assert.match(Object.values(turn.heard).sort()[0], /consent_required.*\nnext: ask the person/s);
      await ana.approve(request.id);
      assert.deepEqual((await say([refund("c", 40)])).heard, { c: "refunded 40" });
    }
    assert.deepEqual([ran, await spent(ana), await ana.requests()], [[40, 40], 80, []]);
  });

  test(`${name}: a bare guard signs nothing, and takes an answer that was given elsewhere`, async (t) => {
    const { say, ran, ana } = await open(t, { guard: ({ ana }) => ana.guard });
    const turn = await say([refund("a", 80)]);
    assert.match((await turn.resume({ a: true })).heard.a, /\nnext: /);
    assert.deepEqual(ran, []);
    await ana.approve((await ana.requests())[0].id);
    assert.deepEqual((await turn.resume({ a: true })).heard, { a: "refunded 80" });
  });

  test(`${name}: after midnight a yes still runs its call, and a no still stops it`, async (t) => {
    for (const guard of [({ ana }) => ana, ({ ana }) => ana.guard]) {
      for (const [page, yes] of [
        [true, true],
        [true, false],
        [false, false],
      ]) {
        let now = 1_800_057_000;
        const { say, ran, ana } = await open(t, { guard, clock: () => now });
        await ana.grant({ write: "allow", purchase: { budget: "50 USD a day" } });
        await say([refund("a", 40)]);
        const turn = await say([refund("b", 30)]);
        if (page) await ana.approve((await ana.requests())[0].id);
        now += 1200;
        await turn.resume({ b: yes });
        assert.deepEqual(ran, yes ? [40, 30] : [40]);
      }
    }
  });

  test(`${name}: the model reads the reason of a refusal that was given elsewhere`, async (t) => {
    const { say, ran, ana } = await open(t, { guard: ({ ana }) => ana.guard });
    const turn = await say([refund("a", 80)]);
    await ana.refuse((await ana.requests())[0].id, { reason: "offer a voucher" });
    assert.match((await turn.resume({ a: true })).heard.a, /offer a voucher/);
    assert.deepEqual(ran, []);
  });

  test(`${name}: a call that waited through a renewal runs, or else asks again`, async (t) => {
    const { say, ran, ana } = await open(t);
    const turn = await say([refund("a", 80)]);
    await ana.renew();
    const { heard } = await turn.resume({ a: true });
    assert.match(heard.a, /^refunded 80$|consent_required/);
    assert.equal(ran.length + (await ana.requests()).length, 1);
  });

  test(`${name}: a pause binds a call that was approved`, async (t) => {
    const { say, ran, ana } = await open(t);
    const turn = await say([refund("a", 80)]);
    await ana.pause();
    assert.match((await turn.resume({ a: true })).heard.a, /paused/);
    assert.deepEqual(ran, []);
  });

  test(`${name}: the user and the labels come from the context`, async (t) => {
    const { say, ana, bo } = await open(t, {
      guard:
        ({ admin }) =>
        async (context) =>
          admin.user(framework.who(context)),
      options: {
        labels: (context) => ({ by: framework.who(context) }),
        tools: { refund: { ...TOOLS.refund, summary: ({ usd }) => `Give back ${usd}` } },
      },
    });
    await Promise.all([say([refund("a", 40)], "ana"), say([refund("a", 10)], "bo")]);
    await (await say([refund("b", 80)], "bo")).resume({ b: true });
    assert.deepEqual([await spent(ana), await spent(bo)], [40, 90]);
    const [{ labels, summary }] = (await ana.log({ events: ["allowed"] })).entries;
    assert.deepEqual([labels, summary], [{ by: "ana" }, "Give back 40"]);
  });

  test(`${name}: what is judged is what the function gets`, async (t) => {
    const schema = z.object({ usd: z.number().overwrite((usd) => usd * 2) });
    const { say, ran, ana } = await open(t, { refund: { schema } });
    await say([refund("a", 10)]);
    assert.deepEqual([ran, await spent(ana)], [[20], 20]);
    await (await say([refund("b", 40)])).resume({ b: true });
    assert.deepEqual([ran, await spent(ana)], [[20, 80], 100]);
    await say([refund("c", "ten")]);
    assert.deepEqual([ran, await spent(ana)], [[20, 80], 100]);
  });

  test(`${name}: a tool that throws stays counted, and is in doubt`, async (t) => {
    const { say, ana } = await open(t, { refund: { run: () => Promise.reject(new Error("timed out")) } });
    await say([refund("a", 40)]);
    assert.deepEqual([await spent(ana), (await ana.doubts()).length], [40, 1]);
  });

  test(`${name}: an undescribed tool asks, and a bad description is refused`, async (t) => {
    const { say } = await open(t, { options: { tools: '[tools]\nmail = { class = "send", contacts = ["to"] }' } });
    assert.deepEqual((await say([refund("a", 1)])).asked, ["a"]);
    for (const [tools, message] of [
      [{ refnud: {} }, /^tools.refnud: the tools are refund, mail$/],
      [{ mail: { class: "send", contacts: "recipient" } }, /^tools.mail: .*recipient/],
      [{ mail: { class: "post" } }, /^tools.mail: .*post/],
    ]) {
      await assert.rejects(open(t, { options: { tools } }), { code: "bad_request", message });
    }
  });
}
