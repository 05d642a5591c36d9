// An official server whose work takes long. It stays when its input ends, as one with a timer or a pool does.

import { setTimeout as sleep } from "node:timers/promises";
import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const text = (text) => ({ content: [{ type: "text", text }] });
const capabilities = { tasks: { requests: { tools: { call: {} } } } };
const server = new McpServer({ name: "renderer", version: "1" }, { capabilities, taskStore: new InMemoryTaskStore() });

server.registerTool("pid", {}, () => text(String(process.pid)));
server.registerTool("render", {}, async ({ _meta, sendNotification }) => {
  for (let progress = 0; progress < 12; progress++) {
    if (_meta) await sendNotification({ method: "notifications/progress", params: { ..._meta, progress } });
    await sleep(250);
  }
  return text("rendered");
});
server.experimental.tasks.registerToolTask(
  "queue",
  { inputSchema: {}, execution: { taskSupport: "required" } },
  {
    async createTask(_, { taskStore }) {
      const task = await taskStore.createTask({ ttl: 60_000 });
      await taskStore.storeTaskResult(task.taskId, "completed", text("rendered in turn"));
      return { task };
    },
    getTask: (_, { taskId, taskStore }) => taskStore.getTask(taskId),
    getTaskResult: (_, { taskId, taskStore }) => taskStore.getTaskResult(taskId),
  },
);
await server.connect(new StdioServerTransport());
await sleep(60_000);
