// Both families of revisions, over both transports.

import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { call, connect, toolNames } from "./support/clients.mjs";
import { Home, program } from "./support/home.mjs";

const POLICY = `
write = "allow"
purchase = { mode = "ask", or_deny.budget = "2 USD in total" }
read.resources = ["parts://open/*", "prompt:greet"]
`;
const TOOLS = `
[tools]
seen = { class = "read", resources = [] }
"find.part" = { class = "read", resources = [] }
slow.class = "write"
grow.class = "write"
later.class = "write"
confirm = { class = "purchase", price = "1 USD" }
`;
const parts = (mode) => [...program("servers/tests/gates/support/parts.mjs"), mode];

async function until(isTrue) {
  for (let tries = 0; !(await isTrue()); tries++) await sleep(tries < 400 ? 25 : assert.fail(`never: ${isTrue}`));
}

for (const [mode, era] of [
  ["stdio", "legacy"],
  ["stdio", "modern"],
  ["sessions", "legacy"],
  ["stateless", "modern"],
]) {
  test(`${mode}, ${era}`, async (t) => {
    const home = new Home(t, POLICY);
    home.env.TOKEN = "sesame";
    const gate =
      mode === "stdio"
        ? home.gate(parts(mode), TOOLS)
        : home.gate(await home.serve(parts(mode)), TOOLS, "--bearer-env", "TOKEN");
    let changed;
    const client = await connect(t, gate, {
      versionNegotiation: { mode: era === "modern" ? { pin: "2026-07-28" } : "legacy" },
      capabilities: { elicitation: { form: {} } },
      listChanged: { tools: { debounceMs: 0, onChanged: (_, tools) => (changed = tools) } },
    });
    client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
    assert.equal(client.getProtocolEra(), era);

    await t.test("a read keeps its name and arguments", async () => {
      assert.ok((await toolNames(client)).includes("find.part"));
      assert.equal(await call(client, "find.part", { region: " Zürich" }), "in  Zürich");
    });

    await t.test("resources and prompts are reads", async () => {
      assert.equal((await client.listResources()).resources.length, 2);
      assert.equal((await client.readResource({ uri: "parts://open/list" })).contents[0].text, "bolts");
      await assert.rejects(client.readResource({ uri: "parts://secret" }), /forbidden/);
      assert.deepEqual((await client.getPrompt({ name: "greet" })).messages, []);
      await assert.rejects(client.getPrompt({ name: "other" }), /forbidden/);
    });

    await t.test("progress and cancellation pass through, and the call stays in doubt", async () => {
      const stop = new AbortController();
      await assert.rejects(call(client, "slow", {}, { signal: stop.signal, onprogress: () => stop.abort("halfway") }));
      assert.equal(stop.signal.reason, "halfway");
      await until(async () => (await call(client, "seen")) === "cancelled");
      await until(() => home.parley("doubts").includes("slow"));
    });

    await t.test("a change of the list is forwarded, and the new tool is judged", async () => {
      await call(client, "grow");
      await until(() => changed?.some((tool) => tool.name === "new"));
      home.approve(await call(client, "new"), "--cost", "0");
      assert.equal(await call(client, "new"), "ran");
    });

    await t.test("a call that asks for input takes one approval and one charge", async () => {
      for (const _ of [1, 2]) {
        home.approve(await call(client, "confirm"));
        assert.equal(await call(client, "confirm"), "confirmed");
      }
      assert.match(await call(client, "confirm"), /^error forbidden/);
    });
  });
}

const MODERN = { versionNegotiation: { mode: { pin: "2026-07-28" } }, capabilities: { elicitation: { form: {} } } };

test("a control stops a call between its rounds", async (t) => {
  const home = new Home(t, 'purchase = "allow"');
  const client = await connect(t, home.gate(parts("stdio"), TOOLS), MODERN);
  client.setRequestHandler("elicitation/create", () => {
    home.parley("payments", "off");
    return { action: "accept", content: {} };
  });
  assert.match(await call(client, "confirm"), /^error forbidden: .*payments/);
  await until(() => home.parley("doubts").includes("confirm"));
});

test("a call whose headers are not yet known takes one approval and one charge", async (t) => {
  const home = new Home(t, POLICY);
  const tools = 'tools."find.part" = { class = "purchase", price = "1 USD" }';
  const gate = home.gate(await home.serve(parts("stateless")), tools, "--header", "Authorization: Bearer sesame");
  const client = await connect(t, gate, MODERN);
  for (const region of ["north", "south"]) {
    home.approve(await call(client, "find.part", { region }));
    assert.equal(await call(client, "find.part", { region }), `in ${region}`);
  }
  assert.match(await call(client, "find.part", { region: "east" }), /^error forbidden/);
});

test("a task is followed, and given its input", async (t) => {
  const [home, tasks] = [new Home(t, POLICY), new TasksClientExtension()];
  const gate = home.gate(await home.serve(parts("stateless")), TOOLS, "--header", "Authorization: Bearer sesame");
  await connect(t, gate, { ...MODERN, extensions: [tasks] });
  const { taskId } = (await tasks.callTool({ name: "later" })).task;
  await tasks.update(taskId, { sure: { action: "accept", content: {} } });
  assert.equal((await tasks.waitFor(taskId)).result.content[0].text, "done at last");
});

test("an HTTP server that turns the gate away says why, and one that takes it can be drafted", async (t) => {
  const home = new Home(t, POLICY);
  const url = await home.serve(parts("stateless"));
  await assert.rejects(connect(t, home.gate(url)), /401 Unauthorized: who\?/);
  assert.match(home.parley("gate", "draft", url, "--header", "Authorization: Bearer sesame"), /\[tools\."find\.part"]/);
});
