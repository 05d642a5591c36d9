// What every host runs. It imports nothing, so that a page and a worker can load it as it is.

/** Runs each job that `inputs` names, on the package `parley`. */
export async function runJobs(parley, inputs) {
  const results = {};
  for (const [name, input] of Object.entries(inputs)) results[name] = await jobs[name](parley, input);
  return results;
}

const jobs = {
  answers(parley, lines) {
    return lines.map((line) => {
      const [, op, json] = /^[ \t\r\f]*([^ \t\r\f]*)[ \t\r\f]?(.*?)\r?$/s.exec(line.replace(/^\ufeff/, ""));
      return parley.call(op, json);
    });
  },

  purchase({ SecretKey, authorize }) {
    const [person, agent, helper] = [SecretKey.generate(), SecretKey.generate(), SecretKey.generate()];
    const grant = person.issue({ holder: agent.publicKey, caveats: [{ per: { max: 4000, currency: "USD" } }] });
    const narrower = agent.delegate(grant, { holder: helper.publicKey, caveats: [{ verbs: ["ASK"] }] });
    const order = { service: "shop.example", verb: "COMMIT", capability: "shop.order", hash: "H", risk: "low" };
    const decide = (key, token, amount, statements) => {
      const action = { ...order, cost: { amount, currency: "USD" } };
      const proof = key.prove(action);
      return authorize({ trust: [person.publicKey], grants: [token], proof, action, usage: {}, statements });
    };
    const over = decide(agent, grant, 5200);
    const approved = decide(agent, grant, 5200, [person.approve(over.approval)]);
    return [decide(agent, grant, 1250), over, approved, decide(helper, narrower, 1)].map(
      ({ decision, reason }) => `${decision} ${reason}`,
    );
  },

  /** A service, a client and a Guard, with a fetch handler in place of the network. */
  async protocol({ connect, Guard, SecretKey, service }) {
    const [person, key] = [SecretKey.generate(), SecretKey.generate()];
    const agent = { key, grants: [person.issue({ holder: key.publicKey, caveats: [] })], store: ":memory:" };
    const plan = { summary: "Ring", effects: [{ op: "other", target: "bell" }] };
    const bell = service({ id: "bell.example", name: "Bell", trust: [person.publicKey], store: ":memory:" });
    bell.intent("bell.ring", { plan: () => plan, commit: ({ progress }) => progress("ding") ?? "rung" });

    const client = await connect("https://bell.example", { ...agent, fetch: bell.fetch });
    const heard = [];
    const [proposal] = (await client.intent("bell.ring")).proposals;
    const { data } = await client.commit(proposal, { onEvent: ({ lens }) => heard.push(lens) });
    const { result } = await new Guard(agent).run(
      { service: "bell.example", capability: "ring", plan },
      () => "guarded",
    );
    return [...heard, data, result];
  },

  /** Each bad input's outcome, and whether the next call still worked. */
  badInput({ call, canonical, lens, authorize }) {
    const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
    const cycle = {};
    cycle.self = cycle;
    const attempts = {
      deepest: () => call("canonical", nested(128)) === `{"ok":"${nested(128)}"}`,
      deepestObjects: () => lens(JSON.parse(`${'{"a":'.repeat(128)}1${"}".repeat(128)}`)).split("\n").length,
      tooDeep: () => call("canonical", nested(100_000)),
      tooDeepValue: () => canonical(JSON.parse(nested(129))),
      cycle: () => canonical(cycle),
      rawSurrogate: () => call("canonical", '"\ud83c"'),
      surrogateValue: () => canonical("\ud83c"),
      surrogateOp: () => call("\ud83c", "1"),
      rawNul: () => call("canonical", '"\0"'),
      nulValue: () => canonical("a\0b"),
      invalidUtf8: () => call("canonical", Uint8Array.of(0x22, 0xc3, 0x28, 0x22)),
      tooLong: () => call("canonical", " ".repeat(40 << 20)),
      nulls: () => call(null, null),
      objectAsText: () => call("canonical", {}),
      noRequest: () => authorize(null),
      nan: () => canonical({ cost: { amount: Number.NaN } }),
      infinity: () => lens([Number.POSITIVE_INFINITY]),
      unsafeInteger: () => lens({ id: 2 ** 53 }),
      undefinedItem: () => lens([1, undefined]),
      map: () => lens({ usage: new Map() }),
      bigInt: () => lens({ id: 2n ** 64n - 1n }),
      hugeBigInt: () => lens(2n ** 64n),
      unsafeBigInt: () => canonical(2n ** 53n),
      proto: () => canonical(JSON.parse('{"__proto__":{"polluted":1}}')) + {}.polluted,
    };
    const outcome = (attempt) => {
      try {
        return String(attempt());
      } catch (error) {
        return `${error.name}: ${error.message}`;
      }
    };
    return Object.fromEntries(
      Object.entries(attempts).map(([name, attempt]) => [name, [outcome(attempt), lens({ next: "works" })]]),
    );
  },
};
