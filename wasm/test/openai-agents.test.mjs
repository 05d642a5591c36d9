import assert from "node:assert/strict";
import { test } from "node:test";
import { Agent, RunState, run, setTracingDisabled, tool, webSearchTool } from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import { Refusal } from "parley-protocol";
import { guarded, recordRefusals } from "parley-protocol/openai-agents";
import { z } from "zod";
import { behavesAsAnAdapter, knowsAReplayWhateverItsDefaults, openShop, refund } from "./support/adapters.mjs";
import { spent } from "./support/desk.mjs";

setTracingDisabled(true);

function agentWith(tools, calls) {
  const respond = ({ request: { input } }) => {
    const outputs = input.filter(({ type }) => type === "function_call_result");
    if (outputs.length === 0) return calls.map(({ id, name, args }) => functionCall(name, args, { callId: id }));
    return [
      assistantMessage(JSON.stringify(Object.fromEntries(outputs.map(({ callId, output }) => [callId, output.text])))),
    ];
  };
  return new Agent({ name: "desk", tools, model: new ScriptedModel(Array(9).fill(modelResponder(respond))) });
}

async function step(agent, input, options) {
  const result = await run(agent, input, options);
  if (options.stream) for await (const _ of result);
  if (result.interruptions.length === 0) return { heard: JSON.parse(result.finalOutput) };
  const saved = result.state.toString();
  return {
    asked: result.interruptions.map(({ rawItem }) => rawItem.callId),
    async resume(answers, how) {
      const state = options.isLive ? result.state : await RunState.fromString(agent, saved);
      for (const item of state.getInterruptions()) {
        if (answers[item.rawItem.callId]) state.approve(item, how);
        if (answers[item.rawItem.callId] === false) state.reject(item, { message: "too much" });
      }
      await recordRefusals(state);
      return step(agent, state, { stream: options.stream });
    },
  };
}

const framework = (options) => ({
  guarded,
  who: ({ context }) => context.who,
  tools: (functions) =>
    Object.entries(functions).map(([name, { schema, run, ...rest }]) =>
      tool({ name, description: name, parameters: schema, execute: run, ...rest }),
    ),
  converse: (tools, calls, who) => step(agentWith(tools, calls), "go", { context: { who }, ...options }),
});

const plain = framework({});
behavesAsAnAdapter("run", plain);
knowsAReplayWhateverItsDefaults("run", plain);
behavesAsAnAdapter("a streamed run", framework({ stream: true }));

test("a state that was never serialised resumes too, and a tool's own needsApproval still applies", async (t) => {
  const { say, ran } = await openShop(t, framework({ isLive: true }), {
    refund: { needsApproval: async (_, { usd }) => usd === 7 },
  });
  const turn = await say([refund("a", 80), refund("b", 7)]);
  assert.deepEqual(turn.asked, ["a", "b"]);
  await turn.resume({ a: true, b: true });
  assert.deepEqual(ran.sort(), [7, 80]);
});

test("alwaysApprove signs nothing", async (t) => {
  const { say, ran, ana } = await openShop(t, plain);
  const { heard } = await (await say([refund("a", 80), refund("b", 90)])).resume({ a: true }, { alwaysApprove: true });
  assert.match(heard.b, /consent_required.*\nnext: ask the person/s);
  assert.deepEqual([ran, (await ana.requests()).length], [[], 2]);
});

test("with no errorFunction, a Refusal gives the money back", async (t) => {
  const closed = () => Promise.reject(new Refusal("conflict", "the order is closed"));
  const { say, ana } = await openShop(t, plain, { refund: { run: closed, errorFunction: null } });
  assert.match((await say([refund("a", 40)])).heard.a, /the order is closed\nnext: /);
  assert.equal(await spent(ana), 0);
});

test("a tool with an output schema is denied through its errorFunction", async (t) => {
  const outputSchema = z.object({ said: z.string() });
  const errorFunction = (_, error) => ({ said: error.message });
  const { say } = await openShop(t, plain, { refund: { outputSchema, errorFunction, run: () => ({ said: "done" }) } });
  const { heard } = await say([refund("a", 600), refund("b", 1)]);
  assert.match(JSON.parse(heard.a).said, /forbidden.*\nnext: /s);
  assert.deepEqual(JSON.parse(heard.b), { said: "done" });
});

test("what cannot be guarded is refused", async (t) => {
  const { ana } = await openShop(t, plain);
  assert.throws(() => guarded([webSearchTool()], ana, { service: "s" }), /not a function tool/);
  assert.throws(() => guarded([agentWith([], []).asTool({ toolName: "desk" })], ana, { service: "s" }), /is an agent/);
});
