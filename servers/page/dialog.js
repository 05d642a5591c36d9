// Asking before what is final, showing what is long, and showing the command for what only the principal may do.

import { button, fill, h } from "./dom.js";
import { ask } from "./rules.js";

/**
 * @param {string} title
 * @param {(close: (value: string) => void) => import("./dom.js").Child[]} content
 * @returns {Promise<string>}
 */
export function show(title, content, look = "") {
  const dialog = h("dialog", { class: look, "aria-labelledby": "dialog-title" });
  const parts = content((value) => dialog.close(value));
  dialog.append(h("div", "stack", h("h2", { id: "dialog-title" }, title), parts));
  document.body.appendChild(dialog).showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue);
    };
  });
}

/** @type {(title: string, consequence: string, verb: string) => Promise<boolean>} */
export async function confirm(title, consequence, verb) {
  const answer = await show(title, (close) => {
    const cancel = button("Cancel", "", () => close(""));
    const proceed = button(verb, "solid bad", () => close("yes"));
    return [h("p", "soft", consequence), h("div", "pair", cancel, proceed)];
  });
  return answer === "yes";
}

/** @type {(title: string, ...words: string[]) => Promise<unknown>} */
export function showCommand(title, ...words) {
  const why = "A paired device cannot do this. Run it where your own key is:";
  return show(title, (close) => [h("p", "soft", why), command(...words), button("Done", "", () => close(""))]);
}

/**
 * Shows `content`, scrolled to its part with the given `data-place`.
 * @type {(title: string, content: HTMLElement, place?: string) => Promise<unknown>}
 */
export function showSheet(title, content, place) {
  const scroller = h("div", { class: "scroller", tabindex: "0", role: "group", "aria-label": title }, content);
  const closed = show(title, (close) => [scroller, button("Close", "", () => close(""))], "sheet");
  [...content.querySelectorAll("[data-place]")].find((it) => it.getAttribute("data-place") === place)?.scrollIntoView();
  return closed;
}

/** @param {string[]} words The arguments of `parley`. */
export function command(...words) {
  const code = h("code", "", ask("command", words));
  const copy = button("Copy", "quiet good", async () => {
    await navigator.clipboard.writeText(code.textContent ?? "");
    fill(copy, "Copied");
  });
  return h("div", "command", code, copy);
}
