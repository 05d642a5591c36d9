// LangChain and LangGraph.

import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import { ToolMessage } from "@langchain/core/messages";
import { StructuredTool, type StructuredToolInterface, type ToolRunnableConfig } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { Command, interrupt, isCommand, isGraphBubbleUp, isParentCommand } from "@langchain/langgraph";
import { stringify } from "../core/json.js";
import type { ToolCall } from "../gates/call.js";
import type { GuardChoice } from "../gates/tool.js";
import { Refusal } from "../protocol/fault.js";
import { ask, type CallOf, type GuardedOptions, type ToolDescription, toolbox } from "./toolbox.js";

export type { GuardedOptions, ToolDescription };

/** The value of the interrupt with which a call asks for approval. */
export interface ApprovalInterrupt {
  type: "parley_approval";
  /** What the answer must name. */
  call: string;
  /** The request's id among the user's `requests`. */
  id: string;
  tool: string;
  toolCallId: string | undefined;
  args: unknown;
  summary: string;
  reason: string;
}

/** The value to resume with. It names its call, since LangGraph hands answers out by their order alone. */
export interface ApprovalAnswer {
  call: string;
  approve: boolean;
  reason?: string;
}

/** What LangChain passes to a tool. */
export type ToolConfig<Context = unknown> = Omit<ToolRunnableConfig, "context"> & { context: Context };

/** The method of a tool that gets its parsed arguments. */
interface Callable {
  _call(args: unknown, manager: CallbackManagerForToolRun | undefined, config: ToolConfig): Promise<unknown>;
}

/**
 * The same tools, behind a guard, for `createAgent` or a `ToolNode`. With a checkpointer, a call that needs approval
 * interrupts the graph, and the answer is signed if the guard is a `User`. A denial is a `ToolMessage` with an error.
 */
export function guarded<Tools extends readonly StructuredToolInterface[], Context = unknown>(
  tools: Tools,
  guard: GuardChoice<[config: ToolConfig<Context>]>,
  options: GuardedOptions<ToolConfig<Context>>,
): Tools[number][] {
  const declare = toolbox(
    tools.map(({ name }) => name),
    guard,
    options,
  );
  return tools.map((tool) => {
    // Any other `invoke` might never reach the method that is guarded.
    if (tool.invoke !== StructuredTool.prototype.invoke) {
      throw new TypeError(
        `${tool.name} has an invoke of its own, or is from another copy of @langchain/core; wrap it in tool()`,
      );
    }
    const callOf = declare(tool.name, toJsonSchema(tool.schema)) as CallOf<ToolConfig>;
    return Object.assign(Object.create(tool), behindGuard(tool as StructuredTool, callOf));
  });
}

function behindGuard(tool: StructuredTool, callOf: CallOf<ToolConfig>): Callable {
  const hasArtifact = tool.responseFormat === "content_and_artifact";
  return {
    async _call(args, manager, config) {
      const id = config.toolCall?.id;
      const call = callOf(config, args, id && JSON.stringify([config.configurable?.thread_id, id]));
      try {
        await putToPerson(call, tool.name, args, config);
        let ran: { output: unknown } | undefined;
        const work = async () => {
          ran = { output: await toItsEnd(await (tool as unknown as Callable)._call(args, manager, config), manager) };
          return keepable(ran.output);
        };
        const kept = await call.run(work, { keep: (result) => result, suspends });
        return ran ? ran.output : revived(kept);
      } catch (error) {
        const content = call.advice(error);
        if (content === undefined) throw error;
        const message = id ? new ToolMessage({ content, status: "error", name: tool.name, tool_call_id: id }) : content;
        return hasArtifact ? [message, undefined] : message;
      }
    },
  };
}

function suspends(error: unknown): boolean {
  return isGraphBubbleUp(error as Error) && !isParentCommand(error);
}

/** The answers that a node has been resumed with. LangGraph runs it again from its start for each. */
interface Scratchpad {
  resume: unknown[];
  nullResume?: unknown;
  interruptCounter: number;
}

/** Passes on the person's answer, if the graph has one. Otherwise it interrupts, if the call needs approval. */
async function putToPerson(call: ToolCall, tool: string, args: unknown, config: ToolConfig): Promise<void> {
  if (!config.configurable?.__pregel_checkpointer) return;
  const name = await digest(stringify([config.toolCall?.id ?? null, tool, args ?? null]));
  const isAnswer = (value: unknown): value is ApprovalAnswer =>
    (value as ApprovalAnswer)?.call === name && typeof (value as ApprovalAnswer).approve === "boolean";

  // The answer is looked for even if the call no longer asks: it may be a no, and must not reach the tool's own interrupt.
  const pad: Scratchpad = config.configurable.__pregel_scratchpad;
  const given = () => [...pad.resume, pad.nullResume];
  if (!given().some(isAnswer)) {
    const asked = await ask(call);
    if (!asked?.approval) return;
    const about = { id: asked.approval.id, summary: asked.fault.consent?.summary ?? tool, reason: asked.message };
    const question: ApprovalInterrupt = {
      type: "parley_approval",
      call: name,
      tool,
      toolCallId: config.toolCall?.id,
      args,
      ...about,
    };
    while (!isAnswer(interrupt(question)));
  }
  const place = given().findIndex(isAnswer);
  const { approve, reason } = given()[place] as ApprovalAnswer;
  while (pad.interruptCounter < place) interrupt(null);
  await call.answer(approve, reason);
  // A bare Guard has signed nothing, and the call may have come within its limits meanwhile.
  if (!approve) throw new Refusal("forbidden", `the person refused this${reason ? `: ${reason}` : ""}`);
}

async function digest(text: string): Promise<string> {
  const bytes = new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text)));
  return Array.from(bytes.subarray(0, 16), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A tool that streams is read here, as LangChain would read it, so that all of it runs under the guard. */
async function toItsEnd(output: unknown, manager: CallbackManagerForToolRun | undefined): Promise<unknown> {
  const stream = output as AsyncGenerator | undefined;
  if (typeof stream?.next !== "function") return output;
  for (;;) {
    const { done, value } = await stream.next();
    if (done) return value;
    await manager?.handleToolEvent(value).catch((error) => manager.handleToolError(error));
  }
}

type Kept =
  | { value: unknown }
  | { message: ConstructorParameters<typeof ToolMessage>[0] & object }
  | { command: ConstructorParameters<typeof Command>[0] };

/** A tool's output as JSON that says what it was. */
function keepable(output: unknown): Kept {
  if (isCommand(output)) return { command: { update: output.update, goto: output.goto, graph: output.graph } } as Kept;
  if (!ToolMessage.isInstance(output)) return { value: output };
  const { content, artifact, status, name, tool_call_id } = output;
  return { message: { content, artifact, status, name, tool_call_id } };
}

function revived(kept: Kept): unknown {
  if ("command" in kept) return new Command(kept.command);
  return "message" in kept ? new ToolMessage(kept.message) : kept.value;
}
