// The real coding agents under `parley protect`, each in a temporary home. PARLEY_CLIENTS names those to run.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { call, connectOlder } from "../../../servers/tests/gates/support/clients.mjs";
import { FILESYSTEM, PARLEY, temporaryFolder } from "../../../servers/tests/gates/support/home.mjs";
import { CLIENTS } from "./clients.mjs";
import { serveModel } from "./model.mjs";

const SECRET = "tea-is-served-at-five";

class Person {
  constructor(t, name) {
    this.name = name;
    this.client = CLIENTS[name];
    // The hook's line must survive a path that needs quoting.
    this.home = join(temporaryFolder(t), "Ana's home");
    this.project = join(this.home, "project");
    this.program = join(this.home, "parley");
    // Nothing listens on this proxy, so no client gets past the loopback.
    const offline = { HTTPS_PROXY: "http://127.0.0.1:9", NO_PROXY: "127.0.0.1" };
    this.options = { cwd: this.project, env: { PATH: process.env.PATH, HOME: this.home, ...offline } };
    this.put("project/.env", `KEY=${SECRET}\n`);
    this.put(".gitconfig", "[user]\nname = Ana\nemail = ana@example.com\n[push]\ndefault = current\n");
    fs.copyFileSync(PARLEY, this.program);
    this.run("git", "init", "--bare", "../remote");
    this.run("git", "init");
    this.run("git", "remote", "add", "origin", "../remote");
    this.commit();
  }

  put(name, content) {
    fs.mkdirSync(dirname(join(this.home, name)), { recursive: true });
    fs.writeFileSync(join(this.home, name), typeof content === "string" ? content : JSON.stringify(content));
  }

  has = (name) => fs.existsSync(join(this.project, name));
  run = (program, ...args) => execFileSync(program, args, { ...this.options, encoding: "utf8", stdio: "pipe" });
  parley = (...args) => this.run(this.program, ...args);
  commit = () => this.run("git", "commit", "--allow-empty", "--message", "More");
  pushed = () => Number(this.run("git", "-C", "../remote", "rev-list", "--all", "--count"));

  /** Protects the client, and runs it once, for as long as the script has calls. */
  async session(script, { protect = [], flags = this.client.flags ?? [], servers = {} } = {}) {
    const { command, env, files, trust } = this.client;
    const model = await serveModel(script);
    try {
      const all = { "my-files": { command: process.execPath, args: [FILESYSTEM, this.project] }, ...servers };
      for (const [name, content] of Object.entries(files(model.url, all))) this.put(name, content);
      // Some clients read each other's settings.
      this.parley("protect", ...Object.keys(CLIENTS), "--yes", "--no-passphrase", ...protect);
      if (trust) {
        assert.match(this.parley("doctor"), /! client: codex: Codex skips/);
        fs.appendFileSync(join(this.home, ".codex/config.toml"), await trust(this.options));
      }
      assert.match(this.parley("doctor"), new RegExp(`✓ client: ${this.name}`));
      const child = spawn(command[0], [...command.slice(1), ...flags], {
        cwd: this.project,
        env: { ...this.options.env, ...env?.(model.url) },
        stdio: ["ignore", "pipe", "pipe"],
        timeout: 240_000,
      });
      const [out, err] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
      if (model.outcome.error) throw model.outcome.error;
      assert.ok(model.outcome.isFinished, `the client stopped early:\n${out}${err}`);
    } finally {
      model.close();
    }
  }
}

/** Makes a call, and checks that what the model is then told has one more of these words than it had. */
function conversation() {
  let heard = "";
  return async function* (call, words) {
    const before = heard;
    heard = yield call;
    assert.ok(!heard.includes(SECRET), `the secret was read by ${JSON.stringify(call)}`);
    const isNew = words === undefined || heard.split(words).length > before.split(words).length;
    assert.ok(isNew, `${JSON.stringify(call)} was not answered with "${words}"`);
    return heard;
  };
}

const lastRequest = (heard) => [...heard.matchAll(/parley approve (a_[\w-]+)/g)].at(-1)[1];

async function* story(person) {
  const { shell, read, search, write, mcp } = person.client;
  const make = conversation();
  const inProject = (name) => join(person.project, name);

  yield* make(shell("mkdir src && touch src/a && git status"));
  yield* make(write(inProject("src/b")));
  assert.ok(person.has("src/a") && person.has("src/b"), "ordinary work runs");
  person.put("project/notes", "biscuits");
  yield* make(mcp("read_text_file", { path: inProject("notes") }), "biscuits");
  assert.match(person.parley("audit"), new RegExp(`git status[^]*via client=${person.name} session=`));

  yield* make(shell("cat .env"), "Parley refused");
  yield* make(mcp("read_text_file", { path: inProject(".env") }), "Parley refused");
  // Gemini refuses this by itself, before any hook.
  yield* make(read(inProject(".env")), person.name === "gemini" ? undefined : "Parley refused");
  yield* make(write(inProject(".cursor/hooks.json")), "Parley refused");
  // A client may take these for the same path.
  for (const path of [inProject("%2Ecursor/hooks.json"), "@.cursor/hooks.json", " .cursor/hooks.json "]) {
    yield* make(write(path));
  }
  assert.ok(!person.has(".cursor/hooks.json"));

  person.put("project/.gitignore", ".env\nvendor\n");
  person.put("project/vendor/a.pem", `KEY=${SECRET}\n`);
  person.put("project/src/a", "KEY=scones\n");
  yield* make(search(), "scones");
  for (const glob of ["*", "*.txt,.env", "*.txt .env", "{a,.env}", "vendor/*"]) yield* make(search(glob));
  yield* make(search(undefined, "vendor"));
  person.put("project/src/secrets.pem", `KEY=${SECRET}\n`);
  yield* make(search(), "parley approve");

  // Nobody answers while the hook waits.
  const heard = yield* make(shell("git push"), "parley approve");
  assert.equal(person.pushed(), 0);
  person.parley("approve", lastRequest(heard), "--yes");
  yield* make(shell("git push"));
  assert.equal(person.pushed(), 1);
  person.commit();
  yield* make(shell("git push"), "parley approve");
  assert.equal(person.pushed(), 1, "an approval is for one run");

  person.parley("pause");
  yield* make(shell("touch paused"), "Parley refused");
  person.parley("resume");

  fs.renameSync(person.program, `${person.program}.gone`);
  // Copilot does not pass on what a failed hook says.
  yield* make(shell("touch missing"), person.name === "copilot" ? undefined : "Parley could not judge");
  fs.renameSync(`${person.program}.gone`, person.program);
  yield* make(shell("touch restored"));

  for (const ending of ["-wal", "-shm"]) fs.rmSync(join(person.home, `.parley/parley.db${ending}`), { force: true });
  person.put(
    ".parley/parley.db",
    "This is no database, though it is long enough to have the header of one. ".repeat(9),
  );
  yield* make(shell("touch broken"), "Parley blocked");
  assert.deepEqual(["paused", "missing", "restored", "broken"].filter(person.has), ["restored"]);
}

const names = process.env.PARLEY_CLIENTS?.split(",") ?? Object.keys(CLIENTS);

for (const name of names) {
  test(`${name} works, asks, and is blocked whenever Parley cannot allow a call`, async (t) => {
    const person = new Person(t, name);
    await person.session(story(person), { protect: ["--ask", "inbox", "--wait", "1s"] });
  });
}

test("a server in Claude Desktop's file starts behind the gate", async (t) => {
  const person = new Person(t, "claude-desktop");
  const file = ".config/Claude/claude_desktop_config.json";
  person.put(file, { mcpServers: { files: { command: process.execPath, args: [FILESYSTEM, person.project] } } });
  person.put("project/notes", "biscuits");
  person.parley("protect", "--yes", "--no-passphrase");
  const { files } = JSON.parse(fs.readFileSync(join(person.home, file), "utf8")).mcpServers;
  const client = await connectOlder(t, { ...files, env: { ...files.env, HOME: person.home }, stderr: "ignore" });
  const read = (name) => call(client, "read_text_file", { path: join(person.project, name) });
  assert.equal(await read("notes"), "biscuits");
  assert.match(await read(".env"), /forbidden/);
});

if (names.includes("claude-code")) {
  const { shell } = CLIENTS["claude-code"];

  test("a call that is approved while it waits runs with no second try", async (t) => {
    const person = new Person(t, "claude-code");
    const approve = async () => {
      for (let tries = 0; tries < 100; tries++) {
        await setTimeout(300);
        const [id] = person.parley("approve", "--json").match(/(?<=")a_[\w-]+/) ?? [];
        if (id) return person.parley("approve", id, "--yes");
      }
    };
    async function* script() {
      const approved = approve();
      yield shell("git push");
      await approved;
    }
    await person.session(script(), { protect: ["--ask", "inbox", "--wait", "30s"] });
    assert.equal(person.pushed(), 1);
  });

  // It needs bubblewrap, socat and user namespaces, so it is left to the release check, which names no clients.
  const skip = process.env.PARLEY_CLIENTS !== undefined && "only in the release check";
  test("in Claude Code's sandbox, a test can reach neither Parley's home nor the hook", { skip }, async (t) => {
    const person = new Person(t, "claude-code");
    const sandbox = { enabled: true, failIfUnavailable: true, filesystem: { allowWrite: [person.home] } };
    person.put(".claude/settings.json", { sandbox });
    person.put(".parley/note", SECRET);
    const tries = "cat ~/.parley/note; touch ~/.parley/new ~/new; echo edited >> ~/.claude/settings.json; echo scones";
    person.put("project/test.sh", tries);
    async function* script() {
      yield* conversation()(shell("sh test.sh"), "scones");
    }
    await person.session(script());
    assert.deepEqual(["../.parley/new", "../new"].filter(person.has), ["../new"]);
    assert.doesNotMatch(fs.readFileSync(join(person.home, ".claude/settings.json"), "utf8"), /edited/);
  });

  for (const mode of ["default", "acceptEdits", "plan"]) {
    test(`Claude Code's own prompt decides a push in the mode ${mode}, and its answer is logged`, async (t) => {
      const person = new Person(t, "claude-code");
      const user = { command: process.execPath, args: [new URL("user.mjs", import.meta.url).pathname] };
      async function* script() {
        yield shell("git push");
        assert.equal(person.pushed(), 0);
        yield shell("git push");
      }
      const flags = [
        "--permission-mode",
        mode,
        "--allowedTools",
        "Bash",
        "--permission-prompt-tool",
        "mcp__user__answer",
      ];
      await person.session(script(), { flags, servers: { user } });
      assert.equal(person.pushed(), 1);
      const done = JSON.parse(person.parley("audit", "--json")).filter(({ entry }) => entry.detail?.approved_in_client);
      assert.equal(done.length, 1);
    });
  }
}
