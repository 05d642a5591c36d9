// Web Push on this device: whether it is on, and the buttons that change that.

import { button, disc, h, redrawing, toast } from "./dom.js";

/** @typedef {{id: string, device: string | null, last: {problem: string | null} | null}} Channel */

const WORKER = "console/worker.js";
const IS_POSSIBLE = "serviceWorker" in navigator && "PushManager" in window;
// The page's policy lets it make no script's address but this one.
const workerUrl = /** @type {any} */ (window).trustedTypes
  ?.createPolicy("worker", { createScriptURL: () => WORKER })
  .createScriptURL("");

/** @type {(session: import("./session.js").Session) => HTMLElement} */
export function pushCard(session) {
  const card = h("section", "card tight");
  const redraw = redrawing(card);
  /** @type {(order: object) => Promise<Channel | undefined>} */
  const send = async (order) =>
    (await session.call("channels", { order })).find(
      (/** @type {Channel} */ it) => it.device === session.api.device.key,
    );

  async function turnOn() {
    if ((await Notification.requestPermission()) !== "granted") {
      throw new Error("this browser blocks notifications from the console; allow them in its settings");
    }
    const { pushManager } = await activeWorker();
    // One that is left from an earlier pairing may be for another server's key.
    await (await pushManager.getSubscription())?.unsubscribe();
    const applicationServerKey = await session.call("push_key");
    const { endpoint, keys } = (await pushManager.subscribe({ userVisibleOnly: true, applicationServerKey })).toJSON();
    draw(await send({ type: "subscribe", endpoint, p256dh: keys?.p256dh, auth: keys?.auth }));
  }

  /** @param {Channel} channel */
  async function turnOff({ id }) {
    draw(await send({ type: "remove", id }));
    await (await (await activeWorker()).pushManager.getSubscription())?.unsubscribe();
  }

  /** @param {Channel | undefined} channel */
  function draw(channel) {
    const key = { class: "quiet", "data-key": "push" };
    const state = channel ? "On for this device" : "Hear of requests, doubts and budgets while this page is closed";
    const how =
      "This browser cannot show them. On an iPhone or iPad, add this page to the Home Screen and pair it there.";
    const problem = channel?.last?.problem && h("small", "", `The latest one failed: ${channel.last.problem}`);
    const text = h("div", "grow", h("h2", "", "Notifications"), h("small", "", IS_POSSIBLE ? state : how), problem);
    const test = () => send({ type: "test", id: channel?.id }).then(() => toast("A test is on its way"));
    const choices = channel
      ? [button("Test", "quiet", test), button("Turn off", key, () => turnOff(channel))]
      : IS_POSSIBLE && button("Turn on", key, turnOn);
    redraw(channel, () => [
      h("div", "row", disc("alert", channel ? "good" : "plain"), text),
      h("div", "choices", choices),
    ]);
  }

  send({ type: "list" }).then(draw, () => draw(undefined));
  return card;
}

/** A browser subscribes only once its worker is active. */
async function activeWorker() {
  const registration = await navigator.serviceWorker.register(workerUrl ?? WORKER);
  const starting = registration.installing ?? registration.waiting;
  while (!registration.active && starting && starting.state !== "redundant") {
    await new Promise((resolve) => starting.addEventListener("statechange", resolve, { once: true }));
  }
  return registration;
}
