import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { test } from "node:test";
import { gated, Refusal } from "parley-protocol";
import { events, openDesk, spent, TOOLS } from "./support/desk.mjs";

const REFUND = { service: "shop", capability: "refund", ...TOOLS.refund };

async function all(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

test("a bad declaration is refused when the function is wrapped", async (t) => {
  const { ana } = await openDesk(t);
  const wrap = (changes) => () => gated(ana, { ...REFUND, ...changes }, () => {});
  assert.throws(wrap({ class: "buy" }), /buy/);
  assert.throws(wrap({ prise: "1 USD" }), /prise/);
  assert.throws(wrap({ price: "$1" }), /price/);
  assert.throws(wrap({ capability: undefined }), /capability: is required/);
  assert.throws(() => gated(undefined, REFUND, () => {}), /needs a Guard or a User/);
  assert.throws(() => gated(ana, REFUND), /the function to run/);
});

test("dates and decimals are judged as their JSON, and reach the function as they were", async (t) => {
  const { ana } = await openDesk(t);
  const decimal = (text) =>
    new (class Decimal {
      toJSON = () => text;
    })();
  const refund = gated(ana, REFUND, (args) => args);
  const args = { usd: decimal("19.99"), on: new Date(0) };
  assert.equal(await refund(args), args);
  await assert.rejects(refund({ ...args, usd: decimal("80") }), { code: "consent_required" });
  assert.deepEqual((await ana.requests())[0].params, { usd: "80", on: "1970-01-01T00:00:00.000Z" });
  await assert.rejects(refund({ ...args, on: new Date("never") }), /arguments.on/);
  assert.equal(await spent(ana), 19.99);
});

test("the guard, the summary, the labels and the key can follow from each call, and check runs nothing", async (t) => {
  const { admin, ana, bo } = await openDesk(t);
  let runs = 0;
  const tool = {
    ...REFUND,
    summary: ({ usd }) => `Give back ${usd}`,
    labels: (_, who) => ({ who }),
    idempotencyKey: ({ order }) => order,
  };
  const refund = gated(
    async (_, who) => admin.user(who),
    tool,
    () => ++runs,
  );
  const args = { usd: 10, order: "A1" };
  assert.deepEqual([await refund(args, "ana"), await refund(args, "ana"), await refund(args, "bo")], [1, 1, 2]);
  assert.equal((await refund.check({ ...args, usd: 80 }, "ana")).decision, "REQUIRE_APPROVAL");
  assert.deepEqual([await spent(ana), await spent(bo), await ana.requests()], [10, 10, []]);
  const [{ summary, labels }] = (await bo.log({ events: ["allowed"] })).entries;
  assert.deepEqual([summary, labels], ["Give back 10", { who: "bo" }]);
  await assert.rejects(
    gated(
      () => undefined,
      REFUND,
      () => ++runs,
    )(args),
    /needs a Guard or a User/,
  );
});

function* counting({ usd, failure }) {
  yield 1;
  if (failure === "refusal") throw new Refusal("conflict", "closed");
  if (failure) throw new RangeError(failure);
  return (yield 2) ?? usd;
}

for (const [kind, run] of Object.entries({
  sync: counting,
  async *async(args) {
    return yield* counting(args);
  },
})) {
  test(`a ${kind} generator is counted when it is first read, and recorded when it ends`, async (t) => {
    const { ana } = await openDesk(t);
    const refund = gated(ana, REFUND, run);
    const stream = refund({ usd: 10 });
    assert.equal(await spent(ana), 0);
    assert.deepEqual([(await stream.next()).value, await spent(ana), await events(ana, "done")], [1, 10, []]);
    await stream.next();
    assert.deepEqual(
      [await stream.next("sent in"), await events(ana, "done")],
      [{ done: true, value: "sent in" }, ["done"]],
    );

    for await (const _ of refund({ usd: 10 })) break;
    await assert.rejects(all(refund({ usd: 80 })), { code: "consent_required" });
    await assert.rejects(all(refund({ usd: 10, failure: "refusal" })), Refusal);
    assert.deepEqual([await spent(ana), await ana.doubts()], [20, []]);
    await assert.rejects(all(refund({ usd: 10, failure: "lost" })), RangeError);
    assert.deepEqual([await spent(ana), (await ana.doubts()).length], [30, 1]);
  });

  test(`a ${kind} generator with a key gives the same items again, unless it was left early`, async (t) => {
    const { ana } = await openDesk(t);
    const refund = gated(ana, { ...REFUND, idempotencyKey: ({ order }) => order }, run);
    for (const _ of [1, 2]) assert.deepEqual(await all(refund({ usd: 10, order: "a" })), [1, 2]);
    for await (const _ of refund({ usd: 10, order: "b" })) break;
    await assert.rejects(all(refund({ usd: 10, order: "b" })), { code: "conflict" });
    assert.equal(await spent(ana), 20);
  });
}

test("a generator's guard is chosen where it is called, not where it is read", async (t) => {
  const [{ ana, bo }, current] = [await openDesk(t), new AsyncLocalStorage()];
  const stream = current.run(
    ana,
    gated(() => current.getStore(), REFUND, counting),
    { usd: 10 },
  );
  await current.run(bo, all, stream);
  assert.deepEqual([await spent(ana), await spent(bo)], [10, 0]);
});
