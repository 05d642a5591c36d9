// Spending in the last thirty days, a bar for each of the person's own days.

import { h } from "./dom.js";
import { day } from "./format.js";
import { money } from "./rules.js";

const DAYS = 30;

/**
 * The local midnight that starts the day `ago` days before `now`.
 * @type {(now: number, ago: number) => number}
 */
export function midnight(now, ago) {
  const then = new Date(now * 1000);
  return new Date(then.getFullYear(), then.getMonth(), then.getDate() - ago).getTime() / 1000;
}

/** @type {(totals: Record<string, [number, number][]>, now: number) => HTMLElement[]} */
export function charts(totals, now) {
  const starts = Array.from({ length: DAYS }, (_, index) => midnight(now, DAYS - 1 - index));
  const drawn = Object.entries(totals).map(([currency, slots]) => {
    const byDay = new Map();
    for (const [at, amount] of slots) byDay.set(midnight(at, 0), (byDay.get(midnight(at, 0)) ?? 0) + amount);
    return chart(
      currency,
      starts.map((start) => [start, byDay.get(start) ?? 0]),
    );
  });
  return drawn.length > 0 ? drawn : [h("p", "soft", "Nothing has been spent.")];
}

/** @type {(currency: string, days: [number, number][]) => HTMLElement} */
function chart(currency, days) {
  const show = (/** @type {number} */ amount) => money(Math.min(amount, Number.MAX_SAFE_INTEGER), currency);
  const amounts = days.map(([, amount]) => amount);
  const [most, total] = [Math.max(1, ...amounts), amounts.reduce((sum, amount) => sum + amount)];
  const bars = days.map(([start, amount]) => {
    const bar = h("div", { class: amount > 0 ? "" : "none", title: `${day(start)}: ${show(amount)}` });
    bar.style.height = `${(100 * Math.max(0, amount)) / most}%`;
    return bar;
  });
  const inWords = bars.flatMap((bar) => (bar.className ? [] : bar.title)).join("; ");
  const scale = [day(days[0]?.[0] ?? 0), total > 0 ? `Highest: ${show(most)}` : "", "Today"];
  return h(
    "div",
    "tight",
    h("p", "amount", show(total)),
    h("div", { class: "chart", role: "img", "aria-label": `Spending by day. ${inWords}` }, bars),
    h(
      "p",
      "ends",
      scale.map((text) => h("small", "", text)),
    ),
  );
}
