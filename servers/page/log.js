// The audit log, a page at a time. Each action is one row in its last state, as on a bank statement.

import { oneAtATime, queue } from "./api.js";
import { button, capitalised, disc, fill, h, redrawing } from "./dom.js";
import { fieldList, PLENTY } from "./fold.js";
import { date, midnight, time } from "./format.js";
import { amounts, ask, money } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./rules.js").Money} Money
 * @typedef {{key: string, n: number, at: number, state: string, steps: string[], agent: string | null, service: string | null, verb: string | null, capability: string | null, summary: string | null, cost: Money | null, is_cost_unknown: boolean, refund: Money | null, why: string | null, by: string | null, is_always: boolean, permission: string | null, device: string | null, arguments: string, resources: string[], contacts: string[]}} Row
 * @typedef {{rows: Row[], next: number | null, changed: string[]}} Page
 */

/** After more new entries than this, the list starts again from the top. */
const MOST_NEWS = 2000;

/** @type {Record<string, [string, import("./dom.js").Tone, string]>} */
const STATES = {
  allowed: ["Started, with no outcome yet", "plain", "clock"],
  read: ["Read", "plain", "eye"],
  done: ["Done", "good", "check"],
  cleared: ["Cleared to buy", "good", "check"],
  denied: ["Denied", "bad", "cross"],
  approval_required: ["Asked you", "warn", "inbox"],
  approved: ["You approved", "good", "inbox"],
  refused: ["You refused", "bad", "cross"],
  forgotten: ["Lasting approval ended", "plain", "lock"],
  watchdog_named: ["A home may pause agents", "plain", "lock"],
  released: ["Did not happen", "plain", "cross"],
  in_doubt: ["Outcome unknown", "warn", "alert"],
  undoing: ["Being undone", "plain", "undo"],
  undone: ["Undone", "plain", "undo"],
  undo_in_doubt: ["Undo's outcome unknown", "warn", "alert"],
  granted: ["Grant issued", "plain", "lock"],
  paired: ["Device paired", "plain", "device"],
  channel_added: ["Notifications turned on", "plain", "alert"],
  channel_removed: ["Notifications turned off", "plain", "alert"],
  vouched: ["You were vouched for", "plain", "lock"],
  verified: ["You were verified", "plain", "lock"],
};

/** @type {Record<string, string>} */
const VERBS = { ASK: "Read: ", EXPAND: "Read: ", INTENT: "Plan: ", UNDO: "Undo: " };

/** @param {string} state */
const look = (state) =>
  STATES[state] ?? /** @type {const} */ ([capitalised(state.replaceAll("_", " ")), "plain", "lock"]);

/** @type {(session: Session, filter: object) => {element: HTMLElement, update: () => Promise<void>}} */
export function logOf(session, filter) {
  const [days, end] = [h("div", "stack"), h("div", "stack", h("small", "", "Loading…"))];
  const [redraw, inTurn] = [redrawing(days), queue()];
  /** @type {Map<string, Row>} */
  const rows = new Map();
  /** @type {number | null} */
  let next = null;
  /** The log has been looked through up to this entry. */
  let newest = -Infinity;

  /** @type {(range: object) => Promise<Page>} */
  const read = (range) => session.call("log", { query: { ...filter, ...range } });

  /** A filter may find nothing new in one stretch of the log, so this reads on until it does. */
  async function readOlder() {
    const before = rows.size;
    do {
      const page = await read({ before: next });
      for (const row of page.rows) {
        const { n, at } = rows.get(row.key) ?? row;
        rows.set(row.key, { ...row, n, at });
      }
      next = page.next;
    } while (next && rows.size === before && days.isConnected);
  }

  async function readNewer() {
    const top = session.logged;
    const page = top - newest <= MOST_NEWS && (await read({ after: newest }));
    const isLeftOut = (/** @type {string} */ key) => page && rows.has(key) && !page.rows.some((it) => it.key === key);
    if (page && !page.next && !page.changed.some(isLeftOut)) {
      for (const row of page.rows) rows.set(row.key, row);
    } else {
      [newest, next] = [-Infinity, null];
      rows.clear();
      await readOlder();
    }
    newest = top;
  }

  function draw() {
    const sorted = [...rows.values()].sort((a, b) => b.n - a.n);
    const today = midnight(session.api.now(), 0);
    redraw([sorted, today, session.roster.devices], () =>
      [...Map.groupBy(sorted, ({ at }) => midnight(at, 0))].map(([start, day]) => dayOf(session, start, day)),
    );
    if (!next) fill(end, h("small", "", rows.size > 0 ? "Nothing older." : "Nothing matches."));
    else if (!more.isConnected) fill(end, more);
  }

  const more = button("Show older", "", () => inTurn(async () => next && readOlder().then(draw)));
  const update = oneAtATime(() =>
    inTurn(async () => {
      if (session.logged > newest) await readNewer();
      draw();
    }),
  );
  return { element: h("section", { class: "stack", "aria-label": "Log" }, days, end), update };
}

/** @type {(session: Session, start: number, day: Row[]) => HTMLElement} */
function dayOf(session, start, day) {
  const title = ["Today", "Yesterday"].find((_, ago) => start === midnight(session.api.now(), ago));
  const items = day.map((row) => item(session, row));
  return h("div", "tight", h("h2", "caption", title ?? date(start)), h("ul", "card lines", items));
}

/** @type {(session: Session, row: Row) => HTMLElement} */
function item(session, row) {
  const { at, state, steps, agent, service, verb, capability, summary, refund, why, by } = row;
  const [what, tone, symbol] = look(state);
  const subject = (summary || capability) && (VERBS[verb ?? ""] ?? "") + (summary || capability);
  const whom = [agent, row.device].map((key) => key && session.nameOf(key));
  const answer = row.is_always ? "Always approved " : state === "refused" ? "Refused " : "Approved ";
  const signer = by && (subject && state !== "forgotten" ? answer : "") + session.placeOf(by);
  const text = h(
    "div",
    "grow",
    h("p", "ends fold", h("strong", "text", subject || what), amount(row)),
    subject && state !== "read" && h("small", `steps ${tone}`, steps.map((step) => look(step)[0]).join(" → ")),
    refund && h("small", "", `Refund of ${money(refund.amount, refund.currency)}, which no budget gets back`),
    why && h("small", "", capitalised(amounts(why))),
    row.contacts.length > 0 && h("small", "", `To ${row.contacts.join(", ")}`),
    h("small", "", [time(at), ...whom, service, row.permission, signer].filter(Boolean).join(" · ")),
    particulars(row),
  );
  return h("li", "row top", disc(symbol, tone), text);
}

/** @param {Row} row */
function amount({ state, cost, is_cost_unknown }) {
  const isVoid = ["denied", "refused", "released", "undone"].includes(state);
  const price = cost ? money(cost.amount, cost.currency) : is_cost_unknown && "Cost unknown";
  return price && h("span", isVoid ? "money struck" : "money", price);
}

/** @param {Row} row */
function particulars(row) {
  /** @type {[string, string][]} */
  const fields = ask("fields", row.arguments);
  const resources = row.resources.filter((name) => !row.contacts.includes(name));
  if (resources.length > 0) fields.unshift(["Touches", resources.join("\n")]);
  const summary = h("summary", { "data-key": `summary ${row.key}` }, "Details");
  return fields.length > 0 && h("details", { class: "brief", "data-key": row.key }, summary, fieldList(fields, PLENTY));
}
