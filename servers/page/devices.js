// The paired devices.

import { command, confirm } from "./dialog.js";
import { button, disc, h, heading, refill } from "./dom.js";
import { date, shortKey } from "./format.js";

/** @type {(session: import("./session.js").Session) => import("./session.js").View} */
export function devicesView(session) {
  const list = h("ul", "card lines");
  let drawn = "";

  /** @param {import("./session.js").Approver} approver */
  function row({ key, name, expires }) {
    const [title, isThis] = [name ?? shortKey(key), key === session.api.device.key];
    const props = { class: "quiet bad", "aria-label": `Remove ${title}`, "data-key": key };
    const remove = button("Remove", props, async () => {
      const consequence = `${isThis ? "This device" : "It"} will see and approve nothing until it is paired again.`;
      if (!(await confirm(`Remove ${title}?`, consequence, "Remove"))) return;
      await session.control({ type: "revoke", agent: key, compromised: false });
    });
    const note = [isThis ? "This device" : shortKey(key), `Until ${date(expires)}`].map((text) => h("small", "", text));
    return h("li", "row", disc("device", isThis ? "good" : "plain"), h("div", "grow", h("p", "", title), note), remove);
  }

  function update() {
    const approvers = JSON.stringify(session.status.approvers);
    if (approvers !== drawn) refill(list, session.status.approvers.map(row));
    drawn = approvers;
  }
  const how = h("p", "soft", "Run this where your own key is, and scan the code that it shows.");
  const another = h("section", "card tight", h("h2", "", "Pair another device"), how, command("pair"));
  return { element: h("div", "stack", heading("Devices"), list, another), update };
}
