// The OpenAI Agents SDK.

import { type Agent, type FunctionTool, RunContext, type RunState, type Tool } from "@openai/agents-core";
// Only these give the arguments as the function will get them, after its schema's defaults and transforms.
import { prepareFunctionToolInput, setFunctionToolPreparedInput } from "@openai/agents-core/utils/internal";
import type { ToolCall } from "../gates/call.js";
import type { GuardChoice } from "../gates/tool.js";
import { ask, type CallOf, type GuardedOptions, type ToolDescription, toolbox } from "./toolbox.js";

export type { GuardedOptions, ToolDescription };

/** What the SDK returns in place of a function's exception, unless the tool has an `errorFunction`. */
const FAILED = "An error occurred while running the tool. Please try again.";

class Failed extends Error {}

type Caller = (context: RunContext, input: string, id: string) => Promise<ToolCall | undefined>;
const callers = new WeakMap<object, Caller>();

/**
 * The same function tools, behind a guard. A call that needs approval interrupts the run, and `state.approve` is signed
 * if the guard is a `User`. A denial is the tool's output.
 */
// biome-ignore lint/suspicious/noExplicitAny: the SDK's own bound for a tool of any context
export function guarded<Tools extends readonly Tool<any>[], Context = unknown>(
  tools: Tools,
  guard: GuardChoice<[context: RunContext<Context>]>,
  options: GuardedOptions<RunContext<Context>>,
): Tools[number][] {
  const declare = toolbox(
    tools.map(({ name }) => name),
    guard,
    options,
  );
  return tools.map((tool) => {
    if (tool.type !== "function") throw new TypeError(`${tool.name} is not a function tool, so it cannot be guarded`);
    // Its run can stop halfway without throwing, and would be taken for done.
    if ("on" in tool) throw new TypeError(`${tool.name} is an agent; guard that agent's own tools`);
    return behindGuard(tool, declare(tool.name, tool.parameters) as CallOf<RunContext>);
  });
}

/** The SDK tells a tool nothing of a "no". Call this after `state.reject`, to refuse those calls' requests too. */
// biome-ignore lint/suspicious/noExplicitAny: the SDK's own bound for any agent
export async function recordRefusals<Context>(state: RunState<Context, Agent<any, any>>): Promise<void> {
  const context = state._context as RunContext;
  for (const { agent, rawItem: call } of state.getInterruptions()) {
    if (call.type !== "function_call" || answerTo(context, call) !== false) continue;
    const tool = agent.tools.find(({ name }) => name === call.name);
    const caller = tool?.type === "function" ? callers.get(tool.invoke) : undefined;
    const refused = await caller?.(context, call.arguments, call.callId);
    await refused?.answer(false, context.getRejectionMessage(nameOf(call), call.callId));
  }
}

function behindGuard(tool: FunctionTool, callOf: CallOf<RunContext>): FunctionTool {
  /** A tool that was not made by `tool()` has no parser, and gets the text. */
  function read(context: RunContext, input: string) {
    if (!(context instanceof RunContext)) {
      throw new TypeError("@openai/agents-core is loaded twice; install one version, and import it as an ES module");
    }
    const prepared = prepareFunctionToolInput(tool, input);
    const result = prepared?.result ?? { success: true, value: JSON.parse(input) };
    return { prepared, isValid: result.success, args: result.success ? result.value : undefined };
  }

  const needsApproval: FunctionTool["needsApproval"] = async (context, given, id) => {
    const { isValid, args } = read(context, JSON.stringify(given));
    if (!isValid) return false;
    return (await ask(await callOf(context, args, id, given))) !== undefined || tool.needsApproval(context, args, id);
  };

  const invoke: FunctionTool["invoke"] = async (context, input, details = {}) => {
    const { prepared, isValid, args } = read(context, input);
    if (prepared) setFunctionToolPreparedInput(details, prepared);
    // The SDK words the error, and does not run the function.
    if (!isValid) return tool.invoke(context, input, details);

    const call = await callOf(context, args, details.toolCall?.callId, JSON.parse(input));
    try {
      if (details.toolCall && answerTo(context, details.toolCall)) await call.answer(true);
      return await call.run(async () => {
        const output = await tool.invoke(context, input, details);
        if (output === FAILED) throw new Failed(FAILED);
        return output;
      });
    } catch (error) {
      const advice = error instanceof Failed ? FAILED : call.advice(error);
      if (advice === undefined) throw error;
      if (!tool.outputSchema) return advice;
      // Such a tool cannot answer in text, so this is what the SDK does with a rejection of its own.
      const failure = new Error(advice, { cause: error });
      if (!tool.errorFunction) throw failure;
      return tool.errorFunction(context, failure, details);
    }
  };

  callers.set(invoke, async (context, input, id) => {
    const { isValid, args } = read(context, input);
    return isValid ? callOf(context, args, id, JSON.parse(input)) : undefined;
  });
  return { ...tool, needsApproval, invoke };
}

interface Call {
  name: string;
  namespace?: string;
  callId: string;
}

/** The answer to this very call. `alwaysApprove` says yes to any id, even one that nobody was shown, so it is none. */
function answerTo(context: RunContext, call: Call): boolean | undefined {
  const answer = (callId: string) => context.isToolApproved({ toolName: nameOf(call), callId });
  const given = answer(call.callId);
  return given && answer(crypto.randomUUID()) ? undefined : given;
}

function nameOf({ name, namespace }: Call): string {
  return namespace ? `${namespace}.${name}` : name;
}
