// An application's users, and all that each of them decides about their agent.

import { ParleyError } from "../core/errors.js";
import { stringify } from "../core/json.js";
import { SecretKey } from "../core/key.js";
import type { Class, Money, Risk, UnixSeconds } from "../core/types.js";
import { insides } from "../gates/inside.js";
import { type PolicyInput, type PolicyValues, policySource } from "../policy/source.js";
import { Guard } from "./guard.js";
import type { Clock } from "./machine.js";
import type { ApprovalRequest, Doubt, Lasting, Log, Status } from "./records.js";
import { Runner, Site } from "./runner.js";
import type { StoreOption } from "./store.js";

export interface AdminOptions {
  /** The application's one secret. Every user's keys follow from it. */
  key: SecretKey;
  store: StoreOption;
  /** How many seconds an action may take, if not an hour. */
  timeout?: number;
  /** For tests. */
  clock?: Clock;
}

/** Money, or text such as `50 USD`. */
export type Amount = Money | string;

/** The limits to change. The others stay. */
export interface Amendment {
  /** The most for one action. */
  per?: Amount;
  /** The most in all. */
  spend?: Amount;
  risk?: Risk;
  services?: readonly string[];
  capabilities?: readonly string[];
}

export interface AlwaysOptions {
  /** For how long, if not 30 days. */
  seconds?: number;
  /** For an undescribed action, the kind of one of its offers. */
  kind?: Class;
  /** A folder to cover, in place of the request's files. */
  folder?: string;
}

export interface LogOptions {
  /** 50 unless given, and up to 200. */
  limit?: number;
  /** The `next` of the page before. */
  before?: number;
  since?: UnixSeconds;
  until?: UnixSeconds;
  events?: readonly string[];
}

/** Administers an application's users in its own process, over one store. It uses no home. */
export class Admin {
  readonly #config: object;
  readonly #site: Site;

  constructor({ key, store, clock, ...config }: AdminOptions) {
    if (!(key instanceof SecretKey)) throw new ParleyError("bad_request", "key: expected a SecretKey");
    if (!store) throw new ParleyError("bad_request", "store: is required");
    this.#config = { ...config, key: key.exposeSeed() };
    this.#site = new Site(store, clock);
  }

  /** The user of this name, which must come from your own login. It does no I/O, so call it for each request. */
  user(id: string, options: { agent?: string } = {}): User {
    return new User(new Runner("user", { ...options, ...this.#config, user: id }, this.#site));
  }

  /** Waits for the actions of all its users' guards, then closes the store if it opened it. */
  close(): Promise<void> {
    return this.#site.close();
  }
}

/** One user and their agent. What it cannot do, it rejects with a `FaultError`. */
export class User {
  /** The guard of their agent. It cannot approve. */
  readonly guard: Guard;
  readonly #runner: Runner;

  /** @internal */
  constructor(runner: Runner) {
    this.#runner = runner;
    this.guard = new Guard(runner);
    insides.set(this, { runner, signs: true });
  }

  /** For a worker that should not hold the application's key: `new Guard({ key: user.agentKey, store })`. */
  get agentKey(): SecretKey {
    return SecretKey.fromSeed(this.#runner.machine.runAtOnce<{ ok: string }>("agent_key").ok);
  }

  /** Replaces the agent's grant, and gives the new one's token. What was spent stays spent, unless it is `fresh`. */
  async grant(
    policy: PolicyInput,
    { values, ...rest }: { values?: PolicyValues; fresh?: boolean } = {},
  ): Promise<string> {
    return this.#do("grant", { ...rest, ...policySource(policy, values) });
  }

  amend(changes: Amendment): Promise<string> {
    return this.#do("amend", changes);
  }

  /** Makes the grant last for `seconds` from now: 30 days, unless given. */
  renew(options: { seconds?: number } = {}): Promise<string> {
    return this.#do("renew", options);
  }

  /** The requests that wait for an answer. */
  async requests(): Promise<ApprovalRequest[]> {
    return (await this.#do<object[]>("requests")).map(inCamelCase<ApprovalRequest>);
  }

  /** Lets exactly that action run, once. Give a `cost` if the request `needsCost`. */
  async approve(id: string, options: { cost?: Amount } = {}): Promise<void> {
    await this.#do("approve", { ...options, id });
  }

  /** The agent is told the reason. */
  async refuse(id: string, options: { reason?: string } = {}): Promise<void> {
    await this.#do("refuse", { ...options, id });
  }

  /** Approves a request and its like, as its `always` describes. */
  always(id: string, options: AlwaysOptions = {}): Promise<Lasting> {
    return this.#do("always", { ...options, id });
  }

  lasting(): Promise<Lasting[]> {
    return this.#do("lasting");
  }

  /** Ends a lasting approval. */
  async forget(id: string): Promise<void> {
    await this.#do("forget", { id });
  }

  async pause(): Promise<void> {
    await this.#do("pause");
  }

  async resume(): Promise<void> {
    await this.#do("resume");
  }

  /** Ends the agent's grants. Only a new `grant` brings it back. */
  async revoke(): Promise<void> {
    await this.#do("revoke");
  }

  status(): Promise<Status> {
    return this.#do("status");
  }

  async log(options: LogOptions = {}): Promise<Log> {
    const log = await this.#do<Log>("log", options);
    return { ...log, entries: log.entries.map((entry) => inCamelCase(entry)) };
  }

  async doubts(): Promise<Doubt[]> {
    return (await this.#do<Doubt[]>("doubts")).map(({ id, allowed }) => ({ id, allowed: inCamelCase(allowed) }));
  }

  /** Ends a doubt. An action that did not happen gets its charges back. */
  async settle(id: string, { happened }: { happened: boolean }): Promise<void> {
    await this.#do("settle_doubt", { id, happened });
  }

  async #do<T>(op: string, input: object | null = null): Promise<T> {
    return this.#runner.fallible(op, stringify(input));
  }
}

/** Only the record's own fields: those below are the application's. */
function inCamelCase<T>(record: object): T {
  const rename = (field: string) => field.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(record).map(([field, value]) => [rename(field), value])) as T;
}
