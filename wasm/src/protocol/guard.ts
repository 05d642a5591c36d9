import { Decision } from "../core/decision.js";
import { stringify } from "../core/json.js";
import type { SecretKey } from "../core/key.js";
import { printable } from "../core/ops.js";
import type { Action, Proof, PublicKey } from "../core/types.js";
import { insides } from "../gates/inside.js";
import { outcome, type Running } from "./activity.js";
import { type Fault, FaultError, type Pending } from "./fault.js";
import { type Host, Machine } from "./machine.js";
import { inSnakeCase, type Plan } from "./plan.js";
import { type Disk, type Lookups, limits, platform } from "./runtime.js";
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

/** An action that is allowed and counted, and has yet to run. */
export interface Reserved {
  /** What `settle` takes. It is text, so that another process on the same store can settle it. */
  ticket: string;
  decision: Decision;
  /** What `release` takes. A read has none. */
  hash: string | null;
}

/** How an action ended. One that `did_not_happen` gets its charges back, and one that is `unknown` is in doubt. */
export type Outcome = "happened" | "did_not_happen" | "unknown";

interface Guarded {
  ticket: string | null;
  fault: Fault | null;
  look_up: Lookups | null;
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
  readonly #working = new Set<Promise<unknown>>();
  #closing = new AbortController();

  constructor({
    agent,
    key = platform?.homeKey(agent),
    trust = platform?.homeTrust(),
    store,
    ...config
  }: GuardOptions = {}) {
    this.#machine = new Machine("guard", { ...config, key: key?.exposeSeed(), trust });
    this.#store = new LazyStore(store);
    insides.set(this, {
      reserve: (op, input, disk) => this.#reserve(op, input, disk),
      attend: (reserved, work) => this.#attend(reserved, work),
      job: (op, input) => this.#job(op, input),
    });
  }

  /** Guards a deed of its own agent. One that needs approval is filed, and the same deed again finds the answer. */
  async run<T>(deed: Deed, work: Work<T>): Promise<Done<T>> {
    requireFunction(work);
    return this.#attend(await this.#reserve("run", asInput(deed), platform?.disk()), work);
  }

  /** Guards an action of an agent that shows its own credentials. One hash never runs twice. */
  async runFor<T>({ holder, ...credentials }: Credentials, action: Action, work: Work<T>): Promise<Done<T>> {
    requireFunction(work);
    return this.#attend(await this.#reserve("run_for", stringify({ credentials, holder, action })), work);
  }

  /**
   * The first half of `run`, for an action that ends later or in another process. Unless its ticket is settled within
   * the guard's timeout, it is in doubt.
   */
  async reserve(deed: Deed): Promise<Reserved> {
    return this.#reserve("reserve", asInput(deed), platform?.disk());
  }

  /** Records how the action of `ticket` ended. Any guard on the same store can. It waits for a store that is down. */
  async settle(ticket: string, outcome: Outcome): Promise<void> {
    throwIf(await this.#job("settle", stringify({ ticket, outcome })));
  }

  /** Gives back what was counted for an action that turned out not to have happened. */
  async release(service: string, hash: string): Promise<void> {
    throwIf(await this.#job("release", stringify({ service, hash })));
  }

  /** Waits for the actions in flight and for their records, then closes the store if it opened it. */
  async close(): Promise<void> {
    await Promise.allSettled(this.#working);
    const closing = this.#closing;
    const timer = setTimeout(() => closing.abort(), limits.closing_seconds * 1000);
    await this.#machine.settle();
    clearTimeout(timer);
    this.#closing = new AbortController();
    await this.#store.close();
  }

  #job<T>(op: string, input: string, call?: Host["call"]): Promise<T> {
    return this.#machine.run<T>(op, input, { store: this.#store, call, signal: this.#closing.signal });
  }

  /** `input` is a JSON object. It is kept as text, so that what is judged cannot change between two tries. */
  async #reserve(op: string, input: string, disk?: Disk): Promise<Reserved> {
    const brought = disk ? `${input.slice(0, -1)},"disk":${stringify(disk)}}` : input;
    const { ticket, fault, look_up, report, hash, approval, ...more } = await this.#job<Guarded>(op, brought);
    if (look_up && disk) return this.#reserve(op, input, { ...disk, found: await platform?.lookUp(look_up) });
    const decision = report && new Decision(report);
    if (fault) throw new FaultError(fault, printable(fault.message), approval, decision);
    return { ticket: ticket as string, decision: decision as Decision, hash, ...more };
  }

  async #attend<T>({ ticket, decision, hash }: Reserved, work: Work<T>): Promise<Done<T>> {
    const { holder: agent, principal } = decision.grant as { holder: PublicKey; principal: PublicKey };
    let attending!: Promise<Fault | null>;
    const working = new Promise<T>((resolve, reject) => {
      attending = this.#job("attend", stringify(ticket), (_, activity) => {
        const start = ({ signal }: Running) => {
          const started = (async () => work({ signal, agent, principal }))();
          started.then(resolve, reject);
          return outcome(async () => void (await started));
        };
        activity.perform(start, () => {});
      });
      attending.then(
        (fault) => fault && reject(new FaultError(fault, printable(fault.message), null, decision)),
        reject,
      );
    });
    this.#working.add(working);
    try {
      const result = await working;
      attending.then(
        (fault) => fault && warnUnrecorded(fault.message),
        () => warnUnrecorded("the store did not come back"),
      );
      return { result, decision, hash };
    } finally {
      this.#working.delete(working);
      if (hash !== null) await within(limits.record_seconds, attending);
    }
  }
}

function asInput(deed: Deed): string {
  return stringify({ ...deed, plan: inSnakeCase(deed.plan) });
}

/** Found out later, this would leave a reservation in doubt. */
function requireFunction(work: unknown): void {
  if (typeof work !== "function") throw new TypeError("a guard's last argument is the function to run");
}

function throwIf(fault: Fault | null): void {
  if (fault) throw new FaultError(fault, printable(fault.message), null);
}

/** It has happened, so an exception would invite the caller to do it again. */
function warnUnrecorded(why: string): void {
  console.error(`parley: an action ran, but that was not recorded: ${printable(why)}`);
}

/** Waits until `work` has ended in any way, or the time is up. */
function within(seconds: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, seconds * 1000);
    const end = () => resolve(clearTimeout(timer));
    work.then(end, end);
  });
}
