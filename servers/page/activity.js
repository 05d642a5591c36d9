// The chart of spending, the log and its filters, and export. The filters are kept in the address, for Back and Reload.

import { oneAtATime } from "./api.js";
import { charts } from "./chart.js";
import { button, capitalised, fill, h, heading, redrawing, toast } from "./dom.js";
import { midnight } from "./format.js";
import { logOf } from "./log.js";
import { legible } from "./rules.js";

/** @typedef {import("./session.js").Session} Session */

const KINDS = ["everything", "done", "denied", "approvals", "problems", "reads", "controls"];

/** @type {(session: Session) => import("./session.js").View} */
export function activityView(session) {
  const [place, spent, filter] = [h("div"), spending(session), filters(session)];
  const filtered = () => {
    const log = logOf(session, filter.query());
    fill(place, log.element);
    return log;
  };
  let log = filtered();
  filter.element.onchange = () => {
    filter.remember();
    log = filtered();
    void log.update();
  };
  const save = button("Export", "quiet good", () => exportLog(session));
  const element = h("div", "stack", h("div", "ends", heading("Activity"), save), spent.element, filter.element, place);

  async function update() {
    filter.update();
    // The log comes first, so that a long one that the others have yet to read cannot hold it up.
    await log.update();
    await Promise.all([spent.update(), session.readRoster()]);
  }
  return { element, update };
}

/** @param {Session} session */
function filters(session) {
  const saved = new URLSearchParams(location.hash.split("?")[1]);
  const [from, to] = [h("input", { type: "date" }), h("input", { type: "date" })];
  const [show, agent] = [h("select"), h("select")];
  show.append(...KINDS.map((kind, index) => new Option(capitalised(kind), index > 0 ? kind : "")));
  const redrawAgents = redrawing(agent);

  function update(chosen = agent.value) {
    const keys = new Set([...session.status.agents.map(({ agent }) => agent), ...session.roster.agents, chosen]);
    const named = [...keys].filter(Boolean).map((key) => [legible(session.nameOf(key)), key]);
    redrawAgents(named, () => [["All agents", ""], ...named].map(([name, key]) => new Option(name, key)));
    if (agent.value !== chosen) agent.value = chosen;
  }
  update(/^ed25519:[\w-]{43}$/.exec(saved.get("agent") ?? "")?.[0]);
  for (const [name, field] of Object.entries({ show, from, to })) field.value = saved.get(name) ?? "";
  if (show.selectedIndex < 0) show.value = "";

  function remember() {
    const chosen = Object.entries({ show, agent, from, to }).flatMap(([name, { value }]) =>
      value ? [[name, value]] : [],
    );
    history.replaceState(null, "", ["#activity", String(new URLSearchParams(chosen))].filter(Boolean).join("?"));
  }

  /** @type {(field: HTMLInputElement, ago: number) => number | null} */
  const start = ({ value }, ago) => midnight(Date.parse(`${value}T12:00`) / 1000, ago) || null;
  const query = () => ({
    kind: show.value || "everything",
    agent: agent.value || null,
    since: start(from, 0),
    until: start(to, -1),
  });
  const labels = Object.entries({ Show: show, Agent: agent, From: from, "Up to": to }).map((it) => h("label", "", it));
  const element = h("details", "", h("summary", "caption", "Filters"), h("div", "filters", labels));
  element.open = saved.size > 0 || matchMedia("(width >= 48rem)").matches;
  return { element, update, remember, query };
}

/** @param {Session} session */
function spending(session) {
  const body = h("div", "stack", h("p", "soft", "Adding up…"));
  const redraw = redrawing(body);
  let counted = "";
  const update = oneAtATime(async () => {
    const now = session.api.now();
    const wanted = `${session.logged} ${midnight(now, 0)}`;
    while (body.isConnected && counted !== wanted) {
      const spent = await session.call("spending");
      if (!spent.complete) continue;
      redraw([spent, midnight(now, 0)], () => charts(spent, now));
      counted = wanted;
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
