// What one grant lets its agent do: its own permissions, and those of each agent above it.

import { confirm, showCommand } from "./dialog.js";
import { button, capitalised, h } from "./dom.js";
import { date, list } from "./format.js";
import { amounts } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Agent} Agent
 * @typedef {import("./session.js").Permission} Permission
 * @typedef {{id: string, action: string, limits: string[], needed_for: string | null}} Said
 * @typedef {{holder: string, permissions: Said[], limits: string[]}} Words One block of a grant.
 */

/** @type {(session: Session, agent: Agent, grant: import("./session.js").Grant, blocks?: Words[]) => HTMLElement} */
export function permissions(session, agent, grant, blocks = []) {
  const standings = [...grant.inherited, grant.permissions];
  const isOpen = standings.flat().length === 0;
  const parts = blocks.map((words, depth) => {
    const isOwn = depth === blocks.length - 1;
    const rows = words.permissions.map((said) => {
      const permission = standings[depth]?.find(({ id }) => id === said.id);
      return permission && row(said, permission, isOwn && control(session, agent, grant.id, said, permission));
    });
    const anything =
      isOpen && isOwn && h("p", "", `Any action${blocks.some(hasLimits) ? ", within these limits" : ""}`);
    const limits = (anything || hasLimits(words)) && h("li", "", anything, words.limits.map(small));
    const title = !isOwn && h("h3", "caption", `And within the grant of ${session.nameOf(words.holder)}`);
    return h("div", "tight", title, h("ul", "lines", rows, limits));
  });
  const reach = !grant.checked && small("a stop reaches only the agents, services and guards that use this store");
  const until = grant.expires === null ? "" : ` · until ${date(grant.expires)}`;
  const summary = h("summary", { "data-key": `summary ${grant.id}` }, h("span", "", `Permissions${until}`));
  const whole = h("details", { "data-key": grant.id }, summary, h("div", "stack", parts.reverse(), reach));
  return h("div", "tight", !isOpen && gist(standings), whole);
}

/** @param {Words} words */
const hasLimits = ({ limits }) => limits.length > 0;

/** @param {string} text */
const small = (text) => h("small", "", capitalised(amounts(text)));

/** @param {Permission[][]} standings */
function gist(standings) {
  const nearest = standings.findLast((block) => block.length > 0) ?? [];
  const allowed = new Set(nearest.flatMap(({ allows }) => allows));
  const lost = new Set(nearest.flatMap(({ lost }) => lost).filter((kind) => !allowed.has(kind)));
  const can = allowed.size > 0 ? `It may ${list([...allowed])}.` : "It may do nothing.";
  return h("p", "", can, allowed.size > 0 && lost.size > 0 && ` It may not ${list([...lost], "disjunction")}.`);
}

/** @type {(said: Said, permission: Permission, control: HTMLElement | false) => HTMLElement} */
function row({ id, action, limits, needed_for }, { revoked, allows, lost }, control) {
  const isDead = revoked || (allows.length === 0 && lost.length > 0);
  const title = h("p", isDead ? "struck" : "", capitalised(action === id ? action : `${id}: ${action}`));
  const why = revoked
    ? `Revoked. ${needed_for ?? ""}`
    : lost.length > 0 && `It cannot ${list(lost, "disjunction")} under this: another part of the grant rules that out.`;
  return h("li", "row top", h("div", "grow", title, why && h("small", "steps bad", why), limits.map(small)), control);
}

/** @type {(session: Session, agent: Agent, grant: string, said: Said, permission: Permission) => HTMLElement | false} */
function control(session, { agent, depth }, grant, { id, action, needed_for }, { revoked, allows }) {
  const name = session.nameOf(agent);
  /** @type {(verb: string, tone: string, act: () => unknown) => HTMLElement} */
  const offer = (verb, tone, act) =>
    button(verb, { class: `quiet ${tone}`, "aria-label": `${verb} ${id}`, "data-key": grant + id }, act);
  const restore = () => showCommand(`Restore “${id}”`, "grant", "--restore", id, "--to", agent);
  const revoke = async () => {
    const back = depth > 0 ? "The agent above it can delegate it again." : "You can restore it with your own key.";
    const consequence = `${name}, and every agent below it, will lose the permission to ${action}.`;
    if (!(await confirm(`Revoke “${id}”?`, [consequence, needed_for, back].join(" "), "Revoke"))) return;
    await session.stop({ type: "revoke_permission", agent, permission: id }, `Revoke “${id}”`, `“${id}” is revoked`);
  };
  return revoked
    ? depth === 0 && offer("Restore", "good", restore)
    : allows.length > 0 && offer("Revoke", "bad", revoke);
}
