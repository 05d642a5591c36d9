// The adapters' results fit their frameworks, and the types catch these mistakes.

import { tool as chainTool } from "@langchain/core/tools";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Agent, tool as agentTool, type RunContext, run } from "@openai/agents";
import { tool } from "ai";
import { createAgent } from "langchain";
import type { Admin } from "parley-protocol";
import * as ai from "parley-protocol/ai";
import * as langchain from "parley-protocol/langchain";
import * as agents from "parley-protocol/openai-agents";
import { z } from "zod";

declare const admin: Admin;
const [service, schema, execute] = ["shop", z.object({ usd: z.number() }), async () => "refunded"];
interface Session {
  id: string;
}

const own = { refund: tool({ inputSchema: schema, execute }) };
ai.guarded(own, ({ id }: Session) => admin.user(id), {
  service,
  tools: { refund: { summary: ({ usd }) => usd.toFixed() } },
  labels: ({ id }) => ({ id }),
}) satisfies typeof own;
// @ts-expect-error no such tool
ai.guarded(own, admin.user("ana"), { service, tools: { refnud: {} } });

const refund = agentTool<typeof schema, Session>({ name: "refund", description: "", parameters: schema, execute });
const tools = agents.guarded([refund], ({ context }: RunContext<Session>) => admin.user(context.id), { service });
await agents.recordRefusals((await run(new Agent<Session>({ name: "desk", tools }), "go")).state);

const choose = ({ context }: langchain.ToolConfig<Session>) => admin.user(context.id);
const chained = langchain.guarded([chainTool(execute, { name: "refund", schema })], choose, { service });
createAgent({ model: "any", tools: chained });
new ToolNode(chained);
// @ts-expect-error no such class
langchain.guarded(chained, choose, { service, tools: { refund: { class: "buy" } } });
