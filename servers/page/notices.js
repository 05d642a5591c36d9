// What the person must know whatever tab they are on: that the page is out of date, and what became of their stops.
// Notices lie over the page, so that they move none of its buttons.

import { isFault } from "./api.js";
import { button, byId, explain, h, redrawing, toast } from "./dom.js";
import { count, list } from "./format.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./session.js").Stop} Stop
 */

/** @type {(session: Session) => () => void} */
export function notices(session) {
  // An alert is read aloud whenever it is written.
  const redraw = redrawing(byId("alerts"));
  return () => {
    for (const stop of session.stops) if (stop.state === "holds" && !stop.missed?.length) announce(session, stop);
    const stops = session.state === "ended" ? [] : session.stops.filter(({ state }) => state !== "sending");
    const shown = stops.filter(({ state }) => state !== "recorded" || session.state === "failing");
    const cause = isFault(session.failure, "offline") ? "Connection lost" : explain(session.failure);
    const warning = session.state === "failing" && `${cause}. What you see may be out of date.`;
    redraw([warning, shown], () => [warning && h("p", "note bad", warning), ...shown.map((it) => notice(session, it))]);
  };
}

/** @type {(session: Session, stop: Stop) => void} */
function announce(session, stop) {
  toast(stop.done);
  session.stops = session.stops.filter((other) => other !== stop);
}

/** @type {(session: Session, stop: Stop) => HTMLElement} */
function notice(session, stop) {
  const { control, order, done, state, failure, missed = [] } = stop;
  if (state === "recorded") return h("p", "note plain", `Recorded: ${order}.`);
  const dismiss = button("Dismiss", "quiet", () => session.forget(stop));
  if (state === "holds") {
    const whom = missed.length > 3 ? count(missed.length, "agent") : list(missed.map((key) => session.nameOf(key)));
    const text = `${order}: this is recorded, but does not reach ${whom}.`;
    return h("div", "note bad row", h("p", "grow", text), dismiss);
  }
  const why = isFault(failure, "offline") ? "Take it that this is not in place" : explain(failure);
  const text = h("p", "grow", h("strong", "", `Not confirmed: ${order}.`), ` ${why}.`);
  const again = button("Try again", "quiet", () => session.stop(control, order, done));
  return h("div", "note bad row", text, h("div", "choices", again, dismiss));
}
