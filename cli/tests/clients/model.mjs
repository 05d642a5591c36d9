// A model on the loopback that follows a script, in the API that each client speaks.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Each gives the events of one reply: `call` is a tool's name and input, or nothing when the script is over. */
const APIS = {
  "/messages": (id, call) => {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call ? { type: "tool_use", id, name: call.name, input: {} } : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
      : { type: "text_delta", text: "Finished." };
    return [
      { type: "message_start", message: { id, type: "message", role: "assistant", model: "m", content: [], usage } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ];
  },
  "/responses": (id, call) => {
    let item = { type: "message", role: "assistant", id, content: [{ type: "output_text", text: "Finished." }] };
    if (typeof call?.input === "string") item = { type: "custom_tool_call", call_id: id, ...call };
    else if (call) item = { type: "function_call", call_id: id, ...call, arguments: JSON.stringify(call.input) };
    return [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item },
      { type: "response.completed", response: { id, usage: { input_tokens: 1, output_tokens: 1, total_tokens: 2 } } },
    ];
  },
  "/chat/completions": (id, call) => {
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const said = call
      ? { tool_calls: [{ index: 0, id, type: "function", function: called }] }
      : { content: "Finished." };
    const choice = { index: 0, delta: { role: "assistant", ...said }, finish_reason: call ? "tool_calls" : "stop" };
    return [{ id, object: "chat.completion.chunk", model: "m", created: 1, choices: [choice] }];
  },
  ":streamGenerateContent": (_, call) => {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Finished." };
    return [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] }];
  },
};

/** `script` is a generator of calls. Each `yield` gives back the client's next request, as text. */
export async function serveModel(script) {
  const outcome = { isFinished: false, error: undefined };
  let turn = 0;
  const next = async (request) => {
    try {
      const { value, done } = await script.next(JSON.stringify(request));
      outcome.isFinished = done;
      return value;
    } catch (error) {
      outcome.error = error;
    }
  };
  const server = createServer(async (incoming, reply) => {
    const api = Object.keys(APIS).find((ending) => incoming.url.split("?")[0].endsWith(ending));
    if (!api) return reply.writeHead(404).end();
    const request = await json(incoming);
    // Clients also ask for titles and summaries, with no tools.
    const events = APIS[api](`call_${++turn}`, request.tools?.length ? await next(request) : undefined);
    reply.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of events) {
      reply.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    reply.end(api === "/chat/completions" ? "data: [DONE]\n\n" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, outcome, close: () => server.close() };
}
