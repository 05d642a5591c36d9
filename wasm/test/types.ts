// Mistakes that the types must catch. tsc fails on a @ts-expect-error that has no error under it.

import { type Deed, type Done, type Guard, gated, service, type User } from "parley-protocol";
import { type Action, authorize, SecretKey } from "parley-protocol/core";

const key = SecretKey.generate();
const action: Action = { service: "s", verb: "ASK", capability: "c" };
const base = { trust: [], grants: [], action };

// @ts-expect-error a request needs a proof or a holder
authorize(base);
// @ts-expect-error but not both
authorize({ ...base, holder: key.publicKey, proof: key.prove(action) });
// @ts-expect-error a COMMIT needs a hash and a risk
key.prove({ ...action, verb: "COMMIT" });
// @ts-expect-error no such caveat
key.issue({ holder: key.publicKey, caveats: [{ expires: 1 }] });
// @ts-expect-error only a limit can be made soft
key.issue({ holder: key.publicKey, caveats: [{ or_ask: { svc: [] } }] });
// @ts-expect-error no such verdict
export const isAllowed = authorize({ ...base, holder: key.publicKey }).decision === "allow";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

service({ id: "a.example", name: "A" })
  .ask("a.read", {
    params: { n: "int — how many", "size?": "s | m|l", tags: "string[]", rows: [{ "on?": "bool" }], x: "any" },
    // @ts-expect-error not a parameter
    resources: ["path"],
    run({ params }) {
      type Expected = { n: number; size?: "s" | "m" | "l"; tags: string[]; rows: { on?: boolean }[]; x: unknown };
      return true satisfies Same<typeof params, Expected>;
    },
  })
  .intent("a.write", {
    plan: async ({ goal }) => (goal ? [{ summary: goal, effects: [], payload: { at: new Date() } }] : []),
    commit({ payload, params }) {
      // @ts-expect-error none was declared
      params.n;
      return { ok: true satisfies Same<typeof payload, { at: string }> };
    },
    undo: ({ result }) => result.ok,
  });

export async function guarding(guard: Guard, users: Map<string, User>, deed: Deed) {
  const done: Done<number> = await guard.run(deed, () => 1);
  done.decision.reason;
  const keyed = await guard.run({ ...deed, idempotencyKey: "k" }, () => 1);
  // @ts-expect-error a replay has no decision
  keyed.decision.reason;
  if (!keyed.replayed) keyed.decision.reason;

  const tool = { service: "s", capability: "c" };
  const pay = gated(
    (_, who) => users.get(who) ?? guard,
    { ...tool, summary: ({ cents }) => cents.toFixed() },
    async ({ cents }: { cents: number }, _who: string) => cents,
  );
  true satisfies Same<ReturnType<typeof pay>, Promise<number>>;
  // @ts-expect-error a dry run takes the same arguments
  pay.check({ cents: "1" }, "ana");
  await gated(
    () => guard,
    tool,
    (_: object, who: string) => who,
  )({}, "ana");
  const count = gated(guard, tool, function* () {
    yield 1;
  });
  for await (const n of count({})) n.toFixed();
  const parse = gated(guard, tool, () => JSON.parse("1"));
  parse({}).then(done.result.toFixed);
}
