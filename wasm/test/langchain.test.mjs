import assert from "node:assert/strict";
import { test } from "node:test";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { tool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { createAgent } from "langchain";
import { gated } from "parley-protocol";
import { guarded } from "parley-protocol/langchain";
import { behavesAsAnAdapter, knowsAReplayWhateverItsDefaults, openShop, refund } from "./support/adapters.mjs";
import { spent, TOOLS } from "./support/desk.mjs";

for (const name of Object.keys(process.env)) if (/^LANG(SMITH|CHAIN)_/.test(name)) delete process.env[name];

class Scripted extends BaseChatModel {
  constructor(calls) {
    super({});
    this.calls = calls;
  }
  _llmType() {
    return "scripted";
  }
  bindTools() {
    return this;
  }
  async _generate(messages) {
    const message = new AIMessage({ content: "", tool_calls: messages.some(ToolMessage.isInstance) ? [] : this.calls });
    return { generations: [{ text: "", message }] };
  }
}

const GRAPHS = {
  createAgent: (tools, calls, checkpointer) => createAgent({ model: new Scripted(calls), tools, checkpointer }),
  // Here parallel calls share one node, which runs again as a whole.
  ToolNode: (tools, calls, checkpointer) =>
    new StateGraph(MessagesAnnotation)
      .addNode("model", async ({ messages }) => ({ messages: [await new Scripted(calls).invoke(messages)] }))
      .addNode("tools", new ToolNode(tools))
      .addEdge("__start__", "model")
      .addEdge("model", "tools")
      .compile({ checkpointer }),
};

/** Each step has a new graph, and a checkpointer of its own with a copy of the serialised state. */
async function step(make, saved, input, who) {
  const checkpointer = Object.assign(new MemorySaver(), structuredClone(saved));
  const config = { configurable: { thread_id: "t" }, context: { who } };
  const { messages, __interrupt__: interrupts = [] } = await make(checkpointer).invoke(input, config);
  const outputs = messages.filter(ToolMessage.isInstance);
  if (interrupts.length === 0)
    return { outputs, heard: Object.fromEntries(outputs.map((said) => [said.tool_call_id, said.content])) };
  const state = { storage: checkpointer.storage, writes: checkpointer.writes };
  const send = (resume) => step(make, state, new Command({ resume }), who);
  const answer = ({ call, toolCallId }, answers) => ({ call, approve: answers[toolCallId], reason: "too much" });
  return {
    interrupts,
    asked: interrupts.map(({ value }) => value.toolCallId),
    send,
    resume: (answers) => send(Object.fromEntries(interrupts.map(({ id, value }) => [id, answer(value, answers)]))),
  };
}

const GO = { messages: [{ role: "user", content: "go" }] };

for (const [name, graph] of Object.entries(GRAPHS)) {
  const framework = {
    guarded,
    interruptsInside: true,
    who: ({ context }) => context.who,
    tools: (functions) => Object.entries(functions).map(([name, { run, ...rest }]) => tool(run, { name, ...rest })),
    converse: (tools, calls, who) => step((checkpointer) => graph(tools, calls, checkpointer), {}, GO, who),
  };
  behavesAsAnAdapter(name, framework);
  knowsAReplayWhateverItsDefaults(name, framework);

  test(`${name}: of five calls that pass a budget together, each of the last three interrupts once`, async (t) => {
    const { say, ran, ana } = await openShop(t, framework);
    await ana.grant({ write: "allow", purchase: { budget: "50 USD in total" } });
    let turn = await say([..."abcde"].map((id) => refund(id, 20)));
    const asked = [];
    while (turn.asked && asked.length < 9) {
      const answers = turn.asked.map((id) => [id, asked.push(id) !== 2]);
      turn = await turn.resume(Object.fromEntries(answers));
    }
    assert.deepEqual([asked.length, new Set(asked).size, ran.length, await spent(ana)], [3, 3, 4, 80]);
    assert.match(turn.heard[asked[1]], /too much/);
    assert.deepEqual([await ana.requests(), await ana.doubts()], [[], []]);
  });

  test(`${name}: a tool that is guarded twice passes both guards`, async (t) => {
    const { tools, ana, bo } = await openShop(t, framework);
    await framework.converse(guarded(tools, bo, { service: "shop", tools: TOOLS }), [refund("a", 40)]);
    assert.deepEqual([await spent(ana), await spent(bo)], [40, 40]);
  });

  test(`${name}: another guard's question, thrown inside a tool, is that tool's failure`, async (t) => {
    const run = () =>
      gated(shop.bo.guard, { service: "shop", capability: "pay", ...TOOLS.refund }, () => {})({ usd: 80 });
    const shop = await openShop(t, framework, { refund: { run } });
    assert.equal((await shop.say([refund("a", 40)])).asked, undefined);
    assert.deepEqual([(await shop.bo.requests()).length, (await shop.ana.doubts()).length], [1, 1]);
  });

  test(`${name}: the interrupt says what is asked, and only an answer that names the call counts`, async (t) => {
    const { say, ran, ana } = await openShop(t, framework);
    let turn = await say([refund("a", 80)]);
    const { id, call, summary, reason } = turn.interrupts[0].value;
    const [request] = await ana.requests();
    assert.deepEqual([id, summary], [request.id, request.summary]);
    assert.match(reason, /80.00 USD is over/);
    for (const answer of [true, { approve: true }, { call, approve: "no" }]) turn = await turn.send(answer);
    assert.deepEqual([turn.asked, ran], [["a"], []]);
    assert.deepEqual((await turn.send({ call, approve: true })).heard, { a: "refunded 80" });
  });

  test(`${name}: a yes to one of two calls approves only that one`, async (t) => {
    const { say, ran } = await openShop(t, framework);
    const turn = await say([refund("a", 80), refund("b", 90)]);
    const { call, args } = turn.interrupts[0].value;
    const next = await turn.send({ call, approve: true });
    assert.notEqual(next.interrupts[0].value.call, call);
    await next.resume({ a: false, b: false });
    assert.deepEqual(ran, [args.usd]);
  });

  test(`${name}: a tool that interrupts counts once, and gets its own answer`, async (t) => {
    const answers = [];
    const run = () => answers.push(interrupt("which card?")) && "refunded";
    const { say, ana } = await openShop(t, framework, { refund: { run } });
    assert.deepEqual((await (await say([refund("a", 40)])).send("visa")).heard, { a: "refunded" });
    const turn = await (await say([refund("b", 80)])).resume({ b: true });
    assert.equal(turn.interrupts[0].value, "which card?");
    await turn.send("amex");
    assert.deepEqual([answers, await spent(ana), await ana.doubts()], [["visa", "amex"], 120, []]);
  });

  test(`${name}: a no holds even if the call has come within its limits`, async (t) => {
    const { say, ran, ana } = await openShop(t, framework, { guard: ({ ana }) => ana.guard });
    const turn = await say([refund("a", 80)]);
    await ana.grant({ write: "allow", purchase: "allow" });
    assert.match((await turn.resume({ a: false })).heard.a, /refused/);
    assert.deepEqual(ran, []);
  });

  test(`${name}: streams, artifacts and commands come out the same when replayed`, async (t) => {
    let runs = 0;
    const message = (id) => new ToolMessage({ content: "refunded", artifact: { n: 1 }, tool_call_id: id });
    for (const changes of [
      { run: () => [++runs && "refunded", { n: 1 }], responseFormat: "content_and_artifact" },
      { run: (_, { toolCall }) => ++runs && message(toolCall.id) },
      { run: (_, { toolCall }) => ++runs && new Command({ update: { messages: [message(toolCall.id)] } }) },
      {
        async *run(_, { toolCall }) {
          yield ++runs;
          return message(toolCall.id);
        },
      },
    ]) {
      const { say } = await openShop(t, framework, { refund: changes });
      for (const _ of [1, 2]) {
        const [{ content, artifact }] = (await say([refund("a", 40)])).outputs;
        assert.deepEqual([content, artifact], ["refunded", { n: 1 }]);
      }
      assert.equal((await say([refund("b", 600)])).outputs[0].status, "error");
    }
    assert.equal(runs, 4);
  });

  test(`${name}: with no checkpointer the model is told to ask, and its next try finds the answer`, async (t) => {
    const { tools, ana } = await openShop(t, framework);
    const say = async (id) => (await graph(tools, [refund(id, 80)]).invoke(GO)).messages[2].content;
    assert.match(await say("a"), /consent_required.*\nnext: ask the person/s);
    await ana.approve((await ana.requests())[0].id);
    assert.equal(await say("b"), "refunded 80");
  });
}
