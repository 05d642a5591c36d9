// The audit log, a page at a time, under the chart of spending.

import { charts, midnight } from "./chart.js";
import { button, capitalised, disc, explain, fill, h, heading, toast } from "./dom.js";
import { date, time } from "./format.js";
import { money } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{at: number, event: string, agent?: string, service?: string, capability?: string, summary?: string, cost?: import("./rules.js").Money, reason?: string, message?: string, detail?: {by?: string, permission?: string, approver?: string}}} Entry
 * @typedef {{entries: {n: number, entry: Entry}[], next: number | null}} Page
 */

const PAGE_ENTRIES = 50;

/** @type {Record<string, [string, import("./dom.js").Tone, string]>} */
const DECISIONS = {
  allowed: ["Allowed", "plain", "check"],
  done: ["Done", "good", "check"],
  denied: ["Denied", "bad", "cross"],
  approval_required: ["Asked you", "warn", "inbox"],
  approved: ["You approved", "good", "inbox"],
  refused: ["You refused", "bad", "inbox"],
  released: ["Did not happen", "plain", "cross"],
  in_doubt: ["Outcome unknown", "warn", "alert"],
};

/** @type {Record<string, string[]>} */
const KINDS = {
  Everything: [],
  Done: ["done"],
  Denied: ["denied"],
  Approvals: ["approval_required", "approved", "refused"],
  Problems: ["released", "in_doubt"],
  Controls: `paused resumed restricted unrestricted revoked compromised granted grant_revoked permission_revoked
    disconnected reconnected payments_off payments_on paired agent_created agent_replaced key_rotated`.split(/\s+/),
};

/** @type {(session: Session) => import("./session.js").View} */
export function activityView(session) {
  const agents = [...new Set(session.status.agents.map(({ agent }) => agent))];
  const kind = choice(Object.keys(KINDS).map((name) => [name, name]));
  const agent = choice([["", "All agents"], ...agents.map((key) => [key, session.nameOf(key)])]);
  const until = h("input", { type: "date" });
  const labels = Object.entries({ Show: kind, Agent: agent, "Up to": until }).map((parts) => h("label", "", parts));
  const [filters, place, spent] = [h("div", "filters", labels), h("div"), spending(session)];

  const filtered = () => {
    const end = until.value ? midnight(Date.parse(`${until.value}T12:00`) / 1000, -1) : null;
    const log = logOf(session, { events: KINDS[kind.value], agent: agent.value || null, until: end || null });
    fill(place, log.element);
    return log;
  };
  let log = filtered();
  filters.onchange = () => {
    log = filtered();
    void log.update();
  };
  const top = h(
    "div",
    "ends",
    heading("Activity"),
    button("Export", "quiet good", () => exportLog(session)),
  );
  // The log comes first, so that a long one that the chart has yet to read cannot hold it up.
  return {
    element: h("div", "stack", top, spent.element, filters, place),
    update: () => log.update().then(spent.update),
  };
}

/** @param {string[][]} options */
const choice = (options) =>
  h(
    "select",
    "",
    options.map(([value = "", label = ""]) => Object.assign(h("option", "", label), { value })),
  );

/**
 * A failed turn is not reported: the next one follows, and the page says when the connection is lost.
 * @type {(work: () => Promise<void>) => () => Promise<void>}
 */
function oneAtATime(work) {
  let isBusy = false;
  return async () => {
    if (isBusy) return;
    isBusy = true;
    await work().catch((error) => console.warn(explain(error)));
    isBusy = false;
  };
}

/** @param {Session} session */
function spending(session) {
  const body = h("div", "stack", h("p", "soft", "Adding up…"));
  let drawn = "";
  const update = oneAtATime(async () => {
    while (body.isConnected) {
      const { totals, complete } = await session.call("spending");
      if (!complete) continue;
      if (drawn !== JSON.stringify(totals)) fill(body, charts(totals, session.api.now()));
      drawn = JSON.stringify(totals);
      return;
    }
  });
  return { element: h("section", "card tight", h("h2", "", "Spent in the last 30 days"), body), update };
}

/** @type {(session: Session, filter: object) => {element: HTMLElement, update: () => Promise<void>}} */
function logOf(session, filter) {
  const [list, end] = [h("ul", { class: "lines", "aria-label": "Log" }), h("div", "stack")];
  /** @type {number | null} */
  let next = null;
  /** The log has been looked through up to this entry. */
  let newest = -1;

  /** @type {(before: number | null, limit?: number) => Promise<Page>} */
  const page = (before, limit = PAGE_ENTRIES) => session.call("audit", { ...filter, before, limit });
  const rows = (/** @type {Page["entries"]} */ entries) => entries.map(({ entry }) => row(session, entry));
  const more = button("Show older", "", async () => append(await page(next)));

  /** A filter may find nothing in one stretch of the log, so this goes on until it has something to show. */
  async function append(/** @type {Page} */ first) {
    let found = first;
    while (found.entries.length === 0 && found.next && list.isConnected) found = await page(found.next);
    list.append(...rows(found.entries));
    next = found.next;
    if (next) more.isConnected || fill(end, more);
    else fill(end, h("small", "", list.childElementCount > 0 ? "Nothing older." : "Nothing matches."));
  }

  const update = oneAtATime(async () => {
    const top = (await session.call("audit", { limit: 1 })).entries[0]?.n ?? 0;
    if (top <= newest) return;
    const found = await page(null);
    const reachesShown = list.childElementCount > 0 && (found.next ?? 0) <= newest + 1;
    if (reachesShown) {
      list.prepend(...rows(found.entries.filter(({ n }) => n > newest)));
    } else {
      fill(list);
      await append(found);
    }
    newest = Math.max(top, found.entries[0]?.n ?? 0);
  });
  fill(end, h("small", "", "Loading…"));
  return { element: h("div", "card stack", list, end), update };
}

/** @type {(session: Session, entry: Entry) => HTMLElement} */
function row(session, { at, event, agent, service, capability, summary, cost, reason, message, detail }) {
  const [what, tone, symbol] = DECISIONS[event] ?? [capitalised(event.replaceAll("_", " ")), "plain", "lock"];
  const subject = summary ?? capability ?? detail?.permission;
  const isToday = midnight(at, 0) === midnight(session.api.now(), 0);
  const device = session.status.approvers.find(({ key }) => key === (detail?.approver ?? detail?.by))?.name;
  const where = [isToday ? time(at) : `${date(at)}, ${time(at)}`, agent && session.nameOf(agent), service, device];
  const amount = cost && h("span", event === "done" ? "money" : "money soft", money(cost.amount, cost.currency));
  const text = h(
    "div",
    "grow",
    h("p", "ends", h("strong", "", what), amount),
    subject && h("p", "", subject),
    message && reason !== "granted" && h("small", "", capitalised(message)),
    h("small", "", where.filter(Boolean).join(" · ")),
  );
  return h("li", "row top", disc(symbol, tone), text);
}

/** @param {Session} session */
async function exportLog(session) {
  const parts = [];
  for (let after = 0; after !== null; ) {
    const chunk = await session.call("export", { after });
    parts.push(new Blob([chunk.lines]));
    after = chunk.next;
  }
  const link = h("a", { href: URL.createObjectURL(new Blob(parts)), download: "parley-audit.jsonl" });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  toast("Exported the whole log. Check it with parley audit verify.");
}
