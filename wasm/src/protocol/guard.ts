import { Decision } from "../core/decision.js";
import { stringify } from "../core/json.js";
import type { SecretKey } from "../core/key.js";
import { printable } from "../core/ops.js";
import type { Action, Proof, PublicKey } from "../core/types.js";
import { insides } from "../gates/inside.js";
import { outcome } from "./activity.js";
import { type Fault, FaultError, type Pending } from "./fault.js";
import { Machine } from "./machine.js";
import { inSnakeCase, type Plan } from "./plan.js";
import { platform } from "./runtime.js";
import { LazyStore, type StoreOption } from "./store.js";

export interface GuardOptions {
  /** The key of the agent whose deeds it guards. In Node, the home's unless given. */
  key?: SecretKey;
  /** In Node, the name of the home's agent, if not `PARLEY_AGENT` or the first. A `key` replaces it. */
  agent?: string;
  /** That agent's grants and statements. If there is no grant among them, it uses the wallet in its store. */
  grants?: readonly string[];
  /** For `runFor`: the principals whose grants count. In Node: else those of `PARLEY_TRUST`, else the home's. */
  trust?: readonly PublicKey[];
  /** In Node, the home's SQLite file unless given. */
  store?: StoreOption;
  /** The ledger to count in, if not the agent's own. */
  ledger?: string;
  /** How many seconds an action may take, if not an hour. One that takes longer is in doubt. */
  timeout?: number;
}

/** Something that the guard's own agent is about to do. */
export interface Deed {
  /** What grants call the place where it is done. */
  service: string;
  capability: string;
  /** Its exact arguments. An approval covers these and no others. */
  params?: object;
  /** What it does. Without a plan it is a read. */
  plan?: Plan;
  /** The things that a read reads. */
  resources?: readonly string[];
  /** How many seconds to wait for the person, if it needs approval. */
  wait?: number;
}

/** What another agent shows. `holder` stands in for the proof, if you have authenticated the agent yourself. */
export type Credentials = { grants: readonly string[]; statements?: readonly string[] } & (
  | { proof: Proof; holder?: never }
  | { holder: PublicKey; proof?: never }
);

/** An action that was allowed, and returned. */
export interface Done<T> {
  result: T;
  decision: Decision;
  /** What `release` takes. A read has none. */
  hash: string | null;
}

/** The function that is guarded. Its signal aborts when its time is up. */
export type Work<T> = (context: { signal: AbortSignal; agent: PublicKey; principal: PublicKey }) => T | Promise<T>;

/** The jobs whose function is the action itself. The other gates only reserve for what comes after. */
const ACTING = ["run", "run_for", "tool"];

interface Guarded {
  fault: Fault | null;
  report: object | null;
  hash: string | null;
  approval: Pending | null;
}

/**
 * Judges an action, reserves what it uses, runs it and records it. If it is not allowed, a `FaultError` is thrown and
 * the function never runs. What the function throws is thrown on: a `Refusal` gives the reservation back, and anything
 * else stays counted.
 */
export class Guard {
  readonly #machine: Machine;
  readonly #store: LazyStore;

  constructor({ agent, key = platform?.homeKey(agent), trust = platform?.homeTrust(), store, ...config }: GuardOptions = {}) {
    this.#machine = new Machine("guard", { ...config, key: key?.exposeSeed(), trust });
    this.#store = new LazyStore(store);
    insides.set(this, {
      guard: (op, input, work) => this.#guard(op, input, work),
      job: (op, input) => this.#machine.run(op, input, { store: this.#store }),
    });
  }

  /** Guards a deed of its own agent. One that needs approval is filed, and the same deed again finds the answer. */
  async run<T>(deed: Deed, work: Work<T>): Promise<Done<T>> {
    return this.#guard("run", stringify({ ...deed, plan: inSnakeCase(deed.plan) }), work);
  }

  /** Guards an action of an agent that shows its own credentials. One hash never runs twice. */
  async runFor<T>({ holder, ...credentials }: Credentials, action: Action, work: Work<T>): Promise<Done<T>> {
    return this.#guard("run_for", stringify({ credentials, holder, action }), work);
  }

  /** Gives back what was counted for an action that turned out not to have happened. */
  async release(service: string, hash: string): Promise<void> {
    const fault = await this.#machine.run<Fault | null>("release", stringify({ service, hash }), {
      store: this.#store,
    });
    if (fault) throw new FaultError(fault, printable(fault.message), null);
  }

  /** Waits for the actions in flight, then closes the store if it opened it. */
  async close(): Promise<void> {
    await this.#machine.settle();
    await this.#store.close();
  }

  async #guard<T>(op: string, input: string, work: Work<T>): Promise<Done<T>> {
    // Found out later, this would leave a reservation in doubt.
    if (typeof work !== "function") throw new TypeError("a guard's last argument is the function to run");
    const ended: { result?: T; error?: unknown } = {};
    const { fault, report, hash, approval, ...more } = await this.#machine.run<Guarded>(op, input, {
      store: this.#store,
      call: ({ agent, principal }, activity) => {
        const keep = async ({ signal }: { signal: AbortSignal }) => {
          try {
            ended.result = await work({ signal, agent: agent as PublicKey, principal: principal as PublicKey });
          } catch (error) {
            ended.error = error;
            throw error;
          }
        };
        activity.perform(
          (running) => outcome(() => keep(running)),
          () => {},
        );
      },
    });
    if ("error" in ended) throw ended.error;
    const decision = report && new Decision(report);
    if (fault) {
      const error = new FaultError(fault, printable(fault.message), approval, decision);
      if (!("result" in ended && ACTING.includes(op))) throw error;
      // It has happened, so an exception would invite the caller to do it again.
      console.error(`parley: an action ran, but that was not recorded, so it is in doubt: ${error.message}`);
    }
    return { result: ended.result as T, decision: decision as Decision, hash, ...more };
  }
}
