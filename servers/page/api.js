// Calls to the server. There are no cookies: each call carries the device's signature over its input.

import { ask } from "./rules.js";

const TIMEOUT_MS = 10_000;

/** The server's refusal, or with the code `offline`, its silence. */
export class Fault extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @type {(error: unknown, code: string) => boolean} */
export const isFault = (error, code) => error instanceof Fault && error.code === code;

/** @type {(op: string, envelope: object, attempts?: number) => Promise<any>} */
async function post(op, envelope, attempts = 5) {
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ id: op, ...envelope }),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  };
  const offline = () => Promise.reject(new Fault("offline", "the connection is lost, so this was not confirmed"));
  const response = await fetch(`console/v1/${op}`, request).catch(offline);
  // An authority limits each address's rate, which the export of a long log can reach.
  if (response.status === 429) {
    if (attempts === 1) throw new Fault("limit", "the server has too many calls from this address");
    return pause(1000).then(() => post(op, envelope, attempts - 1));
  }
  const reply = await response.json().catch(offline);
  if (reply.error) throw new Fault(reply.error.code, reply.error.message);
  return reply.ok;
}

/** One device's line to the server. */
export class Api {
  /** @param {import("./device.js").Device} device */
  constructor(device) {
    this.device = device;
    this.authority = "";
    this.skew = 0;
  }

  /** The server's time in unix seconds, by which signatures and expiries are judged. */
  now() {
    return Math.floor(Date.now() / 1000 + this.skew);
  }

  /** @type {(op: string, input?: object) => Promise<any>} */
  async call(op, input = {}) {
    if (!this.authority) {
      const { authority, now } = await post("about", { input: {} });
      Object.assign(this, { authority, skew: now + 0.5 - Date.now() / 1000 });
    }
    const ts = this.now();
    const sig = await this.device.sign(
      ask("proof", { aud: this.authority, verb: op, target: ask("target", input), ts }),
    );
    try {
      return await post(op, { input, proof: { key: this.device.key, ts, sig } });
    } catch (error) {
      // The server, or this device's clock, may be another by the next call.
      this.authority = "";
      throw error;
    }
  }

  /**
   * The statement whose text the rule `op` gives, signed by this device.
   * @type {(op: "approval" | "refusal" | "control", input: object) => Promise<string>}
   */
  async sign(op, input) {
    const payload = ask("payload", { ...ask(op, { ...input, now: this.now() }), key: this.device.key });
    return ask("assemble", { payload, signature: await this.device.sign(payload) });
  }
}

/** @param {number} ms */
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
