// LangChain and LangGraph.

import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import { ToolMessage } from "@langchain/core/messages";
import { StructuredTool, type StructuredToolInterface, type ToolRunnableConfig } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { Command, interrupt, isCommand, isGraphBubbleUp, isParentCommand } from "@langchain/langgraph";
import type { ToolCall } from "../gates/call.js";
import type { GuardChoice } from "../gates/tool.js";
import { FaultError, Refusal } from "../protocol/fault.js";
import { type CallOf, digest, type GuardedOptions, type ToolDescription, toolbox } from "./toolbox.js";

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

/** The arguments as the model wrote them. Only `call` sees them, so it goes on with a copy of the tool that has them. */
const SENT = Symbol("sent");

interface Callable {
  [SENT]?: unknown;
  /** It gets the parsed arguments. */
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

function behindGuard(tool: StructuredTool, callOf: CallOf<ToolConfig>): Callable & Pick<StructuredTool, "call"> {
  const hasArtifact = tool.responseFormat === "content_and_artifact";
  return {
    call(sent, ...rest) {
      return tool.call.call(Object.assign(Object.create(this), { [SENT]: sent }), sent, ...rest) as never;
    },
    async _call(args, manager, config) {
      const sent = this[SENT];
      const id = config.toolCall?.id;
      const call = await callOf(config, args, id && JSON.stringify([config.configurable?.thread_id, id]), sent);
      const name = config.configurable?.__pregel_checkpointer && (await digest([id, tool.name, sent ?? args]));
      const answer = name ? takeAnswer(name, config) : undefined;
      try {
        if (answer) await passOn(answer, call);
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
        // Asked beforehand, each of several parallel calls could fit a budget that they pass together.
        if (name && !answer && error instanceof FaultError && error.approval) {
          putToPerson({
            ...{ type: "parley_approval", call: name, id: error.approval.id, tool: tool.name, toolCallId: id, args },
            summary: error.fault.consent?.summary ?? tool.name,
            reason: error.message,
          });
        }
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

/** It is looked for even if the call no longer asks: it may be a no, and must not reach the tool's own interrupt. */
function takeAnswer(name: string, config: ToolConfig): ApprovalAnswer | undefined {
  const pad: Scratchpad = config.configurable?.__pregel_scratchpad;
  const given = [...pad.resume, pad.nullResume] as (ApprovalAnswer | undefined)[];
  const place = given.findIndex((answer) => answer?.call === name && typeof answer.approve === "boolean");
  while (pad.interruptCounter < place) interrupt(null);
  return given[place];
}

async function passOn({ approve, reason }: ApprovalAnswer, call: ToolCall): Promise<void> {
  await call.answer(approve, reason);
  // A bare Guard has signed nothing, and the call may have come within its limits meanwhile.
  if (!approve) throw new Refusal("forbidden", `the person refused this${reason ? `: ${reason}` : ""}`);
}

/** None of the node's answers is for this call, so it passes over them all, until `interrupt` throws. */
function putToPerson(question: ApprovalInterrupt): never {
  for (;;) interrupt(question);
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
