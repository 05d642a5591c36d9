// What each file of browser tests starts from, a world with one paired phone, and the steps that they share.

import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach, before } from "node:test";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { IS_FIREFOX, launch, World } from "./world.mjs";

const AXE = readFileSync(fileURLToPath(import.meta.resolve("axe-core/axe.min.js")), "utf8");

const DOWNLOADS = mkdtempSync(join(tmpdir(), "parley-downloads-"));

export let world, page, paired;

/** `prepare` is the file's own setting up. Node 20 would run a second `before` without waiting for this one. */
export function setScene({ prepare, ...options } = {}) {
  let browser;
  before(async () => {
    browser = await launch({ downloadsPath: DOWNLOADS });
    world = await World.create(browser, options);
    paired = await world.pair("Phone");
    page = paired.page;
    await prepare?.();
  });
  afterEach(() => assert.deepEqual(world.problems.splice(0), []));
  after(async () => {
    await browser.close();
    await world?.close();
    rmSync(DOWNLOADS, { recursive: true, force: true });
  });
}

export const card = (summary, tab = page) => tab.getByRole("article").filter({ hasText: summary });
export const press = (within, name) => within.getByRole("button", { name, exact: true }).click();
export const confirm = (verb, tab = page) => press(tab.getByRole("dialog"), verb);
// Exact, because a dialog's title may hold the label of the button that opened it.
export const labelled = (label, tab = page) => tab.getByLabel(label, { exact: true });
export const open = (name, tab = page) => tab.getByRole("link", { name }).click();

/** Waits for a text. The page asks for news when it comes into view, which is quicker than its own pace. */
export async function sees(text, within = page) {
  const found = within.getByText(text).filter({ visible: true }).first();
  await found.page().evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await found.waitFor();
}

export async function assertEnds(running, status, words) {
  const ended = await running;
  assert.equal(ended.status, status, ended.stdout + ended.stderr);
  assert.match(ended.stdout, words);
}

/** Runs the command that the open dialog shows, or else the first that `within` does. */
export async function runShownCommand(within = page.getByRole("dialog")) {
  const [program, ...args] = (await within.locator("code").first().textContent()).split(" ");
  assert.equal(program, "parley");
  await world.ok(...args);
  await page.keyboard.press("Escape");
}

/** It looks in the folder, since Playwright does not hear of such a download in Firefox. */
export async function assertExportVerifies() {
  await press(page, "Export");
  for (let tries = 0; ; tries++) {
    const [file, ...unfinished] = readdirSync(DOWNLOADS);
    const verified = file && !unfinished.length && (await world.run("audit", "verify", join(DOWNLOADS, file)));
    if (verified?.status === 0) return;
    assert.ok(tries < 100, verified?.stderr ?? "nothing was downloaded");
    await setTimeout(200);
  }
}

/** Makes a call from inside a page, with its stored key or with one that was never paired. */
export function callFrom(tab, op, input, isPaired = true) {
  const inPage = async ([op, input, isPaired]) => {
    const [{ Api }, devices] = await Promise.all([import("/console/api.js"), import("/console/device.js")]);
    const api = new Api((await (isPaired ? devices.storedPairing() : devices.startJoining("", ""))).device);
    const { principal } = input;
    const sign = async () => {
      const seq = isPaired ? await api.call("sequence", { principal }) : 1;
      return { principal, signed: { control: await api.sign(op, { ...input, aud: await api.authority(), seq }) } };
    };
    return api.call(op, op === "control" ? await sign() : input).then(
      () => "ok",
      (fault) => fault.code,
    );
  };
  return tab.evaluate(inPage, [op, { principal: world.principal, ...input }, isPaired]);
}

/**
 * Until the page is reloaded, the replies to `op` are what `change` makes of their text. It runs in the page, since
 * Playwright cannot pass a request's body on in Firefox.
 */
export function changeReplies(op, change, tab = page) {
  return tab.evaluate(`{
    const real = fetch;
    fetch = async (url, request) => {
      const response = await real(url, request);
      return url.endsWith("/${op}") ? new Response(await (${change})(await response.text())) : response;
    };
    null;
  }`);
}

/** In the dark on a desk and in the light on a phone, what is on the screen fits it and has no serious axe finding. */
export async function assertUsable(tab = page) {
  await tab.evaluate(AXE);
  for (const [colorScheme, width] of [
    ["dark", 1280],
    ["light", 360],
  ]) {
    // Playwright cannot change Firefox's own preference.
    if (IS_FIREFOX) await tab.evaluate((it) => (document.documentElement.style.colorScheme = it), colorScheme);
    else await tab.emulateMedia({ colorScheme });
    await tab.setViewportSize({ width, height: 780 });
    const { violations } = await tab.evaluate(() => axe.run({ resultTypes: ["violations"], preload: false }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      [],
    );
    const tooWide = () =>
      [...document.querySelectorAll("html, .card, dialog")].filter((it) => it.scrollWidth > it.clientWidth);
    assert.deepEqual(await tab.evaluate(`(${tooWide})().map((it) => it.textContent)`), []);
  }
}
