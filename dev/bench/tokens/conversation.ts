// Plays tasks through one way, and counts what a model would read and write.

import assert from "node:assert/strict";
import { type Call, type TaskName, tasks, type Way } from "./tasks.js";

export type Count = (text: string) => number;
type Message = { from: "user" | "model" | "tool"; text: string };

export interface Conversation {
  /** What a client puts before every turn: the server's instructions, and each tool's definition. */
  preamble: string[];
  messages: Message[];
}

/** An empty conversation, and the way to call a tool in it. */
export async function begin({ client }: Way): Promise<[Conversation, Call]> {
  const definitions = (await client.listTools()).tools.map(({ name, description, inputSchema }) =>
    JSON.stringify({ name, description, parameters: inputSchema }),
  );
  const messages: Message[] = [];
  const call: Call = async (name, args) => {
    const { content, isError } = await client.callTool({ name, arguments: args });
    const text = content.map((block) => (block.type === "text" ? block.text : assert.fail(block.type))).join("\n");
    assert(!isError, text);
    assert(
      definitions.some((definition) => JSON.parse(definition).name === name),
      `${name} is not listed`,
    );
    messages.push({ from: "model", text: JSON.stringify({ name, arguments: args }) }, { from: "tool", text });
    return text;
  };
  return [{ preamble: [client.getInstructions() ?? "", ...definitions], messages }, call];
}

/** Throws unless every task was really done. */
export async function play(way: Way, names: TaskName[]): Promise<Conversation> {
  const [{ preamble, messages }, call] = await begin(way);
  for (const name of names) {
    const { prompt, answer, check } = tasks[name];
    const before = way.data();
    messages.push({ from: "user", text: prompt });
    const found = await way.scripts[name](call);
    check(before, way.data(), found);
    messages.push({ from: "model", text: answer });
  }
  return { preamble, messages };
}

export const sum = (numbers: number[]): number => numbers.reduce((total, number) => total + number, 0);

export const results = ({ messages }: Conversation): string[] =>
  messages.filter(({ from }) => from === "tool").map(({ text }) => text);

export const turns = ({ messages }: Conversation): number => messages.filter(({ from }) => from === "model").length;

/** On each of its turns a model reads all that came before, and writes a message. */
export function everyTurn({ preamble, messages }: Conversation, count: Count): number {
  let [context, total] = [sum(preamble.map(count)), 0];
  for (const { from, text } of messages) {
    context += count(text);
    if (from === "model") total += context;
  }
  return total;
}

/** The size of the context at the end: what is left to pay if re-reading is free. */
export const once = ({ preamble, messages }: Conversation, count: Count): number =>
  sum([...preamble, ...messages.map(({ text }) => text)].map(count));
