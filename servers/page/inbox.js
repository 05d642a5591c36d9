// The requests that wait for the person. While any waits, every card keeps its place and size, even one that has been
// answered, so that no button slides under a finger.

import { isFault } from "./api.js";
import { showCommand } from "./dialog.js";
import { button, capitalised, disc, explain, fields, fill, h, heading, icon } from "./dom.js";
import { span } from "./format.js";
import { ask } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{op: string, target: string, field: string | null, change: string | null, detail: string | null}} Effect
 * @typedef {{agent: string, service: string, capability: string, summary: string, effects: Effect[], cost: string | null, undescribed: boolean, takes_cost: boolean, needs_cost: boolean, risk: string, undo: number | null, context: [string, string][], also: [string, string][], expires: number, hash: string, lifts: string[], v1: boolean}} Review
 * @typedef {{element: HTMLElement, update: (isWaiting: boolean) => void, isOpen: () => boolean, brief: () => HTMLElement | false}} Card
 */

/** How long an outcome stays on its card, at least. */
const LINGER_MS = 3000;

/** @type {(session: Session) => import("./session.js").View} */
export function inboxView(session) {
  const why = "When an agent needs more than you have allowed it, its request appears here.";
  const empty = h("div", "card centre", disc("check", "good"), h("h2", "", "Nothing is waiting"), h("p", "soft", why));
  const list = h("div", { class: "stack", "aria-live": "polite" });
  const [top, briefs] = [heading("Inbox"), h("div", "card lines")];
  const more = h("p", "note plain");
  const earlier = h("section", "tight", h("h2", "caption", "Earlier"), briefs);
  /** @type {{key: string, card: Card}[]} */
  let cards = [];
  let lastOpen = 0;

  function update() {
    const waiting = new Map(session.inbox.map((item) => [item.id + item.request, item]));
    if (cards.some(({ card }) => card.isOpen())) lastOpen = performance.now();
    else if (performance.now() - lastOpen > LINGER_MS) tidy();
    for (const [key, item] of waiting) {
      if (cards.some((shown) => shown.key === key && shown.card.isOpen())) continue;
      const card = checkedCard(session, item);
      cards.push({ key, card });
      list.append(card.element);
    }
    for (const { key, card } of cards) card.update(waiting.has(key));
    empty.hidden = cards.length > 0;
    more.hidden = session.more === 0;
    more.textContent = `${session.more} more will show as these are answered.`;
    earlier.hidden = briefs.childElementCount === 0;
  }

  /** Makes room at the top for the next request. */
  function tidy() {
    if (list.contains(document.activeElement)) top.focus();
    for (const { card } of cards) briefs.prepend(card.brief() || "");
    cards = [];
    fill(list);
  }
  return { element: h("div", "stack", top, h("div", "", empty, list), more, earlier), update };
}

/** @type {(session: Session, item: import("./session.js").Waiting) => Card} */
function checkedCard(session, item) {
  try {
    return requestCard(session, item, ask("review", { request: item.request }));
  } catch (error) {
    const why = `A request failed its check, so it cannot be shown or approved. ${explain(error)}.`;
    let isOpen = true;
    const update = (/** @type {boolean} */ isWaiting) => {
      isOpen &&= isWaiting;
    };
    return { element: h("p", "note bad", why), update, isOpen: () => isOpen, brief: () => false };
  }
}

/** @type {(session: Session, item: import("./session.js").Waiting, review: Review) => Card} */
function requestCard(session, { id, request, reason, excesses }, review) {
  const [deadline, problem, actions] = [h("dd", { "aria-live": "off" }), h("div", { role: "alert" }), h("div")];
  /** @type {"waiting" | "sending" | "closed" | "gone"} */
  let state = "waiting";
  /** @type {HTMLElement | false} */
  let brief = false;
  const cost = h("input", { placeholder: "20 USD, or 0", autocomplete: "off" });
  const costLabel = review.needs_cost ? "What it costs" : "What it costs, if it is to be counted";

  /** @type {(tone: import("./dom.js").Tone, symbol: string, text: string) => void} */
  function close(tone, symbol, text) {
    const hadFocus = actions.contains(document.activeElement);
    const outcome = h("p", { class: `note outcome row ${tone}`, tabindex: "-1" }, icon(symbol), text);
    fill(actions, outcome);
    fill(deadline, "–");
    if (hadFocus) outcome.focus({ preventScroll: true });
    const title = h("p", "ends", h("strong", "", review.summary), review.cost && h("span", "money", review.cost));
    brief = h("article", "row top", disc(symbol, tone), h("div", "grow", title, h("small", "", text)));
    state = "closed";
  }

  /** @param {"approval" | "refusal"} verdict */
  async function answer(verdict) {
    if (state !== "waiting") return;
    state = "sending";
    try {
      await session.call("answer", { id, answer: await session.api.sign(verdict, { request, cost: cost.value }) });
      problem.hidden = true;
      if (verdict === "approval") close("good", "check", "Approved");
      else close("plain", "cross", "Refused");
    } catch (error) {
      state = "waiting";
      problem.hidden = false;
      const why = isFault(error, "forbidden") ? "This device can no longer answer" : explain(error);
      fill(problem, h("p", "note bad", `${why}.`));
    }
    await session.refresh();
  }

  const approve = review.v1
    ? () => showCommand("This service takes only your own signature", "approve", "--v1", id)
    : () => answer("approval");
  const refuse = button("Refuse", "", () => answer("refusal"));
  fill(actions, h("div", "pair", refuse, button("Approve", "solid good", approve)));
  problem.hidden = true;

  const element = h(
    "article",
    "card stack request",
    h(
      "div",
      "row",
      disc("agent"),
      h("p", "", who(session, review), h("br"), h("span", "soft", `at ${review.service}`)),
    ),
    h(
      "div",
      "",
      h("p", "amount", review.cost ?? (review.undescribed ? "Cost unknown" : "No cost")),
      h("h2", "", review.summary),
    ),
    limits(review.lifts, excesses, reason),
    h("ul", { class: "tight", "aria-label": "Effects" }, review.effects.map(effect)),
    review.context.length > 0 && fields(review.context.map(([name, value]) => [capitalised(name), value])),
    review.also.length > 0 && also(review.also),
    facts(review, deadline),
    details(review, id),
    review.takes_cost && h("label", "tight", costLabel, cost),
    actions,
    problem,
  );

  /** @param {boolean} isWaiting */
  function update(isWaiting) {
    const left = review.expires - Math.max(session.api.now(), session.read_at);
    if (state === "waiting" && left <= 0) close("warn", "clock", "Expired. The agent must ask again.");
    else if (state === "waiting" && !isWaiting) close("plain", "check", "No longer waiting");
    else if (state === "waiting") fill(deadline, span(left).replace(/(min|sec)\w+/, "$1"));
    // If it comes back after this, the agent has asked anew.
    if (state === "closed" && !isWaiting) state = "gone";
  }
  return { element, update, isOpen: () => state !== "gone", brief: () => brief };
}

/** @type {(session: Session, review: Review) => HTMLElement} */
const who = (session, { agent }) => h("strong", "", `${session.nameOf(agent)} asks`);

/** @type {(lifts: string[], excesses: (string | null)[], reason: string) => HTMLElement} */
function limits(lifts, excesses, reason) {
  const lines = lifts.map((limit, index) => {
    const excess = excesses[index];
    return h("p", "", h("strong", "", `${excess ? "Over" : "Because of"} ${limit}`), excess && h("br"), excess);
  });
  return h("div", "note warn tight", lines, !excesses.some(Boolean) && h("small", "", `The agent says: ${reason}`));
}

/** @param {Effect} effect */
function effect({ op, target, field, change, detail }) {
  const what = h("p", "", h("strong", "", capitalised(op)), ` ${target}${field ? `.${field}` : ""}`);
  const more = [change, detail].map((text) => text && h("p", "soft", text));
  return h("li", "row", disc(op, op === "delete" ? "bad" : "plain"), h("div", "", what, more));
}

/** @type {(review: Review, deadline: HTMLElement) => HTMLElement} */
function facts({ risk, undo }, deadline) {
  /** @type {(name: string, value: HTMLElement) => HTMLElement} */
  const fact = (name, value) => h("div", "", h("dt", "", name), value);
  return h(
    "dl",
    "facts",
    fact("Risk", h("dd", { low: "", medium: "warn" }[risk] ?? "bad", capitalised(risk))),
    fact("Undo", undo ? h("dd", "", `For ${span(undo)}`) : h("dd", "warn", "Never")),
    fact("Expires in", deadline),
  );
}

/** @param {Review["also"]} unknown */
function also(unknown) {
  const why = "The service added these terms, which Parley does not know. You approve them too.";
  const terms = unknown.map(([path, value]) => h("li", "", h("code", "", `${path}: ${value}`)));
  return h("div", "note warn tight", h("strong", "", "Also"), h("small", "", why), h("ul", "", terms));
}

/** @type {(review: Review, id: string) => HTMLElement} */
function details({ capability, agent, hash }, id) {
  const ids = Object.entries({ Capability: capability, Agent: agent, Hash: hash, Request: id });
  const all = fields(ids.map(([name, value]) => [name, h("code", "", value)]));
  return h("details", "", h("summary", "", "Details"), all);
}
