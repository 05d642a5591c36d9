// What a browser sees until it is paired, and once it no longer is.

import { Api, Fault, isFault, pause } from "./api.js";
import { startJoining, storedJoining, storedPairing } from "./device.js";
import { command } from "./dialog.js";
import { byId, disc, explain, fill, h, heading, toast } from "./dom.js";
import { ask } from "./rules.js";

/** @typedef {NonNullable<Awaited<ReturnType<typeof storedJoining>>>} Joining */

export const INVITATION = "#pair=";
const POLL_MS = 300;

/** @type {(symbol: HTMLElement, title: string, ...rest: import("./dom.js").Child[]) => void} */
export function screen(symbol, title, ...rest) {
  const top = heading(title);
  fill(byId("view"), h("section", "card centre", symbol, top, ...rest));
  top.focus();
}

/** @type {(title: string, why: string, ...rest: import("./dom.js").Child[]) => void} */
export function showUnpaired(title, why, ...rest) {
  const how = `${why} Run this where your own key is, then open the link that it prints.`;
  screen(disc("lock"), title, ...rest, h("p", "soft", how), command("pair"), pasteForm());
}

/** An installed app has no address bar, and on an iPhone shares no key with the browser in which a link opens. */
function pasteForm() {
  const link = h("input", { required: "true", pattern: `.*${INVITATION}.+`, autocomplete: "off" });
  const form = h("form", "stack", h("label", "", "Or paste the link here", link), h("button", "quiet", "Continue"));
  form.onsubmit = (event) => {
    event.preventDefault();
    location.hash = link.value.slice(link.value.indexOf(INVITATION)).trim();
  };
  return form;
}

/**
 * Says why the server no longer takes this device's calls, and which of its orders were not confirmed.
 * @type {(failure: unknown, orders: string[]) => void}
 */
export function showEnded(failure, orders) {
  const undone = orders.map((order) => h("p", "note bad", `Not confirmed: ${order}.`));
  const url = failure instanceof Fault && failure.console;
  if (!url || !/^https?:\/\//.test(url)) {
    const why = "It was removed, its pairing has expired, or you have a new key.";
    return showUnpaired("This device is no longer paired", why, ...undone);
  }
  const why = "Your agents now answer to an authority, and nothing done on this page reaches them. Its console is at";
  const link = h("p", "soft", `${why} `, h("a", { href: `${url}/` }, url));
  showUnpaired("This console has moved", "This device must be paired there.", ...undone, link);
}

/** Takes up the link in the address, or goes on with an earlier one, and says whether the page can go on. */
export async function pair() {
  let joining = await storedJoining();
  const secret = location.hash.startsWith(INVITATION) && location.hash.slice(INVITATION.length);
  if (secret && secret !== joining?.secret) {
    // The terminal may have confirmed the earlier one after its tab was closed.
    if (joining) await join(joining).catch(() => {});
    joining = await startJoining(secret, await askName());
  }
  if (secret) history.replaceState(null, "", location.pathname);
  if (!joining) return true;
  try {
    await compareCodes(joining);
    // Without this a browser may evict the key when it is short of space.
    void navigator.storage.persist();
    return true;
  } catch (error) {
    await joining.drop();
    const isPaired = Boolean(await storedPairing());
    if (isPaired) toast(`${explain(error)}, so nothing has changed.`);
    else showUnpaired("Not paired", `${explain(error)}.`);
    return isPaired;
  }
}

/** @param {Joining} joining */
async function compareCodes(joining) {
  const api = new Api(joining.device);
  /** Only the server's no ends it, since the terminal may say yes while this device is out of touch. */
  const isPaired = () =>
    join(joining, api).catch((error) => {
      if (!isFault(error, "offline", "unavailable", "limit")) throw error;
    });
  if (await isPaired()) return;
  const how = h("p", "soft", "Check that the terminal shows the same code, and confirm it there.");
  screen(disc("device", "good"), "Compare the codes", h("p", "code", ask("code", joining.device.key)), how);
  do await pause(POLL_MS);
  while (!(await isPaired()));
}

/** @type {(joining: Joining, api?: Api) => Promise<boolean>} */
async function join(joining, api = new Api(joining.device)) {
  const { secret, name, device } = joining;
  const before = await storedPairing();
  const forerunner = before && (await new Api(before.device).envelope("succeed", device.key));
  const { principal, is_paired } = await api.call("join", { secret, name, forerunner, principal: joining.principal });
  await (is_paired ? joining.keep(principal) : joining.note(principal));
  return is_paired;
}

/**
 * Waiting for a press also keeps a chat app's preview of the link from using it up.
 * @returns {Promise<string>}
 */
function askName() {
  const name = h("input", { required: "true", maxlength: "40", pattern: ".*\\S.*", autocomplete: "off" });
  name.value = /iPhone|iPad|Android/.exec(navigator.userAgent)?.[0] ?? "My computer";
  const form = h("form", "stack", h("label", "", "Name this device", name), h("button", "solid good", "Pair"));
  const what = "It will be able to approve your agents' requests and to stop them. Your own key stays where it is.";
  screen(disc("device", "good"), "Pair this device", h("p", "soft", what), form);
  return new Promise((resolve) => {
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve(name.value.trim());
    };
  });
}
