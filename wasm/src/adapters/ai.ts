// The Vercel AI SDK, versions 6 and 7.

import { asSchema, type InferToolInput, type ModelMessage, type ToolSet } from "ai";
import { isGeneratorFunction, type ToolCall } from "../gates/call.js";
import type { GuardChoice } from "../gates/tool.js";
import { Refusal } from "../protocol/fault.js";
import { ask, type CallOf, type GuardedOptions, type ToolDescription, toolbox } from "./toolbox.js";

export type { GuardedOptions, ToolDescription };

interface Options {
  toolCallId: string;
  messages: readonly ModelMessage[];
  /** Version 6's name. */
  experimental_context?: unknown;
  context?: unknown;
}

interface AiTool {
  inputSchema: Parameters<typeof asSchema>[0];
  needsApproval?: boolean | ((input: unknown, options: Options) => boolean | PromiseLike<boolean>);
  execute?(input: unknown, options: Options): unknown;
}

const callers = new WeakMap<object, CallOf<unknown>>();

/**
 * The same tools, behind a guard. A call that needs approval ends the step with a `tool-approval-request`, and the
 * response to that is signed if the guard is a `User`. A denial is the tool's error. A function that chooses the guard
 * is given the tool's context.
 */
export function guarded<Tools extends ToolSet, Context = unknown>(
  tools: Tools,
  guard: GuardChoice<[context: Context]>,
  options: GuardedOptions<Context, NoInfer<{ [Name in keyof Tools]?: ToolDescription<InferToolInput<Tools[Name]>> }>>,
): Tools {
  const declare = toolbox(Object.keys(tools), guard, options);
  const wrapped = Object.entries(tools as Record<string, unknown> as Record<string, AiTool>).map(([name, tool]) => {
    if (!tool.execute) throw new TypeError(`${name} has no execute, so it runs elsewhere and cannot be guarded`);
    const schema = asSchema(tool.inputSchema).jsonSchema;
    return [name, behindGuard(tool, declare(name, "then" in schema ? undefined : schema) as CallOf<unknown>)];
  });
  return Object.fromEntries(wrapped);
}

/** The SDK tells a tool nothing of a "no". Call this with the messages that bring one, to refuse its request too. */
export async function recordRefusals(
  tools: ToolSet,
  messages: readonly ModelMessage[],
  context?: unknown,
): Promise<void> {
  for (const part of assistantParts(messages)) {
    if (part.type !== "tool-call") continue;
    const response = responseTo(part.toolCallId, messages);
    if (!response || response.approved) continue;
    const callOf = callers.get(tools[part.toolName]?.execute ?? {});
    await (await callOf?.(context, part.input, part.toolCallId))?.answer(false, response.reason);
  }
}

function behindGuard(tool: AiTool, callOf: CallOf<unknown>): AiTool {
  const callFor = (input: unknown, options: Options) =>
    callOf(options.experimental_context ?? options.context, input, options.toolCallId);
  const asksItself = async (input: unknown, options: Options) =>
    typeof tool.needsApproval === "function" ? tool.needsApproval(input, options) : tool.needsApproval === true;

  /** The messages come from a browser. So a yes files nothing, and runs only a call that somebody was asked about. */
  async function takeAnswer(call: ToolCall, input: unknown, options: Options): Promise<void> {
    const response = responseTo(options.toolCallId, options.messages, true);
    if (!response || (response.approved && (await call.answer(true)))) return;
    const { decision, error, replayed, has_asked } = await call.foresee("tool_check");
    if (error) throw error;
    if (replayed || decision?.decision === "DENY") return;
    if (response.approved && has_asked) return;
    if (decision?.allowed && (decision.reason === "approved" || (await asksItself(input, options)))) return;
    const fix = [{ say: "tell the person that it was not done; if they still want it, make a new call" }];
    throw new Refusal("forbidden", "no approval of this call is in force", { fix });
  }

  async function once(input: unknown, options: Options): Promise<unknown> {
    const call = await callFor(input, options);
    try {
      await takeAnswer(call, input, options);
      return await call.run(() => lastOf(tool.execute?.(input, options)));
    } catch (error) {
      throw forTheModel(call, error);
    }
  }

  async function* stream(input: unknown, options: Options): AsyncGenerator {
    const call = await callFor(input, options);
    try {
      await takeAnswer(call, input, options);
      yield* call.stream(() => tool.execute?.(input, options) as AsyncGenerator);
    } catch (error) {
      throw forTheModel(call, error);
    }
  }

  async function needsApproval(input: unknown, options: Options): Promise<boolean> {
    // The SDK asks again when it brings the answer.
    if (responseTo(options.toolCallId, options.messages, true)) return true;
    return (await ask(await callFor(input, options))) !== undefined || asksItself(input, options);
  }

  const execute = isGeneratorFunction(tool.execute) ? stream : once;
  callers.set(execute, callOf);
  return { ...tool, needsApproval, execute };
}

/** The answer to a call, in the last message. Once that has the call's result too, the SDK does not act on it. */
function responseTo(toolCallId: string, messages: readonly ModelMessage[], onlyOpen = false) {
  const last = messages.at(-1);
  if (last?.role !== "tool") return undefined;
  if (onlyOpen && last.content.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId))
    return undefined;
  const responses = last.content.filter((part) => part.type === "tool-approval-response");
  if (responses.length === 0) return undefined;
  const requests = assistantParts(messages).filter((part) => part.type === "tool-approval-request");
  // Version 6 finds a request for an id such as `constructor`, so a response to no request is taken to be for any call.
  return responses.find(({ approvalId }) => {
    const request = requests.findLast((part) => part.approvalId === approvalId);
    return !request || request.toolCallId === toolCallId;
  });
}

function assistantParts(messages: readonly ModelMessage[]) {
  return messages.flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []));
}

/** A plain function may return a stream too. It is read to its end here, so that all of it runs under the guard. */
async function lastOf(output: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(output))) return output;
  let last: unknown;
  for await (last of output as AsyncIterable<unknown>);
  return last;
}

function forTheModel(call: ToolCall, error: unknown): unknown {
  const advice = call.advice(error);
  return advice === undefined ? error : new Error(advice, { cause: error });
}
