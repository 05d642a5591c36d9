import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { call, connect, toolNames } from "../gates/support/clients.mjs";
import { FILESYSTEM, Home, PARLEY, temporaryFolder } from "../gates/support/home.mjs";
import { json, link, serve, until, webhook } from "./support.mjs";

/** Each starts a client, and gives a call that needs approval, whether it has run, and what the model sees if so. */
const FRONTS = {
  async "a gate"(home, ...flags) {
    const disk = temporaryFolder(home.t);
    const tools = '[tools.write_file]\nclass = "write"\nrisk = "high"\n';
    const client = await connect(home.t, home.gate([process.execPath, FILESYSTEM, disk], tools, ...flags));
    const path = (number) => join(disk, `${number}.txt`);
    return {
      act: (number, ...options) => call(client, "write_file", { path: path(number), content: "tea" }, ...options),
      hasRun: async (number) => existsSync(path(number)),
      done: /^Successfully wrote/,
    };
  },
  async "the bridge"(home, ...flags) {
    home.shop ??= await serve(home, "examples", "shop");
    const url = home.shop;
    const client = await connect(home.t, { command: PARLEY, args: ["mcp", url, ...flags], env: home.env });
    const tool = (await toolNames(client)).find((name) => name.endsWith("order"));
    return {
      act: (number, ...options) => call(client, tool, { sku: "s7", quantity: 2 + number }, ...options),
      hasRun: async (number) => JSON.stringify(await json(home, "ask", url, "shop.orders")).includes(`${2 + number} x`),
      done: /^✓ Order/,
    };
  },
};

async function answer(home, ...flags) {
  const { id } = await until("was it asked", async () => (await json(home, "approve"))[0]);
  await json(home, "approve", id, "--yes", ...flags);
}

for (const [name, start] of Object.entries(FRONTS)) {
  for (const isLinked of [false, true]) {
    test(`${name} holds a call once the person can be reached${isLinked ? " by an authority" : ""}`, async (t) => {
      const home = new Home(t);
      if (isLinked) await link(home, "--private-channels");
      const { act, hasRun, done } = await start(home);
      assert.match(await act(0), /parley approve/);
      await answer(home, "--refuse");

      const hook = await webhook(home);
      const approved = act(1);
      await hook.message(0);
      await answer(home);
      assert.match(await approved, done);
      const refused = act(2);
      await answer(home, "--refuse");
      assert.match(await refused, /the person refused/);
      assert.deepEqual([await hasRun(1), await hasRun(2)], [true, false]);
    });
  }

  test(`${name} takes --wait, and does not run a call that was cancelled while it was held`, async (t) => {
    const home = new Home(t);
    const { act, hasRun, done } = await start(home, "--wait", "100");
    const cancelling = new AbortController();
    const cancelled = act(0, { signal: cancelling.signal });
    await until("was it asked", async () => (await json(home, "approve"))[0]);
    cancelling.abort();
    await assert.rejects(cancelled);
    await answer(home);
    const later = act(1);
    await answer(home);
    assert.match(await later, done);
    assert.equal(await hasRun(0), false);

    await webhook(home);
    assert.match(await (await start(home, "--wait", "0")).act(3, { timeout: 30_000 }), /parley approve/);
  });
}
