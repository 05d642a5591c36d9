// A server on the official SDK. Its argument is `stdio`, `stateless` or `sessions`; over HTTP it prints its URL.

import { serve } from "@hono/node-server";
import * as mcp from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const schema = (properties) => ({ inputSchema: mcp.fromJsonSchema({ type: "object", properties }) });
const seen = [];
const store = new InMemoryTaskStore();
const sure = mcp.inputRequired.elicit({ message: "Sure?", requestedSchema: { type: "object", properties: {} } });
let hasGrown = false;
let announce;

function build() {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 10, defaultTtlMs: null });
  const server = new mcp.McpServer({ name: "parts", version: "1" }, { extensions: [tasks] });
  const addNew = () => server.registerTool("new", {}, () => text("ran"));
  server.registerTool("seen", {}, () => text(seen));
  server.registerTool("find.part", schema({ region: { type: "string", "x-mcp-header": "Region" } }), ({ region }) =>
    text(`in ${region}`),
  );
  server.registerTool("order", schema({ dollars: {} }), ({ dollars }) => text(seen.push(`order ${dollars}`)));
  server.registerTool("slow", {}, async ({ mcpReq }) => {
    const cancelled = new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    const params = { progressToken: mcpReq._meta.progressToken, progress: 1, total: 2 };
    await mcpReq.notify({ method: "notifications/progress", params });
    await cancelled;
    return text(seen.push("cancelled"));
  });
  server.registerTool("grow", {}, () => {
    hasGrown = true;
    addNew();
    announce?.();
    return text("grown");
  });
  server.registerTool("confirm", {}, ({ mcpReq }) => {
    if (mcp.acceptedContent(mcpReq.inputResponses, "sure")) return text("confirmed");
    return mcp.inputRequired({ inputRequests: { sure } });
  });
  server.registerTool("later", {}, async (context) => {
    const task = await tasks.create(context);
    const handle = store.handle(task.taskId);
    handle.requireInput({ sure }).then(() => handle.complete(text("done at last")));
    return task;
  });
  if (hasGrown) addNew();
  for (const uri of ["parts://open/list", "parts://secret"]) {
    server.registerResource(uri, uri, {}, () => ({ contents: [{ uri, text: "bolts" }] }));
  }
  server.registerPrompt("greet", {}, () => ({ messages: [] }));
  return server;
}

async function overHttp(mode) {
  if (mode === "stateless") {
    const handler = mcp.createMcpHandler(build);
    announce = () => handler.notify.toolsChanged();
    return (request) => handler.fetch(request);
  }
  const transport = new mcp.WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: () => crypto.randomUUID() });
  await build().connect(transport);
  return (request) => transport.handleRequest(request);
}

if (process.argv[2] === "stdio") {
  serveStdio(build);
} else {
  const handle = await overHttp(process.argv[2]);
  const fetch = (request) =>
    request.headers.get("authorization") === "Bearer sesame" ? handle(request) : new Response("who?", { status: 401 });
  serve({ fetch, port: 0, hostname: "127.0.0.1" }, ({ port }) => console.log(`http://127.0.0.1:${port}/mcp`));
}
