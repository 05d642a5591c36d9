// Texts and lists of any length in a bounded space. A fold always says how much more there is.

import { button, h, lines } from "./dom.js";
import { count } from "./format.js";

/**
 * How much is shown at first. Without `lines`, a text's line breaks are escaped. With `open`, the rest is shown elsewhere,
 * at the place that it is given; without, a portion at a time where it stands.
 * @typedef {{chars: number, lines?: number | undefined, items?: number, open?: (place?: string) => unknown}} Room
 */

/** @type {Room} */
export const PLENTY = { chars: 4000, lines: 100, items: 100 };
/** How far a cut moves back so as not to fall in a number or a character. */
const CUT_SLACK = 48;

/**
 * Where the first portion of a text ends.
 * @type {(text: string, room: Room) => number}
 */
function cut(text, { chars, lines = chars }) {
  const most = text.slice(0, chars).split("\n", lines).join("\n").length;
  if (most === text.length || text[most] === "\n") return most;
  const least = Math.max(1, most - CUT_SLACK);
  const space = text.lastIndexOf(" ", most);
  let end = space >= least ? space : most;
  while (end > least && /[\p{N}.,]/u.test(text.charAt(end))) end--;
  return /[\udc00-\udfff]/.test(text.charAt(end)) ? end + 1 : end;
}

/** @type {(text: string, room: Room, look?: string, tag?: "p" | "h2") => HTMLElement} */
export function folded(text, room, look = "", tag = "p") {
  const shown = h(tag, "text");
  const element = h("div", look, shown);
  /** @param {string} rest */
  const extend = (rest) => {
    const end = cut(rest, room);
    shown.append(...(room.lines ? lines(rest.slice(0, end)) : h("p", "", rest.slice(0, end)).childNodes));
    shown.classList.toggle("cut", end < rest.length);
    if (end < rest.length) {
      element.append(more(count(rest.length - end, "more character"), room, () => extend(rest.slice(end))));
    }
  };
  extend(text);
  return element;
}

/** @type {<T>(items: T[], draw: (item: T, index: number) => HTMLElement, room: Room, noun: string, look: string) => HTMLElement} */
export function foldedList(items, draw, room, noun, look) {
  const list = h("ul", look);
  const element = h("div", "", list);
  const extend = (from = 0) => {
    const to = Math.min(items.length, from + (room.items ?? 1));
    list.append(...items.slice(from, to).map((item, index) => draw(item, from + index)));
    if (to < items.length) element.append(more(count(items.length - to, `more ${noun}`), room, () => extend(to)));
  };
  extend();
  return element;
}

/** @type {(what: string, room: Room, extend: () => void) => HTMLElement} */
function more(what, { open }, extend) {
  const element = button(`Show ${what}`, "more", () => {
    if (open) return open(element.closest("[data-place]")?.getAttribute("data-place") ?? undefined);
    extend();
    const holder = element.parentElement;
    element.remove();
    holder?.setAttribute("tabindex", "-1");
    holder?.focus({ preventScroll: true });
  });
  return element;
}

/**
 * One field a line.
 * @type {(fields: [string, string][], room: Room) => HTMLElement}
 */
export function fieldList(fields, room) {
  /** @type {(field: [string, string], index: number) => HTMLElement} */
  const draw = ([label, value], index) => {
    const look = value.includes("\n") || value.length > 30 ? "value block" : "value";
    const name = folded(label, { ...room, lines: undefined }, "label");
    return h("li", { "data-place": `${index} ${label.slice(0, 20)}` }, name, folded(value, room, look));
  };
  return foldedList(fields, draw, room, "field", "fields");
}
