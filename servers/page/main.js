// Starts the page: pairs if the link says so, then shows the tabs and keeps them fresh.

import { activityView } from "./activity.js";
import { agentsView } from "./agents.js";
import { isFault, pause } from "./api.js";
import { storedPairing } from "./device.js";
import { devicesView } from "./devices.js";
import { showCommand } from "./dialog.js";
import { button, byId, disc, explain, fill, h, icon, toast } from "./dom.js";
import { inboxView } from "./inbox.js";
import { pair, screen, showUnpaired } from "./pairing.js";
import { loadRules } from "./rules.js";
import { Session } from "./session.js";

const POLL_MS = 1500;
const INVITATION = "#pair=";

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
  if (location.hash.startsWith(INVITATION)) {
    const secret = location.hash.slice(INVITATION.length);
    history.replaceState(null, "", location.pathname);
    if (!(await pair(secret))) return;
  }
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
  session.addEventListener("change", () => {
    showConnection(session);
    if (session.state === "unpaired") return leave();
    if (view) draw();
    else if (session.state === "live") open();
  });
  addEventListener("hashchange", () => view && session.state !== "unpaired" && open());
  document.addEventListener("visibilitychange", () => document.hidden || session.refresh());
  while (session.state !== "unpaired") {
    await session.refresh();
    await pause(document.hidden ? 10 * POLL_MS : POLL_MS);
  }
}

const currentTab = () => TABS.find((tab) => tab.hash === location.hash) ?? INBOX;

function leave() {
  document.title = "Parley";
  document.querySelector("dialog")?.close();
  byId("tabs").hidden = byId("payments").hidden = true;
  showUnpaired("This device is no longer paired", "It was removed, or its pairing has expired.");
}

/** @param {Session} session */
function showConnection({ state, failure }) {
  const cause = isFault(failure, "offline") ? "Connection lost" : explain(failure);
  const text = state === "failing" ? `${cause}. What you see may be out of date. Trying again…` : "";
  // An alert is read aloud whenever it is written.
  if (byId("connection").textContent !== text) fill(byId("connection"), text && h("p", "note bad", text));
}

/** @param {Session} session */
function tabs(session) {
  const badge = h("span", "count");
  const links = TABS.map((tab) => h("a", { href: tab.hash }, icon(tab.symbol), tab.title, tab === INBOX && badge));
  fill(byId("tabs"), links);
  return () => {
    const waiting = session.inbox.length + session.more;
    for (const link of links) link.ariaCurrent = link.hash === currentTab().hash ? "page" : null;
    fill(badge, String(waiting));
    badge.hidden = waiting === 0;
    byId("tabs").hidden = false;
    document.title = `${waiting ? `(${waiting}) ` : ""}${currentTab().title} · Parley`;
  };
}

/** @param {Session} session */
function paymentsSwitch(session) {
  const [word, track] = [h("span", { "aria-hidden": "true" }), h("span")];
  const props = { class: "switch", role: "switch", "aria-label": "Payments" };
  const toggle = button([word, track], props, async () => {
    if (!session.status.payments) return showCommand("Turn payments back on", "payments", "on");
    await session.control({ type: "payments", enabled: false });
    toast("Payments are off");
  });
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
