// What the two baselines share: an MCP server whose tools answer in minified JSON, and the work behind them.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Client } from "@modelcontextprotocol/client";
import { fromJsonSchema, InMemoryTransport, McpServer } from "@modelcontextprotocol/server";
import { cents, type Data, type Meeting, type Order, type Tea, type Way } from "./tasks.js";

type Property = { type: "string" | "integer" | "boolean"; description?: string; format?: string };

export interface Endpoint {
  description: string;
  properties: Record<string, Property>;
  required?: string[];
  /** The server has checked the arguments against `properties`. */
  run(args: never): unknown;
}

export async function serve(endpoints: Record<string, Endpoint>, data: Data, scripts: Way["scripts"]): Promise<Way> {
  const server = new McpServer({ name: "baseline", version: "1" });
  for (const [name, { description, run, ...schema }] of Object.entries(endpoints)) {
    const inputSchema = fromJsonSchema({ type: "object", ...schema });
    server.registerTool(name, { description, inputSchema }, (args) => ({
      content: [{ type: "text", text: JSON.stringify(run(args as never)) }],
    }));
  }
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "tokens", version: "1" });
  await Promise.all([server.connect(far), client.connect(near)]);
  return { client, scripts, data: () => structuredClone(data), close: () => client.close() };
}

/** As long as the example services' ids. */
export const newId = (prefix: string): string => `${prefix}_${randomBytes(6).toString("base64url")}`;

const has = (text: string, query: string) => text.toLowerCase().includes(query.toLowerCase());

export const findMeetings = ({ meetings }: Data, query = ""): Meeting[] =>
  meetings.filter(({ id, title }) => id === query || has(title, query));

export const findTeas = ({ teas }: Data, query = ""): Tea[] => teas.filter(({ name }) => has(name, query));

export function only<T>(found: T[]): T {
  assert(found.length === 1 && found[0] !== undefined, `${found.length} match`);
  return found[0];
}

export function remove<T>(list: T[], item: T): T {
  return only(list.splice(list.indexOf(item), 1));
}

export function newOrder({ teas }: Data, sku: string, quantity = 1): Order {
  const { name, price } = only(teas.filter((tea) => tea.sku === sku));
  const total = `${((cents(price) * quantity) / 100).toFixed(2)} USD`;
  return { order: newId("o"), item: `${quantity} x ${name}`, total };
}

/** Reading is the same in both. */
export const reads = (data: Data): Record<string, Endpoint> => ({
  list_meetings: {
    description: "List meetings. Times are UTC.",
    properties: { query: { type: "string" } },
    run: ({ query }: { query?: string }) => findMeetings(data, query),
  },
  list_teas: {
    description: "List teas",
    properties: { query: { type: "string" } },
    run: ({ query }: { query?: string }) => findTeas(data, query),
  },
  list_orders: { description: "List orders", properties: {}, run: () => data.orders },
});
