// An A2A agent that tells each sender for whom it acts. It trusts PARLEY_TRUST, and prints its URL.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { agentCardHandler, jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { a2aCheck, a2aExtension, FaultError, Guard } from "parley-protocol";

const guard = new Guard();

async function answer(message: Message): Promise<string> {
  try {
    const { principal, verified, scope } = await a2aCheck(guard, message, { id: "desk.example" });
    return JSON.stringify({ principal, verified, scope });
  } catch (error) {
    if (error instanceof FaultError) return `refused: ${error.message}`;
    throw error;
  }
}

const executor: AgentExecutor = {
  async execute({ userMessage }, events) {
    const parts = [{ text: await answer(userMessage) }];
    events.publish(AgentEvent.message(Message.fromJSON({ messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts })));
    events.finished();
  },
  async cancelTask() {},
};

const app = express();
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
const card = AgentCard.fromJSON({
  name: "Desk",
  description: "Says for whom you act",
  version: "1",
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "who", name: "Who", description: "Names your person", tags: ["authority"] }],
  supportedInterfaces: [{ url, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: { streaming: true, extensions: [a2aExtension("desk.example")] },
});
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
app.use(jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
console.log(url);
