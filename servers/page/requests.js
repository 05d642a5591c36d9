// Requests for approval, from their arrival to their outcome. Only the server says what that is: this device may have
// been away, and its own answer may have arrived although the reply did not.

import { isFault, oneAtATime, queue } from "./api.js";
import { ask } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{excesses: string[][], obstacle: string | null, caution: string | null, always: string | null}} Outlook
 * @typedef {{asking: {id: string, version: string}, is_long: boolean, reason: string, outlook: Outlook}} Waiting
 * @typedef {{op: string, verb: string, target: string, notes: string[]}} Effect
 * @typedef {[label: string, value: string]} Field
 * @typedef {{agent: string, service: string, capability: string, title: string, subtitle: string | null, effects: Effect[], fields: Field[], also: Field[], cost: string | null, undescribed: boolean, in_doubt: boolean, takes_cost: boolean, needs_cost: boolean, risk: string, undo: number | null, expires: number, hash: string, lifts: {heading: string, note: string | null}[], v1: boolean, group: string, always: {kinds: string[], folders: string[]} | null}} Review
 * @typedef {{kind: string | null, folder: string | null, seconds: number}} Always
 * @typedef {{state: string, by?: string | null, cost?: import("./rules.js").Money | null, denial?: string | null}} Outcome
 */

/** How many that have ended are remembered. */
const REMEMBERED = 20;

export class Request {
  /** @type {Review | undefined} */
  review;
  /**
   * Why it cannot be shown.
   * @type {unknown}
   */
  flaw;
  /** @type {Outcome | undefined} */
  outcome;
  /**
   * Why this device's last answer failed, or was not confirmed.
   * @type {unknown}
   */
  failure;
  /** Whether the server still lists it. */
  isListed = true;
  #text = "";
  #isAnswering = false;

  /**
   * @param {Session} session
   * @param {Waiting} waiting
   * @param {ReturnType<typeof queue>} inTurn
   */
  constructor(session, waiting, inTurn) {
    this.session = session;
    this.waiting = waiting;
    this.load = oneAtATime(() => inTurn(() => this.#fetch()));
    this.settle = oneAtATime(() => inTurn(() => this.#askOutcome()));
  }

  async #fetch() {
    if (!this.isListed) return;
    this.#text = await this.session.call("request", { asking: this.waiting.asking });
    try {
      this.review = ask("review", { request: this.#text });
    } catch (flaw) {
      this.flaw = flaw;
    }
    this.session.changed();
  }

  async #askOutcome() {
    const outcome = await this.session.call("outcome", { asking: this.waiting.asking });
    if (outcome.state !== "waiting") this.#end(outcome);
  }

  /** @param {Outcome} outcome */
  #end(outcome) {
    this.outcome = outcome;
    this.#text = "";
    this.session.changed();
  }

  /**
   * What a lasting approval of it would cover, a line for each bound.
   * @type {(always: Always) => string[]}
   */
  covers(always) {
    return ask("covers", { request: this.#text, ...always });
  }

  /** @type {(verdict: "approval" | "refusal", terms?: {cost?: string, reason?: string, always?: Always}) => Promise<void>} */
  async answer(verdict, { cost, reason, always } = {}) {
    if (this.#isAnswering || this.outcome) return;
    this.#isAnswering = true;
    const { api } = this.session;
    try {
      const answer = await api.sign(always ? "lasting" : verdict, { request: this.#text, cost, reason, ...always });
      this.#end({
        state: await this.session.call("answer", { id: this.waiting.asking.id, answer }),
        by: api.device.key,
      });
      if (cost) void this.settle();
    } catch (failure) {
      // Then it has ended in some other way, which the next news tells.
      this.failure = isFault(failure, "conflict", "not_found") ? undefined : failure;
      this.session.changed();
    }
    this.#isAnswering = false;
    await this.session.refresh();
  }
}

/** Those that this page has seen, the oldest first. */
export class Requests {
  /** @type {Map<string, Request>} */
  #all = new Map();
  // A long request holds up no short one, and however many wait, a stop finds a free connection.
  #lanes = { short: queue(), long: queue() };

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
  }

  all() {
    return [...this.#all.values()];
  }

  /**
   * Refuses these requests of one group, and gives how many of them still waited.
   * @type {(group: string, askings: Waiting["asking"][], reason: string) => Promise<number>}
   */
  async refuseAlike(group, askings, reason) {
    const { session } = this;
    let refused = 0;
    for (const asking of askings) {
      try {
        const request = await session.call("request", { asking });
        if (ask("review", { request }).group !== group) continue;
        await session.call("answer", { id: asking.id, answer: await session.api.sign("refusal", { request, reason }) });
        refused++;
      } catch (failure) {
        if (!isFault(failure, "conflict", "not_found")) throw failure;
      }
    }
    await session.refresh();
    return refused;
  }

  /** @param {Waiting[]} inbox */
  follow(inbox) {
    for (const request of this.#all.values()) request.isListed = false;
    for (const waiting of inbox) {
      const lane = this.#lanes[waiting.is_long ? "long" : "short"];
      const request = this.#all.get(waiting.asking.version) ?? new Request(this.session, waiting, lane);
      this.#all.set(waiting.asking.version, Object.assign(request, { waiting, isListed: true }));
      if (!request.review && !request.flaw) void request.load();
    }
    const forgotten = this.all()
      .filter(({ outcome }) => outcome)
      .slice(0, -REMEMBERED);
    for (const [version, request] of this.#all) {
      if (request.isListed) continue;
      if (!request.review || forgotten.includes(request)) this.#all.delete(version);
      else if (!request.outcome) void request.settle();
    }
  }
}
