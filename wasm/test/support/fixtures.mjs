// A person, an agent and a till at which the agent spends. No test reads or writes the real home.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { connect, listen, Refusal, SecretKey, service } from "parley-protocol/node";
import { root, temporaryFolder } from "./project.mjs";

process.env.PARLEY_HOME = temporaryFolder();
delete process.env.PARLEY_TRUST;
delete process.env.PARLEY_AGENT;

export const [person, agent] = [1, 2].map((byte) => SecretKey.fromSeed(new Uint8Array(32).fill(byte)));
export const usd = (max) => ({ max, currency: "USD" });
export const grant = (...caveats) => person.issue({ holder: agent.publicKey, caveats });

/** `runs` lists the commits that ran. `how` makes one misbehave, and `"wait"` holds it until `gate` is resolved. */
export function till(options = {}) {
  const [runs, errors, gate] = [[], [], deferred()];
  const started = deferred();
  const onError = (error) => errors.push(error);
  const machine = service({
    id: "till.example",
    name: "Till",
    trust: [person.publicKey],
    store: ":memory:",
    onError,
    ...options,
  })
    .ask("till.echo", { params: { "value?": "any" }, run: ({ params }) => params.value })
    .ask("till.wait", { run: () => runs.push("wait") && gate.promise })
    .ask("till.large", { run: () => runs.push("large") && "x".repeat(500_000) })
    .intent("till.pay", {
      params: { cents: "int", "how?": "throw|refuse|wait|nan" },
      plan: ({ params }) => ({
        summary: "Pay",
        effects: [{ op: "charge", target: "card" }],
        cost: { amount: params.cents, currency: "USD" },
        undoWindow: 60,
        payload: { id: 2n ** 63n - 1n },
      }),
      async commit({ params, payload, proposal, progress, signal }) {
        runs.push(proposal);
        started.resolve(signal);
        progress("paying", { progress: 0.5 });
        if (params.how === "throw") throw new Error("secret detail");
        if (params.how === "refuse") throw new Refusal("conflict", "the till is shut", { retry: 60 });
        if (params.how === "wait") await gate.promise;
        if (params.how === "wait") progress("nearly", { progress: 0 / 0, data: new Map() });
        return params.how === "nan" ? Number.NaN : payload;
      },
      undo: ({ result }) => ({ refunded: result.id }),
    });
  return { service: machine, runs, errors, gate, started: started.promise };
}

/** A till that listens until the test ends, and a way to connect to it. */
export async function openTill(t, listening = {}, options = {}) {
  const made = till(options);
  const listener = await listen(made.service, { port: 0, ...listening });
  t.after(async () => {
    made.gate.resolve();
    await listener.close();
    await made.service.close();
  });
  const visit = (more) => connect(listener.url, { key: agent, grants: [grant({ spend: usd(100) })], ...more });
  return { ...made, listener, url: listener.url, visit };
}

export async function pay(client, params, options) {
  return client.commit((await client.intent("till.pay", params)).requireOk().proposals[0], options);
}

/** Starts a server that runs until the test ends, and reads the first line that it prints. */
export async function start(t, args, env) {
  const stdio = ["ignore", "pipe", "inherit"];
  const child = spawn(process.execPath, args, { cwd: root, env: { ...process.env, ...env }, stdio });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL") && exited;
  t.after(kill);
  for await (const url of createInterface({ input: child.stdout })) return { url, kill };
  throw new Error(`${args.join(" ")} printed nothing`);
}

export async function until(condition) {
  const deadline = performance.now() + 30_000;
  while (!(await condition())) {
    if (performance.now() > deadline) throw new Error(`never true: ${condition}`);
    await new Promise(setImmediate);
  }
}

function deferred() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
