// Calls to the server. There are no cookies: each call carries the device's signature over its input.

import { ask } from "./rules.js";

const TIMEOUT_MS = 10_000;
/** These may carry a megabyte, or read a long log. */
const SLOW_OPS = ["request", "log", "export"];
const SLOW_TIMEOUT_MS = 120_000;

/** The server's refusal, or with the code `offline`, its silence. */
export class Fault extends Error {
  /** @param {{code: string, message: string, retry?: number, need?: {console?: string}[]}} fault */
  constructor({ code, message, retry, need }) {
    super(message);
    this.code = code;
    this.retry = retry;
    /** The console to use instead of this one. */
    this.console = need?.[0]?.console;
  }
}

/** @type {(error: unknown, ...codes: string[]) => boolean} */
export const isFault = (error, ...codes) => error instanceof Fault && codes.includes(error.code);

/** @type {(op: string, envelope: object, attempts?: number) => Promise<any>} */
async function post(op, envelope, attempts = 5) {
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ id: op, ...envelope }),
    signal: AbortSignal.timeout(SLOW_OPS.includes(op) ? SLOW_TIMEOUT_MS : TIMEOUT_MS),
  };
  const offline = () => Promise.reject(new Fault({ code: "offline", message: "the connection is lost" }));
  const response = await fetch(`console/v1/${op}`, request).catch(offline);
  // An authority limits each address's rate, which the export of a long log can reach.
  if (response.status === 429) {
    if (attempts === 1) throw new Fault({ code: "limit", message: "the server has too many calls from this address" });
    return pause(1000).then(() => post(op, envelope, attempts - 1));
  }
  const reply = await response.json().catch(offline);
  if (reply?.error?.code) throw new Fault(reply.error);
  // A proxy's own JSON is not the server's yes.
  return reply?.re === op ? reply.ok : offline();
}

/** One device's line to the server. */
export class Api {
  /** @type {string | undefined} */
  #authority;
  #skew = 0;

  /** @param {import("./device.js").Device} device */
  constructor(device) {
    this.device = device;
  }

  /** The server's time in unix seconds, by which signatures and expiries are judged. */
  now() {
    return Math.floor(Date.now() / 1000 + this.#skew);
  }

  /** The server's key. */
  async authority() {
    if (this.#authority) return this.#authority;
    /** @type {{authority: string, now: number}} */
    const { authority, now } = await post("about", { input: {} });
    this.#skew = now + 0.5 - Date.now() / 1000;
    this.#authority = authority;
    return authority;
  }

  /** @type {(op: string, input: unknown) => Promise<object>} */
  async envelope(op, input) {
    const [aud, ts] = [await this.authority(), this.now()];
    const sig = await this.device.sign(ask("proof", { aud, verb: op, target: ask("target", input), ts }));
    return { input, proof: { key: this.device.key, ts, sig } };
  }

  /** @type {(op: string, input: object) => Promise<any>} */
  async call(op, input) {
    return post(op, await this.envelope(op, input)).catch(async (error) => {
      if (!isFault(error, "unauthorized")) throw error;
      // The server, or this device's clock, is no longer the same.
      this.#authority = undefined;
      return post(op, await this.envelope(op, input));
    });
  }

  /**
   * The statement whose text the rule `op` gives, signed by this device.
   * @type {(op: "approval" | "lasting" | "refusal" | "control", input: object) => Promise<string>}
   */
  async sign(op, input) {
    const payload = ask("payload", { ...ask(op, { ...input, now: this.now() }), key: this.device.key });
    return ask("assemble", { payload, signature: await this.device.sign(payload) });
  }
}

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Gives a function that runs each piece of work once those before it have ended. */
export function queue() {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  /** @type {<T>(work: () => Promise<T>) => Promise<T>} */
  return (work) => {
    const turn = last.then(work);
    last = turn.catch(() => {});
    return turn;
  };
}

/**
 * `work`, which is skipped while it still runs. If it fails, its next turn follows, and a notice says when the connection
 * is lost.
 * @type {(work: () => Promise<unknown>) => () => Promise<void>}
 */
export function oneAtATime(work) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    try {
      await work();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
    } finally {
      isBusy = false;
    }
  };
}
