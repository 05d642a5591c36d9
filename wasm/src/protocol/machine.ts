// Drives a machine's jobs: it does what each step needs, and decides nothing.

import type * as Protocol from "../../generated/protocol.js";
import { toBytes, unixNow } from "../core/engine.js";
import { messageOf, ParleyError } from "../core/errors.js";
import { parse, stringify } from "../core/json.js";
import type { PublicKey, UnixSeconds } from "../core/types.js";
import { Activity, failed, NOTHING } from "./activity.js";
import { Courier } from "./courier.js";
import { native, rethrowing } from "./runtime.js";
import type { Store } from "./store.js";
import { type Exchange, type Line, send } from "./transport.js";

/** A request to run the user's code. */
export interface Call {
  handler: "ask" | "plan" | "commit" | "undo";
  capability: string;
  params: unknown;
  goal: string | null;
  payload: unknown;
  result: unknown;
  proposal: string | null;
  principal: PublicKey | null;
  agent: PublicKey | null;
}

export interface Host {
  store: Store;
  /** `step` is the JSON text from which `call` was read. */
  call?(call: Call, activity: Activity, step: string): void;
  /** The connection that a client keeps to its own service. */
  line?: Line;
  emit?(event: { frame: string; lens: string }): void;
  /** Hears of a failure that the job itself reports only in outline. By default, stderr does. */
  report?(error: unknown): void;
  /** Drops the job at its next wait, as a crash would. */
  signal?: AbortSignal;
}

type Need =
  | { need: "read"; read: object }
  | { need: "apply"; batch: object; notifies?: true }
  | { need: "call"; call: Call; wait_ms: number }
  | { need: "send"; exchange: Exchange; wait_ms: number }
  | { need: "wait"; wait_ms: number }
  | { need: "emit"; event: { frame: string; lens: string } };

/** Gives the time in unix seconds. */
export type Clock = () => UnixSeconds;

/** The jobs that are running on one store, and the courier of its messages. Several machines can share one. */
export class Crew {
  readonly clock: Clock;
  readonly running = new Set<Promise<unknown>>();
  courier: Courier | undefined;

  constructor(clock: Clock = unixNow) {
    this.clock = clock;
  }

  /** Waits for the jobs that are running, and for the messages that are being sent. */
  async settle(): Promise<void> {
    await Promise.allSettled(this.running);
    await this.courier?.close();
    this.courier = undefined;
  }
}

export class Machine {
  readonly #native: Protocol.Machine;
  readonly #crew: Crew;

  constructor(kind: "service" | "client" | "guard" | "user", config: object, crew = new Crew()) {
    this.#native = rethrowing(() => new native.Machine(kind, stringify(config)));
    this.#crew = crew;
  }

  /** Runs a job to its end. Nothing cancels one, since a commit that is dropped is in doubt. */
  async run<T>(op: string, input: string | Uint8Array, host: Host): Promise<T> {
    const [job, crew] = [this.#start(op, input), this.#crew];
    crew.courier ??= this.#courierFor(host.store);
    const running = drive<T>(job, host, crew.clock, crew.courier);
    crew.running.add(running);
    try {
      return await running;
    } finally {
      crew.running.delete(running);
    }
  }

  /** Runs a job that is done at its first step. */
  runAtOnce<T>(op: string): T {
    const job = this.#start(op, "null");
    try {
      return parse<{ done: T }>(resume(job, this.#crew.clock, NOTHING)).done;
    } finally {
      job.free();
    }
  }

  settle(): Promise<void> {
    return this.#crew.settle();
  }

  #start(op: string, input: string | Uint8Array): Protocol.Job {
    const seed = crypto.getRandomValues(new Uint8Array(32));
    return rethrowing(() => this.#native.start(op, toBytes(input), seed));
  }

  #courierFor(store: Store): Courier {
    return new Courier((op, input) => drive(this.#start(op, stringify(input)), { store }, this.#crew.clock));
  }
}

/** The year 5138, so that a clock in milliseconds is noticed. */
const MAX_TIME = 1e11;

function resume(job: Protocol.Job, clock: Clock, news: string): string {
  const now = clock();
  // The WASM would take anything else for 1970, when no grant had expired.
  if (!(typeof now === "number" && now >= 0 && now < MAX_TIME)) {
    throw new ParleyError("bad_request", `clock: expected unix seconds, not ${now}`);
  }
  return rethrowing(() => job.resume(now, toBytes(news)));
}

async function drive<T>(job: Protocol.Job, host: Host, clock: Clock, courier?: Courier): Promise<T> {
  let activity = new Activity();
  let reported: string | undefined;

  async function answer(step: Need, text: string): Promise<string> {
    switch (step.need) {
      case "read":
        return JSON.stringify({ rows: await host.store.read(step.read) });
      case "apply": {
        const applied = await host.store.apply(step.batch);
        if (step.notifies) courier?.wake();
        return JSON.stringify({ applied });
      }
      case "emit":
        host.emit?.(step.event);
        return NOTHING;
      case "wait":
        return activity.next(step.wait_ms);
      default:
        activity.end();
        activity = new Activity();
        if (step.need === "call") host.call?.(step.call, activity, text);
        else send(step.exchange, activity, host.line);
        return activity.next(step.wait_ms);
    }
  }

  try {
    for (let news = NOTHING; ; ) {
      const text = resume(job, clock, news);
      const step = parse<Need | { done: T }>(text);
      if ("done" in step) return step.done;
      if (step.need === "wait") host.signal?.throwIfAborted();
      try {
        news = await answer(step, text);
      } catch (error) {
        news = failed(messageOf(error));
        // A job may try a store that is down for as long as the process lives.
        if (news !== reported) (host.report ?? console.error)(error);
        reported = news;
      }
    }
  } finally {
    activity.end();
    job.free();
  }
}
