// Building the page. Text goes in only here, as text nodes, and always in its legible form.

import { ask, legible } from "./rules.js";

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {"good" | "warn" | "bad" | "plain"} Tone */

/**
 * An element. `props` is its class, or its attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} props
 * @param {(Child | Child[])[]} children
 */
export function h(tag, props = "", ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props } : props)) {
    if (value) element.setAttribute(name, legible(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * Replaces an element's children.
 * @param {Element} element
 * @param {(Child | Child[])[]} children
 */
export function fill(element, ...children) {
  const nodes = children.flat().flatMap((child) => (typeof child === "string" ? textNodes(child) : child || []));
  element.replaceChildren(...nodes);
}

/** @type {(text: string) => (Node | string)[]} */
const textNodes = (text) =>
  ask("pieces", text).map((/** @type {string} */ piece, /** @type {number} */ index) =>
    index % 2 ? Object.assign(document.createElement("span"), { className: "whole", textContent: piece }) : piece,
  );

/**
 * A text with its own line breaks.
 * @type {(text: string) => (Node | string)[]}
 */
export const lines = (text) => text.split(/\r?\n/).flatMap((line, index) => [index ? "\n" : "", ...textNodes(line)]);

/**
 * Gives a function that fills `element` with what `draw` makes, unless `facts` are as they were the last time.
 * @type {(element: HTMLElement) => (facts: unknown, draw: () => Child | Child[]) => void}
 */
export function redrawing(element) {
  let drawn = "";
  return (facts, draw) => {
    const now = JSON.stringify([facts]);
    if (now !== drawn) refill(element, draw());
    drawn = now;
  };
}

/**
 * Like `fill`, but what was focused or unfolded stays so. Such elements are known by their `data-key`.
 * @param {HTMLElement} element
 * @param {(Child | Child[])[]} children
 */
function refill(element, ...children) {
  const keyed = () => /** @type {NodeListOf<HTMLElement>} */ (element.querySelectorAll("[data-key]"));
  const before = new Map([...keyed()].map((old) => [old.dataset.key, old]));
  const focused = document.activeElement;
  fill(element, ...children);
  for (const fresh of keyed()) {
    const old = before.get(fresh.dataset.key);
    if (old?.hasAttribute("open")) fresh.setAttribute("open", "");
    if (old && old === focused) fresh.focus({ preventScroll: true });
  }
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * A button that ignores presses while its action runs, and reports a failure.
 * @param {Child | Child[]} label
 * @param {string | Record<string, string>} props
 * @param {() => unknown} action
 */
export function button(label, props, action) {
  const element = h("button", props, label);
  element.type = "button";
  element.onclick = async () => {
    if (element.ariaDisabled) return;
    // Unlike `disabled`, this keeps the keyboard's focus.
    element.ariaDisabled = "true";
    try {
      await action();
    } catch (error) {
      toast(explain(error));
    }
    element.ariaDisabled = null;
  };
  return element;
}

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {unknown} error */
export const explain = (error) => capitalised(error instanceof Error ? error.message : String(error));

/** @param {string} text */
export function toast(text) {
  const message = h("p", "", text);
  byId("toast").append(message);
  if (byId("toast").childElementCount > 2) byId("toast").firstElementChild?.remove();
  setTimeout(() => message.remove(), 5000);
}

const ICONS = {
  inbox: "M3 13h5l2 3h4l2-3h5M3 13l3-8h12l3 8v6H3z",
  agent: "M7 8h10a3 3 0 0 1 3 3v6a3 3 0 0 1-3 3H7a3 3 0 0 1-3-3v-6a3 3 0 0 1 3-3zM12 8V4M9 13v2M15 13v2",
  activity: "M3 12h4l3-7 4 14 3-7h4",
  device: "M9 3h6a2 2 0 0 1 2 2v14a2 2 0 0 1-2 2H9a2 2 0 0 1-2-2V5a2 2 0 0 1 2-2zM11 18h2",
  check: "m5 13 4 4L19 7",
  cross: "m6 6 12 12M18 6 6 18",
  clock: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18zM12 7v5l3 2",
  alert: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  lock: "M6 11h12v9H6zM8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
  eye: "M2 12c5-8 15-8 20 0-5 8-15 8-20 0zM12 9.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5z",
  undo: "M8 5 4 9l4 4M4 9h10a5 5 0 0 1 0 10h-3",
  create: "M12 5v14M5 12h14",
  update: "m4 20 1-5L16 4l4 4L9 19z",
  delete: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  send: "M21 3 3 10l7 4 4 7zM21 3 10 14",
  charge: "M3 6h18v12H3zM3 10h18",
  other: "M12 9a3 3 0 1 0 0 6 3 3 0 0 0 0-6z",
};

/** @param {string} name */
export function icon(name) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
  path.setAttribute("d", Object.hasOwn(ICONS, name) ? ICONS[/** @type {keyof typeof ICONS} */ (name)] : ICONS.other);
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.classList.add("icon");
  svg.ariaHidden = "true";
  return svg;
}

/** @type {(name: string, tone?: Tone) => HTMLElement} */
export const disc = (name, tone = "plain") => h("span", `disc ${tone}`, icon(name));

/** @param {string} title */
export const heading = (title) => h("h1", { tabindex: "-1", "data-key": "heading" }, title);
