// One request's card. It never changes its size: what is folded opens in a sheet, and news has a place kept for it.

import { approveAlways, refuseWithReason } from "./answers.js";
import { isFault } from "./api.js";
import { showCommand, showSheet } from "./dialog.js";
import { button, capitalised, disc, explain, h, icon, redrawing } from "./dom.js";
import { fieldList, folded, foldedList, PLENTY } from "./fold.js";
import { span } from "./format.js";
import { amounts, money } from "./rules.js";

/**
 * @typedef {import("./dom.js").Tone} Tone
 * @typedef {import("./fold.js").Room} Room
 * @typedef {import("./requests.js").Request} Request
 * @typedef {import("./requests.js").Review} Review
 */

/** @type {Record<string, [Tone, string, string]>} */
const OUTCOMES = {
  approved: ["good", "check", "Approved"],
  refused: ["plain", "cross", "Refused"],
  ran: ["warn", "check", "Went ahead"],
  asked_again: ["plain", "inbox", "Asked again"],
  void: ["plain", "cross", "Void"],
  expired: ["warn", "clock", "Expired"],
};

/** @type {Record<string, string>} */
const SEQUELS = {
  ran: "It no longer needed your answer.",
  asked_again: "A new request has taken its place.",
  void: "Its grant has been revoked or replaced.",
  expired: "Nobody answered. The agent must ask again.",
};

/** @type {(request: Request, review: Review) => import("./session.js").View} */
export function requestCard(request, review) {
  /** @type {Room} */
  const room = { chars: 100, lines: 3, items: 5, open: (place) => showWhole(request, review, place) };
  const [why, footer] = [reasons(request, review, room), answering(request, review)];
  const asks = h("strong", "", h("bdi", "", request.session.nameOf(review.agent)), " asks");
  const who = h("div", "grow", h("p", "", asks), folded(`at ${review.service}`, room, "soft"));
  const details = button("Details", "quiet good", () => showWhole(request, review));
  // Where nobody has described the action, only its arguments say what is at stake.
  const what = particulars(review, room);
  const parts = review.undescribed && !review.in_doubt ? [...what, why.element] : [why.element, ...what];
  // The footer follows the screen only within the body, so it never shows without the heading and the amount above it.
  const body = h("div", "stack", parts, facts(review, details), footer.element);
  const element = h("article", "card stack request", h("div", "row", disc("agent"), who), lead(review, room), body);
  return { element, update: () => [why.update(), footer.update()] };
}

/** @type {(request: Request) => HTMLElement | false} */
export function brief(request) {
  const { review, outcome } = request;
  if (!review || !outcome) return false;
  const [tone, symbol, word] = look(outcome);
  const title = folded(capitalised(review.title), { chars: 100, open: () => showWhole(request, review) }, "name");
  const top = h("div", "ends fold", title, h("span", "money", price(review)));
  const text = h("div", "grow", top, h("small", `steps ${tone}`, word), h("small", "", sequel(request, outcome)));
  return h("article", "row top", disc(symbol, tone), text);
}

/** @param {Review} review */
const price = ({ cost, undescribed }) => cost ?? (undescribed ? "Cost unknown" : "No cost");

/** @type {(outcome: import("./requests.js").Outcome) => [Tone, string, string]} */
const look = ({ state }) => OUTCOMES[state] ?? ["plain", "other", capitalised(state)];

/** @type {(request: Request, outcome: import("./requests.js").Outcome) => string} */
function sequel({ session }, { state, by, cost, denial }) {
  if (denial) return `At this cost it will be denied: ${amounts(denial)}.`;
  const parts = [by && `answered ${session.placeOf(by)}`, cost && `counted as ${money(cost.amount, cost.currency)}`];
  return SEQUELS[state] ?? capitalised(parts.filter(Boolean).join(", and "));
}

/** @type {(review: Review, room: Room) => HTMLElement} */
function lead(review, room) {
  const [title, cost] = [capitalised(review.title), price(review)];
  const size = cost.length > 14 ? "long" : "";
  return h(
    "div",
    "tight",
    folded(title, { ...room, chars: 1.5 * room.chars, lines: undefined }, "title", "h2"),
    review.subtitle && folded(review.subtitle, room, "call"),
    h("p", `amount ${size} ${!review.cost && review.undescribed ? "warn" : ""}`, cost),
  );
}

/** @type {(request: Request, review: Review, room: Room) => import("./session.js").View} */
function reasons(request, { lifts }, room) {
  const { reason, outlook } = request.waiting;
  const figures = lifts.map(() => h("div", "figures"));
  const redraws = figures.map(redrawing);
  const update = () => {
    for (const [index, lines] of request.waiting.outlook.excesses.entries()) {
      redraws[index]?.(lines, () => lines.map((line) => h("p", "", amounts(line))));
    }
  };
  /** @type {(lift: Review["lifts"][0], index: number) => HTMLElement} */
  const draw = ({ heading, note }, index) =>
    h("li", "", folded(heading, room, "name"), note && h("p", "", note), figures[index]);
  const isUnexplained = lifts.some(({ note }, index) => note === null && !outlook.excesses[index]?.length);
  const said = `When it asked, the agent said: ${amounts(reason)}`;
  const quote = (isUnexplained || lifts.length === 0) && folded(said, { ...room, chars: 2 * room.chars }, "said");
  update();
  return { element: h("div", "note warn tight", foldedList(lifts, draw, room, "reason", "tight"), quote), update };
}

/** @type {(review: Review, room: Room) => HTMLElement[]} */
function particulars({ effects, fields, also }, room) {
  /** @param {import("./requests.js").Effect} effect */
  const draw = ({ op, verb, target, notes }) => {
    const what = folded(target, room);
    what.firstElementChild?.prepend(h("strong", "", capitalised(verb.slice(0, room.chars))), " ");
    const text = h("div", "grow", what, ...notes.map((note) => folded(note, room, "soft")));
    return h("li", "row effect", disc(op, op === "delete" ? "bad" : "plain"), text);
  };
  const why = "The service added these terms, which Parley does not know. You approve them too.";
  return [
    effects.length > 0 && foldedList(effects, draw, room.open ? { ...room, items: 3 } : room, "effect", "tight"),
    fields.length > 0 && fieldList(fields, room),
    also.length > 0 && h("div", "note warn tight", h("strong", "", "Also"), h("small", "", why), fieldList(also, room)),
  ].filter((part) => part !== false);
}

/** @type {(review: Review, details: HTMLElement) => HTMLElement} */
function facts({ risk, undo }, details) {
  /** @type {(name: string, tone: string, value: string) => HTMLElement} */
  const fact = (name, tone, value) => h("div", "", h("dt", "", name), h("dd", tone, value));
  const all = h(
    "dl",
    "grow",
    fact("Risk", { low: "", medium: "warn" }[risk] ?? "bad", capitalised(risk)),
    undo ? fact("Undo", "", `For ${span(undo)}`) : fact("Undo", "warn", "Never"),
  );
  return h("div", "facts row", all, details);
}

/** @type {(request: Request, review: Review, place?: string) => Promise<unknown>} */
function showWhole(request, review, place) {
  const { service, capability, agent, hash } = review;
  const { asking, reason } = request.waiting;
  const ids = { Service: service, Capability: capability, Agent: agent, Hash: hash, Request: asking.id };
  const about = fieldList([["The agent said", amounts(reason)], ...Object.entries(ids)], PLENTY);
  const parts = [lead(review, PLENTY), reasons(request, review, PLENTY).element, ...particulars(review, PLENTY), about];
  return showSheet("The whole request", h("div", "stack request", parts), place);
}

/** @type {(request: Request, review: Review) => import("./session.js").View} */
function answering(request, review) {
  const cost = h("input", { placeholder: "20 USD, or 0", autocomplete: "off" });
  const costLabel = review.needs_cost ? "What it costs (required)" : "What it costs (if empty, it is not counted)";
  const refuse = button("Refuse", "", () => request.answer("refusal"));
  const approve = button("Approve", "solid good", () =>
    review.v1
      ? showCommand("This service takes only your own signature", "approve", "--v1", request.waiting.asking.id)
      : request.answer("approval", { cost: cost.value }),
  );
  const barred = h("p", "note plain outcome row", "Cannot be approved");
  const actions = h("div", "", h("div", "pair", refuse, approve, barred));
  const sayWhy = button("Say why…", "more", () => refuseWithReason(request, review));
  const { always } = review;
  const approveAll = always && button("Always…", "more", () => approveAlways(request, always));
  const extras = h("div", "extras", sayWhy, approveAll);
  const [clock, alert] = [h("small", { "aria-live": "off" }), h("div", { role: "alert" })];
  const [redrawAlert, redrawOutcome] = [redrawing(alert), redrawing(actions)];

  function update() {
    const { outcome } = request;
    const left = review.expires - request.session.api.now();
    const [tone, text] = news(request, left);
    redrawAlert([tone, text], () => text && h("p", `note ${tone}`, text));
    clock.textContent = text || outcome ? "" : `Expires in ${span(left)}`;
    approve.hidden = Boolean(request.waiting.outlook.obstacle) || left <= 0;
    barred.hidden = !approve.hidden;
    if (approveAll) approveAll.hidden = approve.hidden;
    const alike = request.session.groups[review.group] ?? 1;
    sayWhy.textContent = alike > 1 ? `Say why, or end all ${alike}…` : "Say why…";
    if (!outcome) return;
    cost.disabled = true;
    extras.classList.add("over");
    const [shade, symbol, word] = look(outcome);
    const hadFocus = actions.contains(document.activeElement);
    redrawOutcome(word, () => h("p", { class: `note outcome row ${shade}`, tabindex: "-1" }, icon(symbol), word));
    if (hadFocus) actions.querySelector("p")?.focus({ preventScroll: true });
  }
  const stated = review.takes_cost && h("label", "", costLabel, cost);
  return { element: h("div", "footer", stated, h("div", "news", clock, alert), actions, extras), update };
}

/** @type {(request: Request, left: number) => [Tone, string | null]} */
function news(request, left) {
  const { outcome, failure, isListed, waiting } = request;
  if (outcome) return [outcome.denial ? "bad" : "plain", sequel(request, outcome)];
  if (!isListed || left <= 0) return ["plain", "Finding out what became of it…"];
  if (isFault(failure, "offline")) return ["bad", "Your answer is not confirmed. Try again."];
  if (isFault(failure, "forbidden")) return ["bad", "This device can no longer answer."];
  if (waiting.outlook.obstacle) return ["bad", `${waiting.outlook.obstacle}.`];
  if (failure) return ["bad", `${explain(failure)}.`];
  return ["warn", waiting.outlook.caution && amounts(waiting.outlook.caution)];
}
