// Spending in the last thirty days, a bar for each of the person's own days.

import { fill, h } from "./dom.js";
import { fieldList, PLENTY } from "./fold.js";
import { count, day, midnight } from "./format.js";
import { money } from "./rules.js";

/**
 * @typedef {[start: number, amount: number][]} Slots
 * @typedef {{start: number, paid: number, refunded: number}} Day
 */

const DAYS = 30;

/** @type {(spent: {totals: Record<string, Slots>, refunds: Record<string, Slots>, unknown: Slots}, now: number) => HTMLElement[]} */
export function charts({ totals, refunds, unknown }, now) {
  const starts = Array.from({ length: DAYS }, (_, index) => midnight(now, DAYS - 1 - index));
  /** @type {(slots?: Slots) => number[]} */
  const byDay = (slots = []) => {
    const days = Map.groupBy(slots, ([at]) => midnight(at, 0));
    return starts.map((start) => sum(days.get(start)?.map(([, amount]) => amount) ?? []));
  };
  const drawn = Object.keys({ ...totals, ...refunds }).map((currency) => {
    const [paid, refunded] = [byDay(totals[currency]), byDay(refunds[currency])];
    const days = starts.map((start, index) => ({ start, paid: paid[index] ?? 0, refunded: refunded[index] ?? 0 }));
    return chart(currency, days);
  });
  const uncounted = sum(byDay(unknown));
  if (uncounted > 0) drawn.push(h("p", "note warn", `Not counted: ${count(uncounted, "action")} at an unknown cost.`));
  return drawn.length > 0 ? drawn : [h("p", "soft", "Nothing has been spent.")];
}

/** @param {number[]} amounts */
const sum = (amounts) =>
  Math.min(
    Number.MAX_SAFE_INTEGER,
    amounts.reduce((total, amount) => total + amount, 0),
  );

/** @type {(currency: string, days: Day[]) => HTMLElement} */
function chart(currency, days) {
  const show = (/** @type {number} */ amount) => money(amount, currency);
  /** @param {Omit<Day, "start">} day */
  const inWords = ({ paid, refunded }) => (refunded ? `${show(paid)} counted, ${show(refunded)} refunded` : show(paid));
  const all = { paid: sum(days.map(({ paid }) => paid)), refunded: sum(days.map(({ refunded }) => refunded)) };
  const most = Math.max(1, ...days.map(({ paid }) => paid));
  const reading = h("small", "reading");
  const bars = days.map((it) => {
    const bar = h("div", it.paid > 0 ? "" : "none");
    bar.style.height = `${(100 * Math.max(0, it.paid)) / most}%`;
    return h("div", "", bar);
  });
  /** @param {number} index */
  const choose = (index) => {
    const chosen = days[index];
    if (!chosen) return;
    for (const bar of bars) bar.className = bar === bars[index] ? "chosen" : "";
    fill(reading, `${day(chosen.start)}: ${inWords(chosen)}`);
  };
  const picture = h("div", { class: "chart", "aria-hidden": "true" }, bars);
  picture.onpointerdown = picture.onpointermove = ({ clientX }) => {
    const { left, width } = picture.getBoundingClientRect();
    choose(Math.floor((DAYS * (clientX - left)) / width));
  };
  const busy = days.filter(({ paid, refunded }) => paid || refunded);
  choose(days.indexOf(busy.at(-1) ?? /** @type {Day} */ (days.at(-1))));
  /** @type {[string, string][]} */
  const table = busy.reverse().map((it) => [day(it.start), inWords(it)]);
  const net = show(all.paid - all.refunded);
  return h(
    "div",
    "tight",
    h("p", `amount ${net.length > 14 ? "long" : ""}`, net),
    all.refunded > 0 && h("small", "", inWords(all)),
    picture,
    h("p", "ends", h("small", "", day(days[0]?.start ?? 0)), h("small", "", "Today")),
    reading,
    h("details", { "data-key": currency }, h("summary", "", "Each day"), fieldList(table, PLENTY)),
  );
}
