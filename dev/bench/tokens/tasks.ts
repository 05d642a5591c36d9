// What the user asks for, and how to tell that it was done.

import assert from "node:assert/strict";
import type { Client } from "@modelcontextprotocol/client";

export type Meeting = { id: string; title: string; start: string; guest: string };
export type Tea = { sku: string; name: string; price: string };
export type Order = { order: string; item: string; total: string };
export type Data = { meetings: Meeting[]; teas: Tea[]; orders: Order[] };

/** Calls a tool, and gives the text of its result. */
export type Call = (tool: string, args: Record<string, unknown>) => Promise<string>;
export type TaskName = keyof typeof tasks;

/** One way to offer the calendar and the shop to a model, started afresh. */
export interface Way {
  client: Client;
  /** Each plays a model that makes no needless call, and returns what it has found. */
  scripts: Record<TaskName, (call: Call) => Promise<string>>;
  /** Reads the data, outside the conversation. */
  data(): Data;
  close(): Promise<void>;
}

export const NEW_START = "2040-03-05T15:00:00Z";
export const cents = (price: string): number => Math.round(Number.parseFloat(price) * 100);

/** The dearest of the teas under 15 USD. */
export function dearest(teas: Tea[]): string {
  const [tea] = teas.filter(({ price }) => cents(price) < 1500).sort((a, b) => cents(b.price) - cents(a.price));
  return tea?.name ?? "none";
}

interface Task {
  prompt: string;
  /** The model's last message, the same in every way. */
  answer: string;
  check(before: Data, after: Data, found: string): void;
}

export const tasks = {
  reschedule: {
    prompt: "Move my design review to 15:00 UTC on 5 March 2040.",
    answer: "Your design review with Ana is now at 15:00 UTC on 5 March 2040.",
    check(before, after) {
      const moved = before.meetings.map((meeting) =>
        meeting.id === "e3" ? { ...meeting, start: NEW_START } : meeting,
      );
      assert.notDeepEqual(moved, before.meetings);
      assert.deepEqual(new Set(after.meetings), new Set(moved));
    },
  },
  order: {
    prompt: "Order two 100 g packs of Earl Grey.",
    answer: "I ordered two 100 g packs of Earl Grey, for 20.00 USD.",
    check(_, { orders }) {
      assert.deepEqual(
        orders.map(({ item, total }) => [item, total]),
        [["2 x Earl Grey 100 g", "20.00 USD"]],
      );
    },
  },
  find: {
    prompt: "What is the dearest pack of tea under 15 USD?",
    answer: "Earl Grey 250 g, at 14.50 USD.",
    check(before, after, found) {
      assert.equal(found, "Earl Grey 250 g");
      assert.deepEqual(after, before);
    },
  },
} satisfies Record<string, Task>;
