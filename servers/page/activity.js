// The chart of spending, the log and its filters, and export.

import { charts, midnight } from "./chart.js";
import { button, explain, fill, h, heading, toast } from "./dom.js";
import { logOf } from "./log.js";

/** @typedef {import("./session.js").Session} Session */

/** @type {Record<string, string[]>} */
const KINDS = {
  Everything: [],
  Done: ["done"],
  Denied: ["denied"],
  Approvals: ["approval_required", "approved", "refused"],
  Problems: ["released", "in_doubt"],
  Controls: `paused resumed restricted unrestricted revoked compromised granted grant_revoked permission_revoked
    disconnected reconnected payments_off payments_on paired agent_created agent_replaced key_rotated
    delegated clearance_withdrawn enrolled vouched unvouched verified`.split(/\s+/),
};

/** @type {(session: Session) => import("./session.js").View} */
export function activityView(session) {
  const agents = [...new Set(session.status.agents.map(({ agent }) => agent))];
  const kind = choice(Object.keys(KINDS).map((name) => [name, name]));
  const agent = choice([["", "All agents"], ...agents.map((key) => [key, session.nameOf(key)])]);
  const until = h("input", { type: "date" });
  const labels = Object.entries({ Show: kind, Agent: agent, "Up to": until }).map((parts) => h("label", "", parts));
  const filters = h("details", "", h("summary", "caption", "Filters"), h("div", "filters", labels));
  filters.open = matchMedia("(width >= 48rem)").matches;
  const [place, spent] = [h("div"), spending(session)];

  const filtered = () => {
    const end = until.value ? midnight(Date.parse(`${until.value}T12:00`) / 1000, -1) : null;
    const log = logOf(session, { events: KINDS[kind.value], agent: agent.value || null, until: end || null });
    fill(place, log.element);
    return oneAtATime(log.update);
  };
  let updateLog = filtered();
  filters.onchange = () => {
    updateLog = filtered();
    void updateLog();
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
    update: () => updateLog().then(spent.update),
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
