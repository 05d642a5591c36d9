// The lasting approvals, and ending one.

import { bounds } from "./answers.js";
import { oneAtATime } from "./api.js";
import { button, h, redrawing } from "./dom.js";
import { moment } from "./format.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {{statement: string, agent: string, by: string, capability: string, bounds: string[], expires: number}} Lasting
 */

/** @type {(session: Session, onRead: (ids: string) => void) => import("./session.js").View} */
export function lastingView(session, onRead) {
  const rows = h("ul", "lines");
  const redraw = redrawing(rows);
  const element = h("section", "card stack", h("h2", "", "Always approved"), rows);
  /** @type {Lasting[]} */
  let all = [];
  let readAt = -1;

  // Only time, or something that the log tells of, changes them.
  const read = oneAtATime(async () => {
    const { logged } = session;
    if (logged === readAt) return;
    all = await session.call("lasting");
    readAt = logged;
    onRead(all.map(({ statement }) => statement).join());
    update();
  });

  function update() {
    const current = all.filter(({ expires }) => session.api.now() < expires);
    element.hidden = current.length === 0;
    redraw(current, () => current.map((lasting) => row(session, lasting)));
    void read();
  }
  return { element, update };
}

/** @type {(session: Session, lasting: Lasting) => HTMLElement} */
function row(session, { statement, agent, by, capability, bounds: lines, expires }) {
  const props = { class: "quiet bad", "aria-label": `Forget ${capability}`, "data-key": statement };
  const forget = button("Forget", props, () =>
    session.stop({ type: "forget", approval: statement }, `Forget ${capability}`, "That approval has ended"),
  );
  const given = h("small", "", `Given ${session.placeOf(by)}, until ${moment(expires)}`);
  const name = h("div", "grow", h("p", "name", h("bdi", "", session.nameOf(agent)), `: ${capability}`), given);
  return h("li", "tight", h("div", "row", name, forget), bounds(lines));
}
