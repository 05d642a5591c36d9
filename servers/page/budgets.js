// An agent's budgets, as bars.

import { capitalised, h } from "./dom.js";
import { count, day } from "./format.js";
import { money } from "./rules.js";

/** @typedef {import("./session.js").Budget} Budget */

/** @type {Record<string, string>} */
const PERIODS = { day: "today", week: "this week", month: "this month", ever: "in all" };

/** @type {(grants: import("./session.js").Grant[]) => HTMLElement[]} */
export function budgets(grants) {
  const all = [...new Map(grants.flatMap((grant) => grant.budgets).map((it) => [it.counter, it])).values()];
  const own = all.filter(({ inherited }) => !inherited);
  // A budget of an agent above is worth a bar only where no bar of this agent's own says what is left of it.
  const adds = (/** @type {Budget} */ budget) =>
    !budget.limited_by && !own.some(({ limited_by }) => limited_by === budget.counter);
  const shown = [...own, ...all.filter((budget) => budget.inherited && adds(budget))];
  return shown.map((budget) => bar(budget, all));
}

/** @type {(budget: Budget, all: Budget[]) => HTMLElement} */
function bar(budget, all) {
  const { unit, max, used, left, every, resets, inherited } = budget;
  const show = (/** @type {number} */ amount) => (unit === "uses" ? count(amount, "use") : money(amount, unit));
  // Each value has a count of its own, so no one bar could show it.
  if (budget.each) {
    const words = `Up to ${show(max)} ${PERIODS[every]} for each ${budget.each}${inherited ? ", from an agent above" : ""}`;
    return h("div", "tight", h("p", "", capitalised(budget.title)), h("small", "", words));
  }
  const share = (/** @type {number} */ amount) => 100 * (max > 0 ? Math.min(1, amount / max) : 1);
  const [label, spent] = [capitalised(budget.title), `${show(used)} of ${show(max)} ${PERIODS[every]}`];
  const [filled, barred] = [h("div"), h("div", "barred")];
  filled.style.width = `${share(used)}%`;
  barred.style.width = `${share(max - left) - share(used)}%`;
  const tone = left === 0 ? "bad" : share(max - left) >= 80 ? "warn" : "good";
  const meter = { role: "meter", "aria-label": label, "aria-valuenow": String(share(used)), "aria-valuetext": spent };
  const notes = [
    inherited && "It belongs to an agent above, and others spend from it too.",
    left < max - used && shortfall(all.find(({ counter }) => counter === budget.limited_by)),
    used > 0 && "An undo gives no budget back.",
  ];
  return h(
    "div",
    "tight",
    h("p", "ends fold", h("span", "", label), h("strong", "", `${show(left)} left`)),
    h("div", { class: `gauge ${tone}`, ...meter }, filled, barred),
    h("p", "ends fold", h("small", "", spent), resets !== null && h("small", "", `Resets ${day(resets)}`)),
    notes.some(Boolean) && h("small", "", notes.filter(Boolean).join(" ")),
  );
}

/** @param {Budget | undefined} other */
function shortfall(other) {
  if (!other) return "It has no permission left to spend this.";
  return `The budget “${other.title}”${other.inherited ? " of an agent above" : ""} leaves no more.`;
}
