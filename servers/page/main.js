// Starts the page: pairs if the link says so, then shows the tabs and keeps them fresh.

import { activityView } from "./activity.js";
import { agentsView } from "./agents.js";
import { pause } from "./api.js";
import { onNewPairing, storedJoining, storedPairing } from "./device.js";
import { devicesView } from "./devices.js";
import { showCommand } from "./dialog.js";
import { button, byId, disc, explain, fill, h, icon } from "./dom.js";
import { inboxView } from "./inbox.js";
import { notices } from "./notices.js";
import { INVITATION, pair, screen, showEnded, showUnpaired } from "./pairing.js";
import { loadRules } from "./rules.js";
import { Session } from "./session.js";

const POLL_MS = 1500;

const INBOX = { hash: "#inbox", title: "Inbox", symbol: "inbox", open: inboxView };
const TABS = [
  INBOX,
  { hash: "#agents", title: "Agents", symbol: "agent", open: agentsView },
  { hash: "#activity", title: "Activity", symbol: "activity", open: activityView },
  { hash: "#devices", title: "Devices", symbol: "device", open: devicesView },
];

async function start() {
  await loadRules(await (await fetch("console/rules.wasm")).arrayBuffer());
  if (!isSecureContext) {
    const why = "A browser makes keys only on a secure page. Open the console at an https:// address, or at localhost.";
    return screen(disc("lock", "warn"), "This page needs HTTPS", h("p", "soft", why));
  }
  addEventListener("hashchange", () => location.hash.startsWith(INVITATION) && location.reload());
  onNewPairing(() => location.reload());
  if (!(await pair())) return;
  const pairing = await storedPairing();
  if (!pairing) return showUnpaired("This device is not paired", "Only a paired device can see or change anything.");
  await run(new Session(pairing));
}

/** @param {Session} session */
async function run(session) {
  const chrome = [tabs(session), paymentsSwitch(session)];
  /** @type {import("./session.js").View | undefined} */
  let view;
  const open = () => {
    view = currentTab().open(session);
    fill(byId("view"), view.element);
    scrollTo(0, 0);
    draw();
    view.element.querySelector("h1")?.focus();
  };
  const draw = () => {
    for (const update of chrome) update();
    void view?.update();
  };
  session.addEventListener("change", notices(session));
  session.addEventListener("change", () => {
    if (session.state === "ended") return leave(session);
    if (view) draw();
    else if (session.state === "live") open();
  });
  addEventListener("hashchange", () => view && session.state !== "ended" && open());
  document.addEventListener("visibilitychange", () => document.hidden || session.refresh());
  while (session.state !== "ended") {
    await session.refresh();
    await pause(document.hidden ? 10 * POLL_MS : POLL_MS);
  }
}

const currentTab = () => TABS.find((tab) => tab.hash === location.hash.split("?")[0]) ?? INBOX;

/** @param {Session} session */
async function leave(session) {
  // Another tab may be pairing the key that replaces ours.
  if (await storedJoining()) return location.reload();
  document.title = "Parley";
  document.querySelector("dialog")?.close();
  byId("tabs").hidden = byId("payments").hidden = true;
  const undone = session.stops.filter(({ state }) => state === "failed").map(({ order }) => order);
  showEnded(session.failure, undone);
}

/** @param {Session} session */
function tabs(session) {
  const badge = h("span", "count");
  const links = TABS.map((tab) => h("a", { href: tab.hash }, icon(tab.symbol), tab.title, tab === INBOX && badge));
  fill(byId("tabs"), links);
  return () => {
    const waiting = session.inbox.length + session.more;
    for (const link of links) link.ariaCurrent = link.hash === currentTab().hash ? "page" : null;
    badge.textContent = String(waiting);
    badge.hidden = waiting === 0;
    byId("tabs").hidden = false;
    document.title = `${waiting ? `(${waiting}) ` : ""}${currentTab().title} · Parley`;
  };
}

/** @param {Session} session */
function paymentsSwitch(session) {
  const [word, track] = [h("span", { "aria-hidden": "true" }), h("span")];
  const props = { class: "switch", role: "switch", "aria-label": "Payments" };
  const toggle = button([word, track], props, () =>
    session.status.payments
      ? session.stop({ type: "payments", enabled: false }, "Turn payments off", "Payments are off")
      : showCommand("Turn payments back on", "payments", "on"),
  );
  return () => {
    const { payments } = session.status;
    toggle.ariaChecked = String(payments);
    track.className = `track ${payments ? "good" : "bad"}`;
    fill(word, payments ? "Payments on" : "Payments off");
    if (!toggle.isConnected) fill(byId("payments"), toggle);
  };
}

start().catch((error) => {
  // Not through `h`, which needs the rules: they may be what failed.
  byId("view").textContent = `The console could not start in this browser. ${explain(error)}`;
});
