// A paired device's view of its person's records, kept fresh.

import { Api, isFault } from "./api.js";
import { shortKey } from "./format.js";

/**
 * @typedef {{name: string | null, unit: string, max: number, used: number, left: number, every: string, resets: number | null}} Budget
 * @typedef {{id: string, expires: number | null, revoked: boolean, checked: boolean, permissions: {id: string, revoked: boolean}[], budgets: Budget[]}} Grant
 * @typedef {{agent: string, name: string | null, primary: boolean, state: string, out_of_reach?: {until: number | null, recorded: string}, paused: boolean, restricted: boolean, depth: number, parent: string | null, grants: Grant[]}} Agent
 * @typedef {{key: string, name: string | null, expires: number}} Approver
 * @typedef {{payments: boolean, disconnected: string[], approvers: Approver[], agents: Agent[]}} Status
 * @typedef {{id: string, request: string, reason: string, excesses: (string | null)[]}} Waiting
 * @typedef {{element: HTMLElement, update: () => unknown}} View
 */

export class Session extends EventTarget {
  /** @type {Status} */
  status = { payments: true, disconnected: [], approvers: [], agents: [] };
  /** @type {Waiting[]} */
  inbox = [];
  /** How many more requests wait than the server has sent. */
  more = 0;
  /** When the server read those, by its own clock. */
  read_at = 0;
  /** @type {"loading" | "live" | "failing" | "unpaired"} */
  state = "loading";
  /** @type {unknown} */
  failure;
  #asked = 0;
  #shown = 0;

  /** @param {{device: import("./device.js").Device, principal: string}} pairing */
  constructor({ device, principal }) {
    super();
    this.api = new Api(device);
    this.principal = principal;
  }

  /** @type {(op: string, input?: object) => Promise<any>} */
  call(op, input) {
    return this.api.call(op, { principal: this.principal, ...input });
  }

  /** Reads the records again, and fires `change`. */
  async refresh() {
    const turn = ++this.#asked;
    const news = await this.call("overview").then(
      (overview) => ({ ...overview, state: "live" }),
      (failure) => ({ failure, state: isFault(failure, "forbidden") ? "unpaired" : "failing" }),
    );
    // A slow answer from before a control must not undo it on the screen.
    if (turn < this.#shown) return;
    this.#shown = turn;
    Object.assign(this, news);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {{type: string} & Record<string, unknown>} control */
  async control(control) {
    const seq = await this.call("sequence");
    const order = { aud: this.api.authority, principal: this.principal, seq, control };
    await this.api.call("control", { control: await this.api.sign("control", order) });
    await this.refresh();
  }

  /** @param {string} key */
  nameOf(key) {
    const agent = this.status.agents.find(({ agent }) => agent === key);
    const name = agent?.name ?? this.status.approvers.find((approver) => approver.key === key)?.name;
    return name ?? (agent?.primary ? "Your agent" : `Agent ${shortKey(key)}`);
  }
}
