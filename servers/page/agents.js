// The tree of agents, what each may do, and the controls that take it away.

import { command, confirm, showCommand } from "./dialog.js";
import { button, capitalised, disc, h, heading, refill, toast } from "./dom.js";
import { count, date, day, shortKey } from "./format.js";
import { money } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Agent} Agent
 * @typedef {{grants: Record<string, {permissions: {id: string, action: string, limits: string[]}[], limits: string[]}>, services: string[]}} Terms
 */

/** @type {Record<string, [import("./dom.js").Tone, string]>} */
const STATES = {
  ACTIVE: ["good", ""],
  UNVERIFIED: ["warn", "Until you are verified, it cannot buy or do anything above low risk."],
  CREATED: ["plain", "It has no grant, so it can do nothing."],
  IDLE: ["plain", "Its grant allows nothing at present."],
  EXPIRED: ["plain", "Its grant has expired, so it can do nothing."],
  RESTRICTED: ["warn", "It must ask you before every change."],
  PAUSED: ["warn", "It can do nothing until it is resumed."],
  REVOKED: ["bad", ""],
  COMPROMISED: ["bad", ""],
};

/** @type {Record<string, string>} */
const PERIODS = { day: "today", week: "this week", month: "this month", ever: "in all" };

/** @type {(session: Session) => import("./session.js").View} */
export function agentsView(session) {
  const body = h("div", "stack");
  let drawn = "";

  async function update() {
    const status = JSON.stringify(session.status);
    if (status === drawn) return;
    drawn = status;
    /** @type {Terms | undefined} */
    const terms = await session.call("terms").catch(() => undefined);
    if (drawn !== status) return;
    if (terms) refill(body, tree(session, terms), services(session, terms));
    else drawn = "";
  }
  return { element: h("div", "stack", heading("Agents"), body), update };
}

/** @type {(session: Session, terms: Terms) => HTMLElement} */
function tree(session, terms) {
  const { agents } = session.status;
  if (agents.length === 0)
    return h("div", "card tight", h("p", "soft", "You have no agents yet. To make one:"), command("init"));
  // They come in the tree's order, so an agent's place is under the latest one that is a level up.
  const lists = [h("ul", "stack")];
  for (const agent of agents) {
    const below = h("ul", "stack branch");
    lists[agent.depth]?.append(h("li", "", agentCard(session, terms, agent), below));
    lists[agent.depth + 1] = below;
  }
  for (const list of lists[0]?.querySelectorAll("ul.branch:empty") ?? []) list.remove();
  return h("div", "", lists[0]);
}

/** @type {(session: Session, terms: Terms, agent: Agent) => HTMLElement} */
function agentCard(session, terms, agent) {
  const [tone, meaning] = STATES[agent.state] ?? ["plain", ""];
  const isInherited = { PAUSED: !agent.paused, RESTRICTED: !agent.restricted }[agent.state];
  const role = agent.primary ? "Primary" : agent.depth > 0 ? "Delegated" : "Agent";
  const [name, key] = [session.nameOf(agent.agent), shortKey(agent.agent)];
  const title = h("div", "grow", h("h2", "", name), h("small", "", name.endsWith(key) ? role : `${role} · ${key}`));
  const state = h("span", `chip ${tone}`, capitalised(agent.state.toLowerCase()));
  const card = h("article", "card stack", h("div", "row", disc("agent", tone), title, state));
  if (tone === "bad") return card;

  const grants = agent.grants.filter((grant) => !grant.revoked);
  const budgets = new Map(grants.flatMap((grant) => grant.budgets).map((it) => [JSON.stringify(it), it]));
  const above = session.status.agents.flatMap(({ grants }) => grants).find(({ id }) => id === agent.parent);
  for (const shownAbove of above?.budgets ?? []) budgets.delete(JSON.stringify(shownAbove));
  const why = isInherited ? `An agent above it is ${agent.state.toLowerCase()}.` : meaning;
  if (why) card.append(h("p", `note ${tone}`, why));
  if (agent.out_of_reach) card.append(outOfReach(agent.state, agent.out_of_reach));
  card.append(...[...budgets.values()].map(budgetBar));
  card.append(...grants.map((grant) => permissions(session, terms, agent, grant)), controls(session, agent));
  return card;
}

/** @type {(state: string, far: {until: number | null, recorded: string}) => HTMLElement} */
function outOfReach(state, { until, recorded }) {
  const [tone, stop] =
    recorded === state
      ? ["plain", "A stop here cannot reach it"]
      : ["bad", "A stop is recorded, but does not reach it"];
  const end = until === null ? "for ever" : `until ${date(until)}`;
  return h("p", `note ${tone}`, `${stop}: it runs elsewhere, under a grant that names no authority and works ${end}.`);
}

/** @param {import("./session.js").Budget} budget */
function budgetBar({ name, unit, max, used, left, every, resets }) {
  const show = (/** @type {number} */ amount) => (unit === "uses" ? count(amount, "use") : money(amount, unit));
  const share = max > 0 ? Math.min(1, used / max) : 1;
  const [label, spent] = [capitalised(name ?? "total"), `${show(used)} of ${show(max)} ${PERIODS[every]}`];
  const filled = h("div", share >= 1 ? "bad" : share >= 0.8 ? "warn" : "good");
  filled.style.width = `${share * 100}%`;
  const meter = { role: "meter", "aria-label": label, "aria-valuenow": filled.style.width.slice(0, -1) };
  return h(
    "div",
    "tight",
    h("p", "ends", h("span", "", label), h("strong", "", `${show(left)} left`)),
    h("div", { class: "gauge", ...meter, "aria-valuetext": spent }, filled),
    h("p", "ends fold", h("small", "", spent), resets !== null && h("small", "", `Resets ${day(resets)}`)),
  );
}

/** @type {(session: Session, terms: Terms, agent: Agent, grant: import("./session.js").Grant) => HTMLElement} */
function permissions(session, terms, { agent, depth }, grant) {
  const words = terms.grants[grant.id] ?? { permissions: [], limits: [] };
  const rows = words.permissions.map(({ id: permission, action, limits }) => {
    const isRevoked = grant.permissions.some(({ id, revoked }) => id === permission && revoked);
    const props = { class: "quiet bad", "aria-label": `Revoke ${permission}`, "data-key": grant.id + permission };
    const revoke = button("Revoke", props, async () => {
      const consequence = `${session.nameOf(agent)} will lose its permission to ${action}. This cannot be undone.`;
      if (!(await confirm(`Revoke “${permission}”?`, consequence, "Revoke"))) return;
      await session.control({ type: "revoke_permission", agent, permission });
    });
    const title = capitalised(action === permission ? action : `${permission}: ${action}`);
    const text = h("div", "grow", h("p", isRevoked ? "struck" : "", title));
    text.append(...limits.map((limit) => h("small", "", capitalised(limit))));
    return h("li", "row top", text, isRevoked ? h("span", "chip bad", "Revoked") : revoke);
  });
  const notes = [
    ...words.limits.map(capitalised),
    depth > 0 && "Never more than the agent above it may do, and out of the same budgets",
    !grant.checked && "A stop reaches only the services and guards that use this store",
  ];
  const hasExpired = grant.expires !== null && grant.expires <= session.api.now();
  const until = grant.expires === null ? "" : ` · ${hasExpired ? "expired" : "until"} ${date(grant.expires)}`;
  const small = h(
    "li",
    "tight",
    notes.map((note) => note && h("small", "", note)),
  );
  const summary = h("summary", { "data-key": `summary ${grant.id}` }, `Permissions${until}`);
  return h("details", { "data-key": grant.id }, summary, h("ul", "lines", rows, small));
}

/** @type {(session: Session, agent: Agent) => HTMLElement} */
function controls(session, { agent, parent, paused, restricted, out_of_reach }) {
  const name = session.nameOf(agent);
  /** @type {(role: string, label: string, action: () => unknown, look?: string) => HTMLElement} */
  const control = (role, label, action, look = "") =>
    button(label, { class: look, "data-key": `${role} ${agent} ${parent}` }, action);
  /** @type {(type: string, done: string) => () => Promise<void>} */
  const stop = (type, done) => () =>
    session
      .control({ type, agent })
      .then(() => toast(out_of_reach ? `Recorded, but it does not reach ${name}` : `${name} is ${done}`));
  const revoke = async () => {
    const consequence = "It, and every agent below it, will stop for good. This cannot be undone.";
    if (!(await confirm(`Revoke ${name}?`, consequence, "Revoke"))) return;
    await session.control({ type: "revoke", agent, compromised: false });
  };
  return h(
    "div",
    "wrap",
    paused
      ? control("pause", "Resume", () => showCommand(`Resume ${name}`, "resume", agent))
      : control("pause", "Pause", stop("pause", "paused")),
    restricted
      ? control("restrict", "Unrestrict", () => showCommand(`Unrestrict ${name}`, "unrestrict", agent))
      : control("restrict", "Restrict", stop("restrict", "restricted")),
    control("revoke", "Revoke", revoke, "outline bad"),
  );
}

/** @type {(session: Session, terms: Terms) => HTMLElement | false} */
function services(session, terms) {
  const { disconnected } = session.status;
  const rows = [...new Set([...terms.services, ...disconnected])].sort().map((service) => {
    const isOff = disconnected.includes(service);
    const verb = isOff ? "Reconnect" : "Disconnect";
    const props = {
      class: `quiet ${isOff ? "good" : "bad"}`,
      "aria-label": `${verb} ${service}`,
      "data-key": `service ${service}`,
    };
    const toggle = button(verb, props, () =>
      isOff
        ? showCommand(`Reconnect ${service}`, "reconnect", service)
        : session.control({ type: "disconnect", service }),
    );
    return h("li", "row", h("p", "grow", service, isOff && h("small", "", "Disconnected")), toggle);
  });
  return rows.length > 0 && h("section", "card stack", h("h2", "", "Services"), h("ul", "lines", rows));
}
