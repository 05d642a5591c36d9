// The paired devices.

import { command, confirm } from "./dialog.js";
import { button, disc, h, heading, redrawing } from "./dom.js";
import { date, moment, shortKey } from "./format.js";
import { pushCard } from "./push.js";

/** @type {(session: import("./session.js").Session) => import("./session.js").View} */
export function devicesView(session) {
  const list = h("ul", "card lines");
  const redraw = redrawing(list);

  /** @param {import("./session.js").Approver} approver */
  function row({ key, expires }) {
    const [name, isThis] = [session.nameOf(key), key === session.api.device.key];
    const paired = session.roster.devices[key]?.paired;
    const props = { class: "quiet bad", "aria-label": `Remove ${name}`, "data-key": key };
    const remove = button("Remove", props, async () => {
      const which = isThis ? "This device" : `That device${paired ? `, paired on ${moment(paired)},` : ""}`;
      const consequence = `${which} will see and approve nothing until it is paired again.`;
      if (!(await confirm(`Remove ${name}?`, consequence, "Remove"))) return;
      await session.stop({ type: "revoke", agent: key, compromised: false }, `Remove ${name}`, `${name} is removed`);
    });
    const notes = [
      [isThis && "This device", !name.includes(shortKey(key)) && shortKey(key)].filter(Boolean).join(" · "),
      paired ? `Paired ${moment(paired)}` : "",
      `Until ${date(expires)}`,
    ];
    const text = h("div", "grow", h("p", "", name), ...notes.map((note) => note && h("small", "", note)));
    return h("li", "row", disc("device", isThis ? "good" : "plain"), text, remove);
  }

  function update() {
    redraw([session.status.approvers, session.roster.devices], () => session.status.approvers.map(row));
    void session.readRoster();
  }
  const how = h("p", "soft", "Run this where your own key is, and scan the code that it shows.");
  const another = h("section", "card tight", h("h2", "", "Pair another device"), how, command("pair"));
  return { element: h("div", "stack", heading("Devices"), list, pushCard(session), another), update };
}
