// A scripted model for the AI SDK.

import { MockLanguageModelV3, simulateReadableStream } from "ai/test";

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

/** It answers a person's message with the calls that `callsFor` gives, and anything else with the tools' latest outputs. */
export function scriptedModel(callsFor) {
  function reply({ prompt }) {
    const last = prompt.at(-1);
    if (last.role !== "user") {
      const heard = last.content.map(({ toolCallId, output }) => [
        toolCallId,
        output.value ?? output.reason ?? output.type,
      ]);
      return { parts: [{ type: "text", text: JSON.stringify(Object.fromEntries(heard)) }], unified: "stop" };
    }
    const part = ({ id, name, args }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: JSON.stringify(args),
    });
    return { parts: callsFor(last.content[0].text).map(part), unified: "tool-calls" };
  }
  const inPieces = (part) =>
    part.type === "text"
      ? [{ type: "text-start" }, { type: "text-delta", delta: part.text }, { type: "text-end" }].map((piece) => ({
          ...piece,
          id: "t",
        }))
      : part;
  return new MockLanguageModelV3({
    async doGenerate(options) {
      const { parts, unified } = reply(options);
      return { content: parts, finishReason: { unified }, usage, warnings: [] };
    },
    async doStream(options) {
      const { parts, unified } = reply(options);
      const chunks = [...parts.flatMap(inPieces), { type: "finish", finishReason: { unified }, usage }];
      return { stream: simulateReadableStream({ chunks, initialDelayInMs: null, chunkDelayInMs: null }) };
    },
  });
}
