// A paired device's view of its person's records, kept fresh. It fires `change` whenever there may be news.

import { Api, isFault, oneAtATime, queue } from "./api.js";
import { shortKey } from "./format.js";
import { Requests } from "./requests.js";

/**
 * @typedef {{counter: string, title: string, inherited: boolean, unit: string, max: number, used: number, left: number, limited_by?: string, every: string, resets: number | null, each?: string}} Budget
 * @typedef {{id: string, revoked: boolean, allows: string[], lost: string[]}} Permission
 * @typedef {{id: string, expires: number | null, revoked: boolean, checked: boolean, permissions: Permission[], inherited: Permission[][], budgets: Budget[]}} Grant
 * @typedef {{agent: string, name: string | null, primary: boolean, state: string, out_of_reach?: {until: number | null, recorded: string}, paused: boolean, restricted: boolean, revoked: boolean, depth: number, parent: string | null, grants: Grant[]}} Agent
 * @typedef {{key: string, name: string | null, expires: number}} Approver
 * @typedef {{payments: boolean, disconnected: string[], approvers: Approver[], agents: Agent[]}} Status
 * @typedef {{past: number | null, services: string[], agents: string[], devices: Record<string, {name: string | null, paired: number}>}} Roster
 * @typedef {{type: string} & Record<string, unknown>} Control
 * @typedef {{control: Control, order: string, done: string, state: "sending" | "recorded" | "failed" | "holds", failure?: unknown, missed?: string[]}} Stop
 * @typedef {{element: HTMLElement, update: () => unknown}} View
 */

/** How often a control is numbered again, when another tab of this browser has taken its number. */
const ATTEMPTS = 8;

export class Session extends EventTarget {
  /** @type {Status} */
  status = { payments: true, disconnected: [], approvers: [], agents: [] };
  /** @type {import("./requests.js").Waiting[]} */
  inbox = [];
  /** How many more requests wait than the server has listed. */
  more = 0;
  /**
   * How many wait in each group of like requests.
   * @type {Record<string, number>}
   */
  groups = {};
  /** The number of the log's last entry. */
  logged = 0;
  /** @type {Roster} */
  roster = { past: null, services: [], agents: [], devices: {} };
  /**
   * Those whose end the person has yet to hear of.
   * @type {Stop[]}
   */
  stops = [];
  requests = new Requests(this);
  /** @type {"loading" | "live" | "failing" | "ended"} */
  state = "loading";
  /** @type {unknown} */
  failure;
  #asked = 0;
  #shown = 0;
  #inTurn = queue();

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

  changed() {
    this.dispatchEvent(new Event("change"));
  }

  /** Reads the records again. */
  async refresh() {
    const turn = ++this.#asked;
    const sent = this.stops.filter(({ state }) => state !== "sending");
    const { effects = [], ...news } = await this.call("overview", { stops: sent.map(({ control }) => control) }).then(
      (overview) => ({ ...overview, state: "live" }),
      (failure) => ({ failure, state: isFault(failure, "forbidden") ? "ended" : "failing" }),
    );
    // A slow answer from before a control must not undo it on the screen.
    if (turn < this.#shown) return;
    this.#shown = turn;
    Object.assign(this, news);
    for (const [index, { holds, missed }] of effects.entries()) {
      const stop = sent[index];
      const isLifted = stop?.state === "holds" && !holds;
      if (isLifted) this.stops = this.stops.filter((other) => other !== stop);
      else if (stop && (holds || stop.state === "recorded")) Object.assign(stop, { state: "holds", missed });
    }
    if (this.state === "live") this.requests.follow(this.inbox);
    this.changed();
  }

  /** Brings the roster up to date. */
  readRoster = oneAtATime(async () => {
    while ((this.roster.past ?? 0) < this.logged || this.#rosterShown < this.#shown) {
      this.#rosterShown = this.#shown;
      this.roster = await this.call("roster");
      this.changed();
    }
  });
  #rosterShown = 0;

  /**
   * Takes authority away. Only the records decide that it is `done`, so a lost reply changes nothing.
   * @type {(control: Control, order: string, done: string) => Promise<void>}
   */
  async stop(control, order, done) {
    /** @type {Stop} */
    const stop = { control, order, done, state: "sending" };
    this.stops = [...this.stops.filter((other) => JSON.stringify(other.control) !== JSON.stringify(control)), stop];
    try {
      await this.#inTurn(() => this.#send(control));
      stop.state = "recorded";
    } catch (failure) {
      Object.assign(stop, { state: "failed", failure });
      this.changed();
    }
    await this.refresh();
  }

  /** @type {(control: Control, attempts?: number) => Promise<void>} */
  async #send(control, attempts = ATTEMPTS) {
    const seq = await this.call("sequence");
    const order = { aud: await this.api.authority(), principal: this.principal, seq, control };
    await this.call("control", { signed: { control: await this.api.sign("control", order) } }).catch((error) => {
      if (!isFault(error, "conflict") || error.retry !== 0 || attempts === 1) throw error;
      return this.#send(control, attempts - 1);
    });
  }

  /** @param {Stop} stop */
  forget(stop) {
    this.stops = this.stops.filter((other) => other !== stop);
    this.changed();
  }

  /**
   * What the person calls an agent or a device, with the start of its key if another that is in use has that name.
   * @param {string} key
   */
  nameOf(key) {
    const { agents, approvers } = this.status;
    const agent = agents.find(({ agent }) => agent === key);
    const device = approvers.find((approver) => approver.key === key) ?? this.roster.devices[key];
    const name = agent?.name ?? device?.name;
    if (!name) return agent?.primary ? "Your agent" : `${device ? "Device" : "Agent"} ${shortKey(key)}`;
    const inUse = [...agents.filter(({ revoked }) => !revoked).map((it) => ({ ...it, key: it.agent })), ...approvers];
    return inUse.some((other) => other.name === name && other.key !== key) ? `${name} (${shortKey(key)})` : name;
  }

  /**
   * Where the key that signed an answer or a control is.
   * @param {string} key
   */
  placeOf(key) {
    if (key === this.principal) return "with your own key";
    if (key === this.api.device.key) return "on this device";
    const isDevice = key in this.roster.devices || this.status.approvers.some((approver) => approver.key === key);
    return isDevice ? `on ${this.nameOf(key)}` : `with the key ${shortKey(key)}`;
  }
}
