// The answers that take more than one tap: always, and a refusal with its reason or of many requests at once.

import { show } from "./dialog.js";
import { button, capitalised, fill, h, toast } from "./dom.js";
import { count, span } from "./format.js";
import { amounts } from "./rules.js";

/**
 * @typedef {import("./requests.js").Request} Request
 * @typedef {import("./requests.js").Review} Review
 */

const SECONDS = [30 * 86_400, 7 * 86_400, 86_400, 3600];

/** @type {(options: [value: string, text: string][]) => HTMLSelectElement} */
const select = (options) =>
  h("select", "", ...options.map(([value, text]) => Object.assign(h("option", "", text), { value })));

/** @type {(lines: string[]) => HTMLElement} */
export const bounds = (lines) => h("ul", "bounds", ...lines.map((line) => h("li", "", capitalised(amounts(line)))));

/** @type {(request: Request, choices: NonNullable<Review["always"]>) => Promise<void>} */
export async function approveAlways(request, { kinds, folders }) {
  const kind = select([["", "Choose…"], ...kinds.map(pairOf((it) => `A ${it} that spends no money`))]);
  const folder = select([["", "Only these files"], ...folders.map(pairOf((it) => `All in ${it}`))]);
  const seconds = select(SECONDS.map(String).map(pairOf((it) => span(Number(it)))));
  const chosen = () => ({ kind: kind.value || null, folder: folder.value || null, seconds: Number(seconds.value) });
  const isChosen = () => kinds.length === 0 || kind.value !== "";
  const { always: warning } = request.waiting.outlook;
  const words = h("div", { "aria-live": "polite" });
  const choices = h(
    "div",
    { class: "scroller stack", tabindex: "0", role: "group", "aria-label": "What it covers" },
    warning && h("p", "note warn", amounts(warning)),
    kinds.length > 0 && h("label", "", "What it is", kind),
    folders.length > 0 && h("label", "", "Which files", folder),
    h("label", "", "For how long", seconds),
    words,
  );
  const answer = await show(
    "Approve this, and always",
    (close) => {
      const sign = button("Approve always", "solid good", () => close("yes"));
      const explain = () => {
        sign.disabled = !isChosen();
        fill(words, isChosen() && bounds(request.covers(chosen())));
      };
      choices.onchange = explain;
      explain();
      return [choices, h("div", "pair", cancel(close), sign)];
    },
    "sheet",
  );
  if (answer === "yes") await request.answer("approval", { always: chosen() });
}

/** @type {(request: Request, review: Review) => Promise<void>} */
export async function refuseWithReason(request, { group }) {
  const { session } = request;
  // Those that come while the person reads this are not refused.
  const alike = await session.call("alike", { group });
  const size = alike.length;
  const reason = h("input", { maxlength: "300", autocomplete: "off" });
  const answer = await show("Refuse", (close) => [
    h("label", "", "What to tell the agent", reason),
    size > 1 && button(`Refuse all ${count(size, "like request")}`, "outline bad", () => close("all")),
    h(
      "div",
      "pair",
      cancel(close),
      button("Refuse this one", "solid bad", () => close("one")),
    ),
  ]);
  if (answer === "one") await request.answer("refusal", { reason: reason.value });
  if (answer === "all")
    toast(`Refused ${count(await session.requests.refuseAlike(group, alike, reason.value), "request")}`);
}

/** @type {(text: (value: string) => string) => (value: string) => [string, string]} */
const pairOf = (text) => (value) => [value, text(value)];

/** @type {(close: (value: string) => void) => HTMLElement} */
const cancel = (close) => button("Cancel", "", () => close(""));
