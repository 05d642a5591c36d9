// Two tasks whose reply is large: one needs only its start, and the other all of it.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { bridge } from "./bridge.js";
import { begin, type Conversation, sum } from "./conversation.js";
import { outcomes } from "./outcomes.js";
import { rest } from "./rest.js";
import { type Call, cents, type Order, type Way } from "./tasks.js";

/** The newest is first. */
const orders: Order[] = Array.from({ length: 500 }, (_, place) => ({
  order: `o_${createHash("sha256").update(String(place)).digest("base64url").slice(0, 8)}`,
  item: `${1 + (place % 3)} x ${["Assam", "Earl Grey", "Sencha", "Rooibos"][place % 4]} 100 g`,
  total: `${8 * (1 + (place % 3))}.00 USD`,
}));

const tasks = {
  latest: {
    prompt: "What did I order last?",
    needsAll: false,
    answer: (seen: Order[]) => `${seen[0]?.item}, for ${seen[0]?.total}.`,
  },
  sum: {
    prompt: "What have I spent on tea in all?",
    needsAll: true,
    answer: (seen: Order[]) => `${sum(seen.map(({ total }) => cents(total))) / 100} USD, in ${seen.length} orders.`,
  },
};

type Read = (call: Call, needsAll: boolean) => Promise<Order[]>;

const readJson: Read = async (call) => JSON.parse(await call("list_orders", {}));

const readLens: Read = async (call, needsAll) => {
  let text = await call("history_orders", {});
  const [, expand, estimate] = text.match(/EXPAND (\S+) \(~(\d+) tokens/) ?? assert.fail("the reply was not cut");
  if (needsAll) text += `\n${await call("parley", { expand, budget: 2 * Number(estimate) })}`;
  return [...text.matchAll(/^ {2}(.+),(.+),(.+)$/gm)].map(([, order = "", item = "", total = ""]) => ({
    order,
    item,
    total,
  }));
};

export async function large(name: keyof typeof tasks): Promise<[Conversation, Conversation, Conversation]> {
  const { prompt, needsAll, answer } = tasks[name];
  const play = async (way: Way, read: Read) => {
    const [conversation, call] = await begin(way);
    conversation.messages.push({ from: "user", text: prompt });
    const text = answer(await read(call, needsAll).finally(way.close));
    assert.equal(text, answer(orders));
    conversation.messages.push({ from: "model", text });
    return conversation;
  };
  const data = { meetings: [], teas: [], orders };
  return Promise.all([
    play(await rest(data), readJson),
    play(await outcomes(data), readJson),
    play(await bridge(orders), readLens),
  ]);
}
