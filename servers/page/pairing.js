// What a browser sees until it is paired.

import { Api, isFault, pause } from "./api.js";
import { newDevice } from "./device.js";
import { command } from "./dialog.js";
import { byId, disc, explain, fill, h, heading } from "./dom.js";
import { ask } from "./rules.js";

/** @type {(symbol: HTMLElement, title: string, ...rest: import("./dom.js").Child[]) => void} */
export function screen(symbol, title, ...rest) {
  const top = heading(title);
  fill(byId("view"), h("section", "card centre", symbol, top, ...rest));
  top.focus();
}

/** @type {(title: string, why: string) => void} */
export function showUnpaired(title, why) {
  const how = `${why} Run this where your own key is, then open the link that it prints.`;
  screen(disc("lock"), title, h("p", "soft", how), command("pair"));
}

/**
 * Takes up a pairing link, and says whether this browser is now paired.
 * @param {string} secret
 */
export async function pair(secret) {
  const device = await newDevice();
  const [api, name] = [new Api(device), await askName()];
  try {
    let principal = await api.call("join", { secret, name });
    const how = "Check that the terminal shows the same code, and confirm it there.";
    screen(disc("device", "good"), "Compare the codes", h("p", "code", ask("code", device.key)), h("p", "soft", how));
    while (!principal) {
      await pause(500);
      principal = await api.call("join", { secret, name }).catch((error) => {
        if (!isFault(error, "offline")) throw error;
      });
    }
    await device.keep(principal);
  } catch (error) {
    showUnpaired("Not paired", `${explain(error)}.`);
    return false;
  }
  // Without this a browser may evict the key when it is short of space.
  void navigator.storage.persist();
  return true;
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
