// A person, their agent, a shop and the console, in a temporary home. PARLEY names the program, and PARLEY_BROWSER may
// be `firefox`. With PARLEY_TEST_POSTGRES, the console is that of an authority on that server.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import pg from "pg";

const POLICY = `
read = "allow"

[[permission]]
name = "groceries"
actions = ["write", "purchase"]
per_action = "40 USD"
budget = "300 USD a month"
`;

const POSTGRES = process.env.PARLEY_TEST_POSTGRES;
export const IS_FIREFOX = process.env.PARLEY_BROWSER === "firefox";

export async function launch(options) {
  const program = IS_FIREFOX ? "firefox-esr" : "chromium";
  const places = process.env.PATH.split(delimiter).map((folder) => join(folder, program));
  const executablePath = places.find(existsSync) ?? assert.fail(`${program} is not on PATH`);
  // Later releases of Playwright send a command that Firefox ESR does not know.
  const { chromium, firefox } = await import(IS_FIREFOX ? "playwright-for-firefox" : "playwright-core");
  return IS_FIREFOX
    ? firefox.launch({ ...options, executablePath, channel: "moz-firefox" })
    : chromium.launch({ ...options, executablePath, args: ["--disable-quic"] });
}

/** The URL of a new database. */
async function newDatabase() {
  const [client, name] = [new pg.Client(POSTGRES), `console_${randomUUID().replaceAll("-", "")}`];
  await client.connect();
  await client.query(`CREATE DATABASE ${name}`);
  await client.end();
  return POSTGRES.replace(/postgres$/, name);
}

export class World {
  home = mkdtempSync(join(tmpdir(), "parley-console-"));
  /** What pages have thrown, been refused by their security policy, or asked of other sites. */
  problems = [];
  #children = [];
  #contexts = [];

  /** With `viaAuthority`, the page is the one that `parley authority` serves. */
  static async create(browser, { viaAuthority = Boolean(POSTGRES) } = {}) {
    const world = Object.assign(new World(), { browser });
    try {
      await world.ok("init", "--no-passphrase");
      world.principal = readFileSync(join(world.home, "principal.pub"), "utf8").trim();
      if (viaAuthority) world.url = await world.useAuthority();
      await world.grant();
      if (!viaAuthority) await world.serve(0);
      world.shop = await world.openShop("shop.example");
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
    const find = async (pattern) => pattern.exec(await line()) ?? find(pattern);
    const stop = () => {
      child.kill();
      return ended;
    };
    const running = {
      ended,
      line,
      find,
      stop,
      type: (text) => child.stdin.write(text),
      feed: (text) => child.stdin.end(text),
    };
    this.#children.push(running);
    return running;
  }

  run(...args) {
    return this.spawn(args).ended;
  }

  async ok(...args) {
    const { status, stdout, stderr } = await this.run(...args);
    assert.equal(status, 0, `parley ${args.join(" ")}: ${stdout}${stderr}`);
    return stdout;
  }

  async serve(port, ...flags) {
    this.server = this.spawn(["console", "--port", String(port), ...flags]);
    this.url = await this.server.line();
  }

  /** Starts an authority, links the home to it, and gives its address. */
  async useAuthority() {
    const store = POSTGRES ? ["--store", await newDatabase(), "--key", join(this.home, "authority.seed")] : [];
    const args = ["authority", "--port", "0", "--private-channels", "--vouch", this.principal, ...store];
    const [url] = await this.spawn(args, join(this.home, "authority")).find(/http:\S+/);
    await this.ok("authority", "use", url);
    return url;
  }

  grant(policy = POLICY, ...flags) {
    writeFileSync(join(this.home, "policy.toml"), policy);
    return this.ok("grant", "--policy", join(this.home, "policy.toml"), ...flags);
  }

  openShop(id) {
    return this.spawn([fileURLToPath(new URL("shop.mjs", import.meta.url)), id], this.home, process.execPath).line();
  }

  /** Serves a bank's API from its OpenAPI document, and gives a function that asks for a transfer with some body. */
  async openBank() {
    const spec = fileURLToPath(new URL("bank.json", import.meta.url));
    const [url] = await this.spawn(["openapi", spec, "--port", "0", "--prefix", "bank"]).find(/parley:\/\/\S+/);
    return (body) => {
      const asking = this.spawn(["do", "--budget", "1000000", url, "bank.createTransfer", "-"]);
      asking.feed(JSON.stringify({ body }));
      return asking.ended;
    };
  }

  /** The agent orders, and waits for the person if it must. */
  order(summary, cents, ...more) {
    return this.run("do", "--wait", "120", this.shop, "shop.order", `summary=${summary}`, `cents=${cents}`, ...more);
  }

  /** The agent orders and does not wait. It gives the request's id, if there is one, and a way to commit again. */
  async tryOrder(summary, cents, ...more) {
    const tried = await this.run("do", this.shop, "shop.order", `summary=${summary}`, `cents=${cents}`, ...more);
    const find = (pattern) => pattern.exec(tried.stdout + tried.stderr)?.[0];
    return { ...tried, id: find(/\ba_[\w-]+/), commit: () => this.run("commit", this.shop, find(/\bp_[\w-]+/)) };
  }

  /** A tab in a browser of its own, the size of a small phone. */
  async tab(options) {
    const context = await this.browser.newContext({ viewport: { width: 360, height: 780 }, ...options });
    this.#contexts.push(context);
    context.setDefaultTimeout(60_000);
    context.on("weberror", (error) => this.problems.push(error.error().message));
    context.on("console", (it) => /Content.Security|Trusted/.test(it.text()) && this.problems.push(it.text()));
    const page = await context.newPage();
    page.on("request", (request) => new URL(request.url()).origin === this.url || this.problems.push(request.url()));
    return page;
  }

  /** Runs `parley pair` on a terminal of its own, and gives that terminal and the link that it prints. */
  async invite() {
    const terminal = this.spawn(["-qec", 'exec "$PARLEY" pair', "/dev/null"], this.home, "script");
    const [link] = await terminal.find(/http\S+#pair=\w+/);
    return { ...terminal, link };
  }

  /** Opens a new link in `page`, and gives the terminal once both show the same code. */
  async compareCodes(name, page) {
    const terminal = await this.invite();
    await page.goto(terminal.link);
    await page.getByLabel("Name this device").fill(name);
    await page.keyboard.press("Enter");
    assert.equal(await page.locator(".code").textContent(), (await terminal.find(/\d{3} \d{3}/))[0]);
    return terminal;
  }

  /** Pairs the browser of `tab`, or else a new one. */
  async pair(name, tab) {
    const page = tab ?? (await this.tab());
    const terminal = await this.compareCodes(name, page);
    terminal.type("y\n");
    const { status, stdout } = await terminal.ended;
    assert.equal(status, 0, stdout);
    await page.getByRole("heading", { name: "Inbox" }).waitFor();
    return { page, stdout, link: terminal.link };
  }

  /** Cuts short the day for which every request waits, straight in the database. */
  endRequestsAt(seconds) {
    const database = new Database(join(this.home, "parley.db"));
    database.exec(
      `UPDATE parley_rows SET value = json_set(value, '$.request.expires', ${seconds}) WHERE key LIKE 'inbox/%'`,
    );
    database.close();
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
