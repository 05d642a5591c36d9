// A receiver of messages, and the steps that make an agent ask.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { Home, PARLEY } from "../gates/support/home.mjs";

export async function until(what, find) {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(50)) {
    const found = await find();
    if (found) return found;
  }
  assert.fail(`never ${what}`);
}

/** Keeps what is posted to it. It answers with `status`, or while that is 0, not at all. */
export async function receiver(t) {
  const it = { posts: [], status: 200, held: [] };
  const server = createServer(async (request, response) => {
    it.posts.push({ path: request.url, headers: request.headers, body: await buffer(request) });
    if (it.status) response.writeHead(it.status).end();
    else it.held.push(response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  it.url = `http://127.0.0.1:${server.address().port}/secret-path`;
  it.post = (index) => until(`came post ${index}`, () => it.posts[index]);
  return it;
}

/** A receiver that the home has added as a webhook. `message` checks the signature. */
export async function webhook(home) {
  const hook = await receiver(home.t);
  Object.assign(hook, await json(home, "notify", "add", hook.url));
  hook.message = async (index) => {
    const { body, headers } = await hook.post(index);
    return new Webhook(hook.secret).verify(body, headers);
  };
  return hook;
}

/** Unlike `home.parley`, this lets the test's own servers answer meanwhile. */
export const parley = (home, ...args) =>
  home.run([PARLEY, ...args]).then(
    (stdout) => ({ code: 0, stdout }),
    (error) => error,
  );

export async function json(home, ...args) {
  const ran = await parley(home, ...args, "--json");
  assert.equal(ran.code, 0, ran.stderr);
  return JSON.parse(ran.stdout);
}

export const serve = async (home, ...args) =>
  JSON.parse(await home.serve([PARLEY, ...args, "--port", "0", "--json"]))[0].url;

/** Starts the example shop. The result orders more tea than the starter grant allows, and gives the request's id. */
export async function shop(home, owner = home) {
  const url = await serve(owner, "examples", "shop");
  let quantity = 4;
  return async () => {
    const ran = await parley(home, "do", url, "shop.order", "sku=s7", `quantity=${quantity++}`, "--json");
    assert.equal(ran.code, 3, ran.stderr);
    return JSON.parse(ran.stdout).approval.id;
  };
}

/** Links the home to an authority on another machine, and renews its grant to name that. */
export async function link(home, ...flags) {
  const url = await serve(new Home(home.t), "authority", "--vouch", home.principal, ...flags);
  await json(home, "authority", "use", url);
  await json(home, "grant", "--exp", "30d");
  return url;
}
