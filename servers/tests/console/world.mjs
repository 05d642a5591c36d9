// A person, their agent, a shop and the console, in a temporary home. PARLEY names the program.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import { chromium } from "playwright-core";

const POLICY = `
read = "allow"

[[permission]]
name = "groceries"
actions = ["write", "purchase"]
per_action = "40 USD"
budget = "300 USD a month"
`;

const AXE = readFileSync(fileURLToPath(import.meta.resolve("axe-core/axe.min.js")), "utf8");

export function launch() {
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = places.find(existsSync) ?? assert.fail("chromium is not on PATH");
  return chromium.launch({ executablePath, args: ["--disable-quic"] });
}

export class World {
  home = mkdtempSync(join(tmpdir(), "parley-console-"));
  /** What pages have thrown, been refused by their security policy, or asked of other sites. */
  problems = [];
  #children = [];
  #contexts = [];

  /** With `viaAuthority`, the page is the one that `parley authority` serves. */
  static async create(browser, { viaAuthority = false } = {}) {
    const world = Object.assign(new World(), { browser });
    try {
      await world.ok("init", "--no-passphrase");
      world.principal = readFileSync(join(world.home, "principal.pub"), "utf8").trim();
      if (viaAuthority) {
        world.server = world.spawn(
          ["authority", "--port", "0", "--vouch", world.principal],
          join(world.home, "authority"),
        );
        world.url = /http:\S+/.exec(await world.server.line())[0];
        await world.ok("authority", "use", world.url);
      }
      writeFileSync(join(world.home, "policy.toml"), POLICY);
      await world.ok("grant", "--policy", join(world.home, "policy.toml"));
      if (!viaAuthority) await world.serve(0);
      const shop = fileURLToPath(new URL("shop.mjs", import.meta.url));
      world.shop = await world.spawn([shop], world.home, process.execPath).line();
      return world;
    } catch (error) {
      await world.close();
      throw error;
    }
  }

  spawn(args, home = this.home, program = process.env.PARLEY) {
    const env = { ...process.env, PARLEY_HOME: home, PARLEY_PRINCIPAL_HOME: "", PARLEY_TRUST: "" };
    const child = spawn(program, args, { env });
    let [stdout, stderr] = ["", ""];
    const lines = createInterface(child.stdout.on("data", (text) => (stdout += text)))[Symbol.asyncIterator]();
    child.stderr.on("data", (text) => (stderr += text));
    const ended = once(child, "close").then(([status]) => ({ status, stdout, stderr }));
    const line = async () => (await lines.next()).value ?? assert.fail((await ended).stderr);
    const stop = () => {
      child.kill();
      return ended;
    };
    const running = { ended, line, stop, type: (text) => child.stdin.write(text) };
    this.#children.push(running);
    return running;
  }

  async ok(...args) {
    const { status, stdout, stderr } = await this.spawn(args).ended;
    assert.equal(status, 0, `parley ${args.join(" ")}: ${stdout}${stderr}`);
    return stdout;
  }

  async serve(port, ...flags) {
    this.server = this.spawn(["console", "--port", String(port), ...flags]);
    this.url = await this.server.line();
  }

  /** The agent orders, and waits for the person if it must. */
  order(summary, cents) {
    const params = [`summary=${summary}`, `cents=${cents}`];
    return this.spawn(["do", "--wait", "120", this.shop, "shop.order", ...params]).ended;
  }

  /** A tab in a browser of its own, the size of a small phone. */
  async tab(options) {
    const context = await this.browser.newContext({ viewport: { width: 360, height: 780 }, ...options });
    this.#contexts.push(context);
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    page.on("pageerror", (error) => this.problems.push(error.message));
    page.on(
      "console",
      (message) => /Content Security|Trusted/.test(message.text()) && this.problems.push(message.text()),
    );
    page.on("request", (request) => new URL(request.url()).origin === this.url || this.problems.push(request.url()));
    return page;
  }

  /** Runs `parley pair` on a terminal of its own, opens its link, and answers its question once the codes match. */
  async offer(name, answer, options) {
    const page = await this.tab(options);
    const terminal = this.spawn(["-qec", '"$PARLEY" pair', "/dev/null"], this.home, "script");
    const find = async (pattern) => pattern.exec(await terminal.line())?.[0] ?? find(pattern);
    const link = await find(/http\S+#pair=\w+/);
    await page.goto(link);
    await page.getByLabel("Name this device").fill(name);
    await page.keyboard.press("Enter");
    assert.equal(await page.locator(".code").textContent(), await find(/\d{3} \d{3}/));
    terminal.type(`${answer}\n`);
    return { page, link, ...(await terminal.ended) };
  }

  async pair(name, options) {
    const paired = await this.offer(name, "y", options);
    assert.equal(paired.status, 0, paired.stdout);
    await paired.page.getByRole("heading", { name: "Inbox" }).waitFor();
    return paired;
  }

  /** Appends purchases of a cent each, straight to the database. */
  lengthenLog(rows) {
    const database = new Database(join(this.home, "parley.db"));
    database.exec(`
      WITH RECURSIVE counter(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < ${rows}),
        last AS MATERIALIZED (SELECT * FROM parley_log ORDER BY number DESC LIMIT 1)
      INSERT INTO parley_log (principal, agent, at, entry, number, latest, lateness)
      SELECT principal, NULL, latest,
        json_object('at', latest, 'event', 'allowed', 'principal', principal, 'hash', 'h' || (number + i),
          'summary', 'Order ' || i, 'cost', json_object('amount', 1, 'currency', 'USD')),
        number + i, latest, lateness
      FROM last, counter`);
    database.close();
  }

  closeTabs() {
    return Promise.all(this.#contexts.splice(0).map((context) => context.close()));
  }

  async close() {
    await this.closeTabs();
    await Promise.all(this.#children.map((child) => child.stop()));
    rmSync(this.home, { recursive: true });
  }
}

/** In both themes and at both sizes, what is on the screen fits it and has no serious axe finding. */
export async function assertUsable(page) {
  await page.evaluate(AXE);
  for (const [colorScheme, width] of ["dark", "light"].flatMap((theme) => [1280, 360].map((width) => [theme, width]))) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 780 });
    const { violations } = await page.evaluate(() => axe.run({ resultTypes: ["violations"], preload: false }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
      [],
    );
    const tooWide = () =>
      [...document.querySelectorAll("html, .card, dialog")].filter((it) => it.scrollWidth > it.clientWidth);
    assert.deepEqual(await page.evaluate(`(${tooWide})().map((it) => it.textContent)`), []);
  }
}
