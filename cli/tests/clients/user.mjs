// Stands in for whoever answers Claude Code's prompt: no the first time, and then yes.

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const server = new Server({ name: "user", version: "1" }, { capabilities: { tools: {} } });
let asked = 0;
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: [{ name: "answer", inputSchema: { type: "object" } }],
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => {
  const answer = asked++
    ? { behavior: "allow", updatedInput: params.arguments.input }
    : { behavior: "deny", message: "No" };
  return { content: [{ type: "text", text: JSON.stringify(answer) }] };
});
await server.connect(new StdioServerTransport());
