// What lies under a Guard, a User and the gates: it runs a guard's jobs, and the functions that they allow.

import { Decision } from "../core/decision.js";
import { messageOf, ParleyError } from "../core/errors.js";
import { stringify } from "../core/json.js";
import { printable } from "../core/ops.js";
import type { PublicKey } from "../core/types.js";
import { outcome, type Running } from "./activity.js";
import { type Fault, FaultError, type Pending } from "./fault.js";
import type { Done, Replayed, Reserved, Work } from "./guard.js";
import { type Clock, Crew, type Host, Machine } from "./machine.js";
import { type Disk, type Lookups, limits, platform } from "./runtime.js";
import { LazyStore, type StoreOption } from "./store.js";

/** What a guard says to an action. */
export interface Verdict {
  ticket: string | null;
  hash: string | null;
  decision: Decision | null;
  /** Why it may not run. */
  error: FaultError | null;
  replayed?: { result: unknown };
  /** In a dry run, that the same call has filed a request before. */
  has_asked?: boolean;
  context?: string;
}

interface Guarded extends Omit<Verdict, "decision" | "error"> {
  fault: Fault | null;
  look_up: Lookups | null;
  report: object | null;
  approval: Pending | null;
}

/** How the function of an action with an idempotency key ends. */
export interface Ending<T> {
  /** What to give again for the same key. */
  keep(result: T): unknown;
  /** Whether an exception only interrupts it, so that the same key may go on with it. */
  suspends?(error: unknown): boolean;
}

/** A store, and the work in flight on it. An Admin's guards share one. */
export class Site {
  readonly store: LazyStore;
  readonly crew: Crew;
  readonly working = new Set<Promise<unknown>>();
  closing = new AbortController();

  constructor(store: StoreOption | undefined, clock: Clock | undefined) {
    this.store = new LazyStore(store);
    this.crew = new Crew(clock);
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.working);
    const closing = this.closing;
    const timer = setTimeout(() => closing.abort(), limits.closing_seconds * 1000);
    await this.crew.settle();
    clearTimeout(timer);
    this.closing = new AbortController();
    await this.store.close();
  }
}

export class Runner {
  readonly machine: Machine;
  readonly #site: Site;

  constructor(kind: "guard" | "user", config: object, site: Site) {
    this.machine = new Machine(kind, config, site.crew);
    this.#site = site;
  }

  job<T>(op: string, input: string, more?: Pick<Host, "call" | "report">): Promise<T> {
    return this.machine.run<T>(op, input, { ...more, store: this.#site.store, signal: this.#site.closing.signal });
  }

  /** Runs a job whose result is `{ok}` or `{error}`. */
  async fallible<T>(op: string, input: string): Promise<T> {
    const trouble = new Trouble();
    const result = await this.job<{ ok: T } | { error: Fault }>(op, input, trouble);
    if ("error" in result) throw trouble.explain(result.error);
    return result.ok;
  }

  /** Runs a job whose result is a fault or null. */
  async record(op: string, input: string): Promise<void> {
    const trouble = new Trouble();
    const fault = await this.job<Fault | null>(op, input, trouble);
    if (fault) throw trouble.explain(fault);
  }

  /** `input` is a JSON object. It is kept as text, so that what is judged cannot change between two tries. */
  async judge(op: string, input: string, disk?: Disk): Promise<Verdict> {
    const brought = disk ? `${input.slice(0, -1)},"disk":${stringify(disk)}}` : input;
    const trouble = new Trouble();
    const { fault, look_up, report, approval, ...rest } = await this.job<Guarded>(op, brought, trouble);
    if (look_up && disk) return this.judge(op, input, { ...disk, found: await platform?.lookUp(look_up) });
    const decision = report && new Decision(report);
    return { ...rest, decision, error: fault && trouble.explain(fault, approval, decision) };
  }

  /** Runs a job that judges, and throws unless it allows. */
  async reserve(op: string, input: string, disk?: Disk): Promise<Reserved & { context?: string }> {
    const { error, replayed, ...reserved } = await this.judge(op, input, disk);
    if (error) throw error;
    if (replayed) throw new ParleyError("conflict", "this has already run");
    return reserved as Reserved;
  }

  /** Runs a dry run. */
  async check(op: string, input: string): Promise<Decision> {
    const { decision, error } = await this.judge(op, input, platform?.disk());
    if (!decision) throw error;
    return decision;
  }

  /** Judges an action, and runs it unless its key has run. */
  async run<T>(op: string, input: string, work: Work<T>, ending?: Ending<T>): Promise<Done<T> | Replayed<T>> {
    const { error, replayed, ...reserved } = await this.judge(op, input, platform?.disk());
    if (error) throw error;
    if (replayed) return { result: replayed.result as T, replayed: true, decision: null, hash: reserved.hash };
    return this.attend(reserved as Reserved, work, reserved.hash === null ? undefined : ending);
  }

  async attend<T>({ ticket, decision, hash }: Reserved, work: Work<T>, ending?: Ending<T>): Promise<Done<T>> {
    const { holder: agent, principal } = decision.grant as { holder: PublicKey; principal: PublicKey };
    let attending!: Promise<Fault | null>;
    const working = new Promise<T>((resolve, reject) => {
      const start = ({ signal }: Running) => {
        const started = (async () => work({ signal, agent, principal }))();
        const answer = outcome(() => said(started, ending));
        started.then(resolve, reject);
        return answer;
      };
      attending = this.job("attend", stringify(ticket), { call: (_, activity) => activity.perform(start, () => {}) });
      attending.then(
        (fault) => fault && reject(new FaultError(fault, printable(fault.message), null, decision)),
        reject,
      );
    });
    this.#site.working.add(working);
    try {
      const result = await working;
      attending.then(
        (fault) => fault && warnUnrecorded(fault.message),
        () => warnUnrecorded("the store did not come back"),
      );
      return { result, decision, hash };
    } finally {
      this.#site.working.delete(working);
      if (hash !== null) await within(limits.record_seconds, attending);
    }
  }
}

/** A job tells an agent only that its store has failed. This tells the program that owns the store why. */
class Trouble {
  #cause: unknown;

  readonly report = (error: unknown): void => {
    this.#cause = error;
    console.error(error);
  };

  explain(fault: Fault, approval: Pending | null = null, decision: Decision | null = null): FaultError {
    const cause = fault.code === "unavailable" ? this.#cause : undefined;
    if (cause === undefined) return new FaultError(fault, printable(fault.message), approval, decision);
    const message = cause instanceof ParleyError ? cause.message : `the store failed: ${messageOf(cause)}`;
    return Object.assign(new FaultError(fault, printable(message), approval, decision), { cause });
  }
}

/** As JSON text has one, for instance from a string that was cut short. The job would refuse it. */
const LONE_SURROGATE = /(?<!\\)(?:\\\\)*\\ud[89a-f]/;

/** What the job is told when a function has ended. */
async function said<T>(started: Promise<T>, ending?: Ending<T>): Promise<object | undefined> {
  let result: T;
  try {
    result = await started;
  } catch (error) {
    if (ending?.suspends?.(error)) return { suspended: true };
    throw error;
  }
  if (!ending) return undefined;
  try {
    const kept = { result: ending.keep(result) ?? null };
    return LONE_SURROGATE.test(stringify({ returned: kept })) ? undefined : kept;
  } catch {
    // It is not JSON. The action has happened all the same.
    return undefined;
  }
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
