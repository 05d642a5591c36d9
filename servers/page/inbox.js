// The requests that wait for the person. While any waits, every card keeps its place and size, even one that has been
// answered, so that no button slides under a finger.

import { brief, requestCard } from "./card.js";
import { disc, explain, fill, h, heading, redrawing } from "./dom.js";
import { count } from "./format.js";

/**
 * @typedef {import("./session.js").View} View
 * @typedef {import("./requests.js").Request} Request
 */

/** How long an outcome stays on its card, at least. */
const LINGER_MS = 3000;

/** @type {(session: import("./session.js").Session) => View} */
export function inboxView(session) {
  const why = "When an agent needs more than you have allowed it, its request appears here.";
  const empty = h("div", "card centre", disc("check", "good"), h("h2", "", "Nothing is waiting"), h("p", "soft", why));
  const list = h("div", { class: "stack", "aria-live": "polite" });
  const [top, more, briefs] = [heading("Inbox"), h("p", "note plain"), h("div", "card lines")];
  const earlier = h("section", "tight", h("h2", "caption", "Earlier"), briefs);
  const redrawBriefs = redrawing(briefs);
  /** @type {Map<Request, View>} */
  const cards = new Map();
  let lastOpen = 0;

  function update() {
    if ([...cards.keys()].some(isOpen)) lastOpen = performance.now();
    else if (performance.now() - lastOpen > LINGER_MS) tidy();
    const all = session.requests.all();
    for (const request of all.filter((it) => isOpen(it) && !cards.has(it))) {
      const card = request.review ? requestCard(request, request.review) : flawCard(request);
      cards.set(request, card);
      list.append(card.element);
    }
    for (const card of cards.values()) card.update();
    const unseen = session.more + all.filter((it) => it.isListed && !it.review && !it.flaw).length;
    empty.hidden = cards.size > 0 || unseen > 0;
    more.hidden = unseen === 0;
    more.textContent = `${count(unseen, "more request")} ${session.more ? "will show as these are answered" : "on the way"}.`;
    const ended = all.filter((it) => it.outcome && !cards.has(it)).reverse();
    earlier.hidden = ended.length === 0;
    redrawBriefs(
      ended.map(({ waiting, outcome }) => [waiting.asking, outcome]),
      () => ended.map(brief),
    );
  }

  /** Makes room at the top for the next request. */
  function tidy() {
    if (list.contains(document.activeElement)) top.focus();
    cards.clear();
    fill(list);
  }
  return { element: h("div", "stack", top, h("div", "", empty, list), more, earlier), update };
}

/** @param {Request} request */
const isOpen = ({ review, flaw, outcome, isListed }) => Boolean(review ? !outcome : flaw && isListed);

/** @type {(request: Request) => View} */
function flawCard({ flaw }) {
  const why = `A request failed its check, so it cannot be shown or approved. ${explain(flaw)}.`;
  return { element: h("p", "note bad", why), update: () => {} };
}
