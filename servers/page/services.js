// The services that the person's agents have used or may use, and disconnecting them.

import { showCommand } from "./dialog.js";
import { button, h, redrawing, toast } from "./dom.js";

/** @typedef {import("./session.js").Session} Session */

/** @type {(session: Session, named: () => string[]) => import("./session.js").View} */
export function servicesView(session, named) {
  const rows = h("ul", "lines");
  const redraw = redrawing(rows);
  const id = h("input", { required: "true", pattern: ".*\\S.*", autocomplete: "off", autocapitalize: "off" });
  const form = h("form", "row bottom", h("label", "grow", "Its id", id), h("button", "outline bad", "Disconnect"));
  form.onsubmit = (event) => {
    event.preventDefault();
    // Grants name services by id, so barring a URL would bar nothing.
    if (id.value.includes("://")) return toast("Give the service's id, not its URL");
    void disconnect(session, id.value.trim());
    id.value = "";
  };
  const another = h("details", "", h("summary", "", "Disconnect one that is not listed"), form);

  function update() {
    const { disconnected } = session.status;
    const all = [...new Set([...session.roster.services, ...named(), ...disconnected])].sort();
    rows.hidden = all.length === 0;
    redraw([all, disconnected], () => all.map((service) => row(session, service, disconnected.includes(service))));
    void session.readRoster();
  }
  return { element: h("section", "card stack", h("h2", "", "Services"), rows, another), update };
}

/** @type {(session: Session, service: string) => Promise<void>} */
const disconnect = (session, service) =>
  session.stop({ type: "disconnect", service }, `Disconnect ${service}`, `${service} is disconnected`);

/** @type {(session: Session, service: string, isOff: boolean) => HTMLElement} */
function row(session, service, isOff) {
  const verb = isOff ? "Reconnect" : "Disconnect";
  const props = { class: `quiet ${isOff ? "good" : "bad"}`, "aria-label": `${verb} ${service}`, "data-key": service };
  const toggle = button(verb, props, () =>
    isOff ? showCommand(`Reconnect ${service}`, "reconnect", service) : disconnect(session, service),
  );
  return h("li", "row", h("p", "grow", service, isOff && h("small", "", "Disconnected")), toggle);
}
