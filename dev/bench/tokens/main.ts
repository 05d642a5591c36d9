// The token benchmark. It prints the figures of docs/project/tokens.md, and with --transcripts every message.
// PARLEY names the program.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { getEncoding } from "js-tiktoken";
import { bridge } from "./bridge.js";
import { type Conversation, type Count, everyTurn, once, play, results, sum, turns } from "./conversation.js";
import { estimate, samples } from "./estimate.js";
import { large } from "./large.js";
import { outcomes } from "./outcomes.js";
import { rest } from "./rest.js";
import type { TaskName, Way } from "./tasks.js";

type Ways<T> = [rest: T, outcomes: T, bridge: T];
/** Ids are random, and so is the number of tokens in one. */
const TOLERANCE = 0.02;

const { values: flags } = parseArgs({ options: { transcripts: { type: "boolean" }, check: { type: "string" } } });

function tokenizer(name: "o200k_base" | "cl100k_base"): Count {
  const encoding = getEncoding(name);
  return (text) => encoding.encode(text).length;
}

/** The baselines start from a copy of the example services' data. */
async function compare(...names: TaskName[]): Promise<Ways<Conversation>> {
  const ours = await bridge();
  const run = async (way: Way) => play(way, names).finally(way.close);
  const data = ours.data();
  return Promise.all([rest(structuredClone(data)).then(run), outcomes(structuredClone(data)).then(run), run(ours)]);
}

const number = (value: number) => value.toLocaleString("en-US");
const change = (value: number, base: number) =>
  `${value < base ? "−" : "+"}${Math.round((Math.abs(value - base) / base) * 100)}%`;

function table(head: string[], rows: string[][]): void {
  const lines = [head, head.map((_, column) => (column ? "--:" : "---")), ...rows];
  console.log(`${lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}\n`);
}

function compared(title: string, rows: Record<string, Ways<number>>): void {
  table(
    [title, "REST", "Outcomes", "Bridge", "Against REST", "Against outcomes"],
    Object.entries(rows).map(([name, [a, b, c]]) => [name, ...[a, b, c].map(number), change(c, a), change(c, b)]),
  );
}

/** Fails if the page has no such row, or its figures are no longer true. */
function check(page: string, name: string, measured: number[]): void {
  const row = page.split("\n").find((line) => line.startsWith(`| ${name} |`)) ?? "";
  const stated = row.replaceAll(",", "").split("|").slice(2).map(Number);
  const holds = measured.every((value, column) => Math.abs(value - Number(stated[column])) <= value * TOLERANCE);
  assert(holds, `${flags.check} is out of date: "${name}" is now ${measured.join(", ")}`);
}

const [o200k, cl100k] = [tokenizer("o200k_base"), tokenizer("cl100k_base")];
const [reschedule, order, find] = [await compare("reschedule"), await compare("order"), await compare("find")];
const [apart, together] = [[reschedule, order, find], await compare("reschedule", "order", "find")];

function total(runs: Ways<Conversation>[], measure: (conversation: Conversation) => number): Ways<number> {
  const of = (way: 0 | 1 | 2) => sum(runs.map((run) => measure(run[way])));
  return [of(0), of(1), of(2)];
}
const billed = (...runs: Ways<Conversation>[]) => total(runs, (conversation) => everyTurn(conversation, o200k));

if (flags.transcripts) {
  for (const { preamble, messages } of together) {
    console.log(`${[...preamble, ...messages.map(({ from, text }) => `${from}: ${text}`)].join("\n")}\n`);
  }
}

const headline = {
  "Reschedule a meeting": billed(reschedule),
  "Order tea": billed(order),
  "Find one in 48": billed(find),
  Total: billed(...apart),
  "Total in cl100k_base": total(apart, (conversation) => everyTurn(conversation, cl100k)),
  "Total if re-reading is free": total(apart, (conversation) => once(conversation, o200k)),
  "All three in one conversation": billed(together),
};
compared("Tokens", headline);

compared("Part", {
  "Definitions and instructions, each turn": total([find], ({ preamble }) => sum(preamble.map(o200k))),
  "Turns, in the three tasks": total(apart, turns),
  "The list of 48": total([find], (conversation) => o200k(results(conversation).at(-1) ?? "")),
  "The two receipts": total([reschedule, order], (conversation) => o200k(results(conversation).at(-1) ?? "")),
});

const longReply = {
  "The latest of 500 orders": billed(await large("latest")),
  "The sum of 500 orders": billed(await large("sum")),
};
compared("Large reply", longReply);

const replies = (...runs: Ways<Conversation>[]) => runs.map((run) => results(run[2]).at(-1)).join("\n");
const texts = {
  "The two receipts, in Lens": replies(reschedule, order),
  "The list of 48, in Lens": replies(find),
  ...samples,
};
table(
  ["Text", "`estimate`", "o200k_base", "Error", "cl100k_base", "Error"],
  Object.entries(texts).map(([name, text]) => {
    const guess = estimate(text);
    return [name, number(guess), ...[o200k(text), cl100k(text)].flatMap((real) => [number(real), change(guess, real)])];
  }),
);

if (flags.check) {
  const page = readFileSync(flags.check, "utf8");
  for (const [name, measured] of Object.entries({ ...headline, ...longReply })) check(page, name, measured);
  const [cost, rounds] = [headline.Total, total(apart, turns)];
  assert(rounds[2] <= rounds[1], "the bridge takes more turns than outcomes do");
  assert(cost[2] <= 0.95 * Math.min(cost[0], cost[1]), "the bridge saves under 5% of a baseline's tokens");
}
