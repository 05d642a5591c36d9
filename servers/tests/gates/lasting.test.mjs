// Work that lasts, and servers that would outlast the gate.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { CallToolResultSchema, CreateTaskResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { call, connectOlder } from "./support/clients.mjs";
import { Home, program } from "./support/home.mjs";

const SERVER = program("servers/tests/gates/support/renderer.mjs");
const TOOLS = `[tools]\n${["pid", "render", "queue"].map((name) => `${name}.class = "write"`).join("\n")}`;
const POLICY = 'write.capabilities = ["pid", "render", "queue"]';

const isRunning = (pid) => /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid], { encoding: "utf8" }).stdout);

for (const [how, stop] of Object.entries({
  "its input ends": (client) => client.close(),
  SIGKILL: (client) => process.kill(client.transport.pid, "SIGKILL"),
})) {
  test(`a server that npx started ends with the gate: ${how}`, async (t) => {
    const npx = ["npx", "--offline", "--call", SERVER.map((word) => `'${word}'`).join(" ")];
    const client = await connectOlder(t, new Home(t, POLICY).gate(npx, TOOLS));
    const pid = await call(client, "pid");
    assert.ok(isRunning(pid), pid);
    await stop(client);
    for (let tries = 0; tries < 100 && isRunning(pid); tries++) await sleep(100);
    assert.equal(isRunning(pid), false);
  });
}

test("progress renews the timeout of its own call only", async (t) => {
  const client = await connectOlder(t, new Home(t, POLICY).gate(SERVER, TOOLS, "--timeout", "2s"));
  const [reported, silent] = await Promise.all([
    call(client, "render", { scene: 1 }, undefined, { onprogress() {} }),
    call(client, "render", { scene: 2 }),
  ]);
  assert.equal(reported, "rendered");
  assert.match(silent, /did not answer in 2 s/);
});

test("whatever permits a tool permits following its task, but no other, and not after a stop", async (t) => {
  const home = new Home(t, POLICY);
  const client = await connectOlder(t, home.gate(SERVER, TOOLS));
  const params = { name: "queue", arguments: {}, task: {} };
  const { taskId } = (await client.request({ method: "tools/call", params }, CreateTaskResultSchema)).task;
  const { tasks } = client.experimental;
  assert.equal((await tasks.getTask(taskId)).status, "completed");
  assert.equal((await tasks.getTaskResult(taskId, CallToolResultSchema)).content[0].text, "rendered in turn");
  await assert.rejects(tasks.getTask("another"), /forbidden/);
  home.parley("pause");
  await assert.rejects(tasks.getTaskResult(taskId, CallToolResultSchema), /paused/);
});
