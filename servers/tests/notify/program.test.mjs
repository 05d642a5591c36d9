import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { Home, root } from "../gates/support/home.mjs";
import { json, link, parley, serve, shop, until, webhook } from "./support.mjs";

const NTFY = process.env.PARLEY_NTFY ?? join(root, "target/ntfy/bin/ntfy");
const ASKS = "Your agent asks for your approval.";

/** A shop with a store of its own, so that no server on the home's store does the sending. */
function shopElsewhere(home) {
  const owner = new Home(home.t);
  owner.env.PARLEY_TRUST = home.principal;
  return shop(home, owner);
}

test("a command ends while its channel hangs, and its message is still retried and signed", async (t) => {
  const home = new Home(t);
  const [hook, ask] = [await webhook(home), await shopElsewhere(home)];
  hook.status = 0;
  await ask();
  const first = await hook.post(0);
  assert.equal((await json(home, "notify", "list"))[0].last, null, "the command did not wait for the attempt");
  hook.status = 200;
  hook.held[0].writeHead(503).end();
  assert.deepEqual(await hook.message(1), {
    type: "parley.notice",
    text: `${ASKS}\nRun \`parley approve\`.`,
    link: null,
    notices: [{ topic: "approval", agent: "Your agent", count: 1 }],
  });
  assert.equal(hook.posts[1].headers["webhook-id"], first.headers["webhook-id"]);
});

test("a burst from many processes is one message, and then one more", async (t) => {
  const home = new Home(t);
  const [hook, ask] = [await webhook(home), await shopElsewhere(home)];
  const first = await ask();
  await hook.post(0);
  await Promise.all(Array.from({ length: 8 }, ask));
  await json(home, "approve", first, "--refuse", "--yes");
  assert.deepEqual((await hook.message(1)).notices, [{ topic: "approval", agent: "Your agent", count: 8 }]);
});

test("a test says how it went, a channel outlasts a new key, and nothing shows its secrets", async (t) => {
  const home = new Home(t);
  const hook = await webhook(home);
  const url = await serve(home, "console");
  assert.match((await parley(home, "notify", "test")).stdout, /webhook at 127.0.0.1 {2}✓ sent/);
  assert.equal((await hook.message(0)).link, url);
  const shown = [await parley(home, "audit", "export"), await parley(home, "audit")];
  await json(home, "rotate-key", "--yes", "--no-passphrase");
  hook.status = 500;
  const failed = await parley(home, "notify", "test", hook.id);
  assert.equal(failed.code, 1);
  assert.match(failed.stdout, /HTTP status 500/);
  for (const args of [["list"], ["remove", hook.url], ["add", hook.url.replace("http", "ftp")], ["remove", hook.id]]) {
    shown.push(await parley(home, "notify", ...args));
  }
  assert.deepEqual(
    shown.map(({ code }) => code),
    [0, 0, 0, 1, 2, 0],
  );
  for (const { stdout, stderr } of [failed, ...shown]) assert.doesNotMatch(stdout + stderr, /secret-path|whsec_/);
  assert.deepEqual(await json(home, "notify", "list"), []);
});

test("a real ntfy server takes the message, with the password in its URL", async (t) => {
  const home = new Home(t);
  const free = createServer().listen(0, "127.0.0.1");
  await once(free, "listening");
  const place = `127.0.0.1:${free.address().port}`;
  await once(free.close(), "close");
  const env = { NTFY_AUTH_FILE: join(home.path, "ntfy.db"), NTFY_AUTH_DEFAULT_ACCESS: "read-only" };
  const server = spawn(NTFY, ["serve", "--listen-http", place], { env, stdio: "ignore" });
  t.after(() => server.kill("SIGKILL"));
  await until("did ntfy start", () => fetch(`http://${place}/v1/health`).catch(() => null));
  await home.run([NTFY, "user", "add", "--role=admin", "ana"], { ...env, NTFY_PASSWORD: "p@ss" });

  const { id } = await json(home, "notify", "add", `http://${place}/tea`, "--ntfy");
  assert.match((await parley(home, "notify", "test")).stdout, /HTTP status 403/);
  await json(home, "notify", "remove", id);
  await json(home, "notify", "add", `http://ana:p%40ss@${place}/tea`, "--ntfy");
  await json(home, "agent", "add", "--name", "Zoë's shopper");
  const url = await serve(home, "console");
  await (await shop(home))();
  const line = await until("was it published", async () => (await fetch(`http://${place}/tea/json?poll=1`)).text());
  const { title, message, click } = JSON.parse(line);
  assert.deepEqual([title, message, click], ["Parley", `Zoë's shopper asks for your approval.\n${url}`, url]);
});

test("a linked home takes its channels along, and its authority sends", async (t) => {
  const home = new Home(t);
  const hook = await webhook(home);
  const url = await link(home, "--private-channels");
  await (await shopElsewhere(home))();
  assert.equal((await hook.message(0)).text, `${ASKS}\n${url}`);
  await json(home, "notify", "test");
  assert.match((await hook.message(1)).text, /^This is a test/);
  await json(home, "notify", "remove", hook.id);
  assert.deepEqual([await json(home, "notify", "list"), hook.posts.length], [[], 2]);
});

test("an authority sends to no private address unless its operator allows that", async (t) => {
  const home = new Home(t);
  await link(home);
  const hook = await webhook(home);
  const tested = await parley(home, "notify", "test");
  assert.match(tested.stdout, /its address is not public/);
  assert.deepEqual([tested.code, hook.posts.length], [1, 0]);
});
