// The tree of agents, what each may do, and the controls that take it away.

import { bounds } from "./answers.js";
import { oneAtATime } from "./api.js";
import { budgets } from "./budgets.js";
import { command, confirm, showCommand } from "./dialog.js";
import { button, capitalised, disc, h, heading, redrawing } from "./dom.js";
import { date, moment, shortKey } from "./format.js";
import { lastingView } from "./lasting.js";
import { permissions } from "./permissions.js";
import { servicesView } from "./services.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Agent} Agent
 * @typedef {{grants: Record<string, import("./permissions.js").Words[]>, worst: Record<string, string[]>, services: string[]}} Terms
 */

/** @type {Record<string, [import("./dom.js").Tone, string]>} */
const STATES = {
  ACTIVE: ["good", ""],
  UNVERIFIED: ["warn", "Until you are verified, it cannot buy or do anything above low risk."],
  CREATED: ["plain", "It has no grant, so it can do nothing."],
  IDLE: ["plain", "Its grant allows nothing at present: it is outside its dates or hours, or has no permission left."],
  EXPIRED: ["warn", ""],
  RESTRICTED: ["warn", "It must ask you before every change."],
  PAUSED: ["warn", "It can do nothing until it is resumed."],
  REVOKED: ["bad", ""],
  COMPROMISED: ["bad", ""],
};

/** @type {(session: Session) => import("./session.js").View} */
export function agentsView(session) {
  /** @type {Terms} */
  let terms = { grants: {}, worst: {}, services: [] };
  let termsFor = "";
  const [body, services] = [h("div"), servicesView(session, () => terms.services)];
  let approvals = "";
  const lasting = lastingView(session, (ids) => {
    approvals = ids;
    void readTerms();
  });
  const redraw = redrawing(body);

  // What a grant says never changes, and what it can cost only with the lasting approvals.
  const readTerms = oneAtATime(async () => {
    const ids = session.status.agents.flatMap(({ grants }) => grants.map(({ id }) => id)).join() + approvals;
    if (ids === termsFor) return;
    terms = await session.call("terms");
    termsFor = ids;
    update();
  });

  function update() {
    const ended = session.status.agents.flatMap(({ grants }) => grants.map((it) => hasExpired(session, it)));
    redraw([session.status, termsFor, ended], () => tree(session, terms));
    lasting.update();
    services.update();
    void readTerms();
  }
  return { element: h("div", "stack", heading("Agents"), body, lasting.element, services.element), update };
}

/** @type {(session: Session, grant: import("./session.js").Grant) => boolean} */
const hasExpired = (session, { expires }) => expires !== null && expires <= session.api.now();

/** @type {(session: Session, terms: Terms) => HTMLElement | undefined} */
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
  return lists[0];
}

/** @type {(session: Session, terms: Terms, agent: Agent) => HTMLElement} */
function agentCard(session, terms, agent) {
  const [tone, meaning] = STATES[agent.state] ?? ["plain", ""];
  const isInherited = { PAUSED: !agent.paused, RESTRICTED: !agent.restricted }[agent.state];
  const role = agent.primary ? "Primary" : agent.depth > 0 ? "Delegated" : "Agent";
  const [name, key] = [session.nameOf(agent.agent), shortKey(agent.agent)];
  const title = h("div", "grow", h("h2", "", name), h("small", "", name.includes(key) ? role : `${role} · ${key}`));
  const state = h("span", `chip ${tone}`, capitalised(agent.state.toLowerCase()));
  const card = h("article", "card stack", h("div", "row", disc("agent", tone), title, state));
  if (tone === "bad") return card;

  const isUnbound = agent.out_of_reach && agent.out_of_reach.recorded !== agent.state;
  const unrevoked = agent.grants.filter((grant) => !grant.revoked);
  const live = unrevoked.filter((grant) => !hasExpired(session, grant));
  const why = isInherited ? `An agent above it is ${agent.state.toLowerCase()}.` : meaning;
  const parts = [
    why && h("p", `note ${tone}`, why),
    unrevoked.length > 0 && live.length === 0 && expiry(agent, Math.max(...unrevoked.map((it) => it.expires ?? 0))),
    agent.out_of_reach && outOfReach(agent.out_of_reach.until, Boolean(isUnbound)),
    ...budgets(live),
    ...live.map((grant) => permissions(session, agent, grant, terms.grants[grant.id])),
    ...live.map(({ id }) => worstCase(id, terms.worst[id])),
    controls(session, agent),
  ];
  card.append(...parts.flatMap((part) => part || []));
  return card;
}

/** @type {(grant: string, lines?: string[]) => HTMLElement | undefined} */
function worstCase(grant, lines) {
  const summary = h("summary", { "data-key": `worst summary ${grant}` }, h("span", "", "The most that it can spend"));
  return lines && h("details", { "data-key": `worst ${grant}` }, summary, bounds(lines));
}

/** @type {(agent: Agent, ended: number) => HTMLElement} */
function expiry({ agent, depth }, ended) {
  const how = depth > 0 ? "The agent above it must delegate to it again." : "To renew it, run this where your key is:";
  const note = h("p", "note warn", `Its grant expired on ${moment(ended)}. ${how}`);
  return h("div", "tight", note, depth === 0 && command("grant", "--exp", "30d", "--to", agent));
}

/** @type {(until: number | null, isUnbound: boolean) => HTMLElement} */
function outOfReach(until, isUnbound) {
  const stop = isUnbound ? "A stop is recorded, but does not reach it" : "A stop here cannot reach it";
  const end = until === null ? "for ever" : `until ${date(until)}`;
  const why = `it runs elsewhere, under a grant that does not name this authority and works ${end}`;
  return h("p", `note ${isUnbound ? "bad" : "plain"}`, `${stop}: ${why}. What it spends there is unknown here.`);
}

/** @type {(session: Session, agent: Agent) => HTMLElement} */
function controls(session, { agent, parent, paused, restricted }) {
  const name = session.nameOf(agent);
  /** @type {(role: string, label: string, action: () => unknown, look?: string) => HTMLElement} */
  const control = (role, label, action, look = "") =>
    button(label, { class: look, "data-key": `${role} ${agent} ${parent}` }, action);
  /** @type {(type: string, done: string) => () => Promise<void>} */
  const stop = (type, done) => () =>
    session.stop({ type, agent }, `${capitalised(type)} ${name}`, `${name} is ${done}`);
  const revoke = async () => {
    const consequence = "It, and every agent below it, will stop for good. This cannot be undone.";
    if (!(await confirm(`Revoke ${name}?`, consequence, "Revoke"))) return;
    await session.stop({ type: "revoke", agent, compromised: false }, `Revoke ${name}`, `${name} is revoked`);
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
