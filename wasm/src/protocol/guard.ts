import type { Decision } from "../core/decision.js";
import { ParleyError } from "../core/errors.js";
import { stringify } from "../core/json.js";
import type { SecretKey } from "../core/key.js";
import type { Action, Proof, PublicKey } from "../core/types.js";
import { insides } from "../gates/inside.js";
import type { Clock } from "./machine.js";
import { inSnakeCase, type Plan } from "./plan.js";
import { Runner, Site } from "./runner.js";
import { platform } from "./runtime.js";
import { requireStoreIfNamed, type StoreOption } from "./store.js";

export interface GuardOptions {
  /** The key of the agent whose deeds it guards. In Node, the home's unless given. With `grants` or a `store`, no home is used. */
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
  /** For tests. */
  clock?: Clock;
}

/** The application's own notes on an action. They go in the log, and are not judged. */
export type Labels = Readonly<Record<string, string>>;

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
  labels?: Labels;
}

export interface KeyedDeed extends Deed {
  /** The same key runs once, and then gives the first result. With other `params` it is a `conflict`. A read ignores it. */
  idempotencyKey: string | undefined;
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
  replayed?: false;
}

/** An action whose idempotency key had run. Its result is the first one, as JSON gives it back. */
export interface Replayed<T> {
  result: T;
  decision: null;
  hash: string | null;
  replayed: true;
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

/**
 * Judges an action, reserves what it uses, runs it and records it. If it is not allowed, a `FaultError` is thrown and
 * the function never runs. What the function throws is thrown on: a `Refusal` gives the reservation back, and anything
 * else stays counted.
 */
export class Guard {
  readonly #runner: Runner;
  /** A user's guard has none of its own. */
  readonly #site: Site | undefined;

  constructor(options?: GuardOptions);
  /** @internal */
  constructor(runner: Runner);
  constructor(options: GuardOptions | Runner = {}) {
    if (options instanceof Runner) {
      this.#runner = options;
    } else {
      requireStoreIfNamed(options);
      const { agent, store, clock, ...config } = options;
      const homeless = config.key !== undefined && (config.grants !== undefined || store !== undefined);
      if (homeless && store === undefined) throw new ParleyError("bad_request", NEEDS_STORE);
      const { key = platform?.homeKey(agent), trust = homeless ? platform?.listedTrust() : platform?.homeTrust() } =
        config;
      this.#site = new Site(store, clock);
      this.#runner = new Runner("guard", { ...config, key: key?.exposeSeed(), trust, homeless }, this.#site);
    }
    insides.set(this, { runner: this.#runner, signs: false });
  }

  /** Guards a deed of its own agent. One that needs approval is filed, and the same deed again finds the answer. */
  run<T>(deed: KeyedDeed, work: Work<T>): Promise<Done<T> | Replayed<T>>;
  run<T>(deed: Deed, work: Work<T>): Promise<Done<T>>;
  async run<T>({ idempotencyKey: key, ...deed }: Deed & Partial<KeyedDeed>, work: Work<T>) {
    requireFunction(work);
    const ending = key === undefined ? undefined : { keep: (result: T) => result };
    return this.#runner.run("run", asInput(deed, key), work, ending);
  }

  /** A dry run: the decision on this deed as a new one. Nothing is counted, filed or logged. */
  async check({ idempotencyKey: _, ...deed }: Deed & Partial<KeyedDeed>): Promise<Decision> {
    return this.#runner.check("check", asInput(deed));
  }

  /** Guards an action of an agent that shows its own credentials. One hash never runs twice. */
  async runFor<T>({ holder, ...credentials }: Credentials, action: Action, work: Work<T>): Promise<Done<T>> {
    requireFunction(work);
    const reserved = await this.#runner.reserve("run_for", stringify({ credentials, holder, action }));
    return this.#runner.attend(reserved, work);
  }

  /**
   * The first half of `run`, for an action that ends later or in another process. Unless its ticket is settled within
   * the guard's timeout, it is in doubt.
   */
  async reserve(deed: Deed): Promise<Reserved> {
    return this.#runner.reserve("reserve", asInput(deed), platform?.disk());
  }

  /** Records how the action of `ticket` ended. Any guard on the same store can. It waits for a store that is down. */
  async settle(ticket: string, outcome: Outcome): Promise<void> {
    await this.#runner.record("settle", stringify({ ticket, outcome }));
  }

  /** Gives back what was counted for an action that turned out not to have happened. */
  async release(service: string, hash: string): Promise<void> {
    await this.#runner.record("release", stringify({ service, hash }));
  }

  /** Waits for the actions in flight and their records, then closes the store if it opened it. A user's guard leaves that to its Admin. */
  async close(): Promise<void> {
    await this.#site?.close();
  }
}

const NEEDS_STORE =
  'store: a guard with its own key and grants uses no home; give a file\'s path, a postgres:// URL, or ":memory:" for tests';

function asInput(deed: Deed, key?: string): string {
  return stringify({ ...deed, plan: inSnakeCase(deed.plan), idempotency_key: key });
}

/** Found out later, this would leave a reservation in doubt. */
function requireFunction(work: unknown): void {
  if (typeof work !== "function") throw new TypeError("a guard's last argument is the function to run");
}
