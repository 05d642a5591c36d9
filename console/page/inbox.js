// The requests that wait for the person. A card keeps its place and size once it is shown, even when it has been
// answered, so that no button slides under a finger.

import { isFault } from "./api.js";
import { showCommand } from "./dialog.js";
import { button, capitalised, disc, explain, fields, fill, h, heading, icon } from "./dom.js";
import { span } from "./format.js";
import { ask } from "./rules.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{op: string, target: string, field: string | null, change: string | null, detail: string | null}} Effect
 * @typedef {{agent: string, service: string, capability: string, summary: string, effects: Effect[], cost: string | null, risk: string, undo: number | null, context: [string, string][], expires: number, hash: string, lifts: string[], v1: boolean}} Review
 * @typedef {{element: HTMLElement, update: (isWaiting: boolean) => void, isOpen: () => boolean}} Card
 */

/** @type {(session: Session) => import("./session.js").View} */
export function inboxView(session) {
  const why = "When an agent needs more than you have allowed it, its request appears here.";
  const empty = h("div", "card centre", disc("check", "good"), h("h2", "", "Nothing is waiting"), h("p", "soft", why));
  const list = h("div", { class: "stack", "aria-live": "polite" });
  /** @type {Map<string, Card>} */
  const cards = new Map();

  function update() {
    const waiting = new Map(session.inbox.map((item) => [item.id + item.request, item]));
    for (const [key, item] of waiting) {
      if (cards.get(key)?.isOpen()) continue;
      const card = checkedCard(session, item);
      cards.set(key, card);
      list.append(card.element);
    }
    for (const [key, card] of cards) card.update(waiting.has(key));
    empty.hidden = cards.size > 0;
  }
  return { element: h("div", "stack", heading("Inbox"), empty, list), update };
}

/** @type {(session: Session, item: import("./session.js").Waiting) => Card} */
function checkedCard(session, item) {
  try {
    return requestCard(session, item, ask("review", { request: item.request }));
  } catch (error) {
    const why = `A request failed its check, so it cannot be shown or approved. ${explain(error)}.`;
    return { element: h("p", "note bad", why), update() {}, isOpen: () => true };
  }
}

/** @type {(session: Session, item: import("./session.js").Waiting, review: Review) => Card} */
function requestCard(session, { id, request, reason, excesses }, review) {
  const [deadline, problem, actions] = [h("dd", { "aria-live": "off" }), h("div", { role: "alert" }), h("div")];
  /** @type {"waiting" | "sending" | "closed" | "gone"} */
  let state = "waiting";

  /** @type {(tone: import("./dom.js").Tone, symbol: string, text: string) => void} */
  function close(tone, symbol, text) {
    const hadFocus = actions.contains(document.activeElement);
    const outcome = h("p", { class: `note outcome row ${tone}`, tabindex: "-1" }, icon(symbol), text);
    fill(actions, outcome);
    fill(deadline, "–");
    if (hadFocus) outcome.focus({ preventScroll: true });
    state = "closed";
  }

  /** @param {"approval" | "refusal"} verdict */
  async function answer(verdict) {
    if (state !== "waiting") return;
    state = "sending";
    try {
      await session.call("answer", { id, answer: await session.api.sign(verdict, { request }) });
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
    ? () => showCommand("This service takes only your own signature", `parley approve --v1 ${id}`)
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
    h("div", "", h("p", "amount", review.cost ?? "No cost"), h("h2", "", review.summary)),
    limits(review.lifts, excesses, reason),
    h("ul", { class: "tight", "aria-label": "Effects" }, review.effects.map(effect)),
    facts(review, deadline),
    details(review, id),
    actions,
    problem,
  );

  /** @param {boolean} isWaiting */
  function update(isWaiting) {
    const left = review.expires - session.api.now();
    if (state === "waiting" && left <= 0) close("warn", "clock", "Expired. The agent must ask again.");
    else if (state === "waiting" && !isWaiting) close("plain", "check", "No longer waiting");
    else if (state === "waiting") fill(deadline, span(left).replace(/(min|sec)\w+/, "$1"));
    // If it comes back after this, the agent has asked anew.
    if (state === "closed" && !isWaiting) state = "gone";
  }
  return { element, update, isOpen: () => state !== "gone" };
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

/**
 * The context is part of what is approved, so it starts unfolded.
 * @type {(review: Review, id: string) => HTMLElement}
 */
function details({ context, capability, agent, hash }, id) {
  const code = (/** @type {string} */ text) => h("code", "", text);
  const all = fields([
    ...context.map(([name, value]) => /** @type {[string, string]} */ ([capitalised(name), value])),
    ["Capability", code(capability)],
    ["Agent", code(agent)],
    ["Hash", code(hash)],
    ["Request", code(id)],
  ]);
  return h("details", context.length ? { open: "open" } : "", h("summary", "", "Details"), all);
}
