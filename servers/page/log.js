// The audit log, a page at a time. The entries about one action make one row, as on a bank statement.

import { midnight } from "./chart.js";
import { button, capitalised, disc, fill, h } from "./dom.js";
import { date, time } from "./format.js";
import { money } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{at: number, event: string, agent?: string, service?: string, verb?: string, capability?: string, hash?: string, summary?: string, cost?: import("./rules.js").Money, undescribed?: boolean, message?: string, detail?: {by?: string, permission?: string, approver?: string}}} Entry
 * @typedef {{entries: {n: number, entry: Entry}[], next: number | null}} Page
 * @typedef {[Entry, ...Entry[]]} Story The entries about one action, the newest first.
 */

const PAGE_ENTRIES = 50;

/** @type {Record<string, [string, import("./dom.js").Tone, string]>} */
const EVENTS = {
  allowed: ["Allowed", "plain", "check"],
  read: ["Read", "plain", "check"],
  done: ["Done", "good", "check"],
  denied: ["Denied", "bad", "cross"],
  approval_required: ["Asked you", "warn", "inbox"],
  approved: ["You approved", "good", "inbox"],
  refused: ["You refused", "bad", "cross"],
  released: ["Did not happen", "plain", "cross"],
  in_doubt: ["Outcome unknown", "warn", "alert"],
  granted: ["Grant issued", "plain", "lock"],
  paired: ["Device paired", "plain", "device"],
  vouched: ["You were vouched for", "plain", "lock"],
  verified: ["You were verified", "plain", "lock"],
};

/** @type {Record<string, string>} */
const VERBS = { ASK: "Read: ", EXPAND: "Read: ", INTENT: "Plan: ", UNDO: "Undo: " };

/** @param {string} event */
const look = (event) =>
  EVENTS[event] ?? /** @type {const} */ ([capitalised(event.replaceAll("_", " ")), "plain", "lock"]);

/** @type {(session: Session, filter: object) => {element: HTMLElement, update: () => Promise<void>}} */
export function logOf(session, filter) {
  const [days, end] = [h("div", "stack"), h("div", "stack", h("small", "", "Loading…"))];
  /** @type {Page} */
  let shown = { entries: [], next: null };
  /** The log has been looked through up to this entry. */
  let newest = -1;

  /**
   * A filter may find nothing in one stretch of the log, so this reads on until it has something, or is down to `floor`.
   * @type {(before: number | null, floor: number) => Promise<Page>}
   */
  async function read(before, floor) {
    /** @type {Page} */
    const page = await session.call("audit", { ...filter, before, limit: PAGE_ENTRIES });
    return page.entries.length === 0 && !reaches(page, floor) && days.isConnected ? read(page.next, floor) : page;
  }

  const more = button("Show older", "", async () => {
    const from = shown.next;
    const { entries, next } = await read(from, 0);
    if (from === shown.next) show({ entries: [...shown.entries, ...entries], next });
  });

  /** @param {Page} page */
  function show(page) {
    shown = page;
    const byDay = groups(stories(page), ([{ at }]) => midnight(at, 0));
    fill(
      days,
      byDay.map((day) => dayOf(session, day)),
    );
    if (!page.next) fill(end, h("small", "", page.entries.length > 0 ? "Nothing older." : "Nothing matches."));
    else if (!more.isConnected) fill(end, more);
  }

  async function update() {
    const top = (await session.call("audit", { limit: 1 })).entries[0]?.n ?? 0;
    if (top <= newest) return;
    const page = await read(null, newest);
    const fresh = page.entries.filter(({ n }) => n > newest);
    show(newest >= 0 && reaches(page, newest) ? { ...shown, entries: [...fresh, ...shown.entries] } : page);
    newest = Math.max(top, fresh[0]?.n ?? 0);
  }
  return { element: h("section", { class: "stack", "aria-label": "Log" }, days, end), update };
}

/** @type {(page: Page, floor: number) => boolean} */
const reaches = ({ next }, floor) => next === null || next <= floor + 1;

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => unknown} keyOf
 * @returns {[T, ...T[]][]}
 */
function groups(items, keyOf) {
  const all = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (all.has(key)) all.get(key).push(item);
    else all.set(key, [item]);
  }
  return [...all.values()];
}

/** @type {(page: Page) => Story[]} */
const stories = ({ entries }) =>
  groups(
    entries.map(({ entry }) => entry),
    (entry) => (entry.hash ? JSON.stringify([entry.agent, entry.service, entry.hash]) : entry),
  );

/** @type {(session: Session, day: [Story, ...Story[]]) => HTMLElement} */
function dayOf(session, day) {
  const [[{ at }]] = day;
  const title = ["Today", "Yesterday"].find((_, ago) => midnight(at, 0) === midnight(session.api.now(), ago));
  const rows = day.map((story) => row(session, story));
  return h("div", "tight", h("h2", "caption", title ?? date(at)), h("ul", "card lines", rows));
}

/** @type {(session: Session, story: Story) => HTMLElement} */
function row(session, story) {
  // An agent's retry is logged too, and must not hide how the action ended.
  const ending = story.find(({ event }) => event === "done") ?? story.find(({ event }) => event === "refused");
  const { at, event, agent, service, verb = "", capability, summary, cost, undescribed, detail } = ending ?? story[0];
  const [what, tone, symbol] = look(event);
  const subject = (summary || capability) && (VERBS[verb] ?? "") + (summary || capability);
  const steps = [...new Set(story.map(({ event }) => event).reverse())];
  const told = steps.filter((step) => step !== "allowed" || !steps.includes("done")).map((step) => look(step)[0]);
  const reasons = new Set(story.flatMap(({ event, message }) => (event !== "allowed" && message) || []).reverse());
  const signers = story.map(({ detail }) => detail?.approver ?? detail?.by);
  const device = session.status.approvers.find(({ key }) => signers.includes(key))?.name;
  const where = [time(at), agent && session.nameOf(agent), service, detail?.permission, device];
  const isVoid = ["denied", "refused", "released"].includes(event);
  const price = cost ? money(cost.amount, cost.currency) : undescribed && "Cost unknown";
  const amount = price && h("span", isVoid ? "money struck" : "money", price);
  const text = h(
    "div",
    "grow",
    h("p", "ends", h("strong", "", subject || what), amount),
    subject && h("small", `steps ${tone}`, told.join(" → ")),
    [...reasons].map((reason) => h("small", "", capitalised(reason))),
    h("small", "", where.filter(Boolean).join(" · ")),
  );
  return h("li", "row top", disc(symbol, tone), text);
}
