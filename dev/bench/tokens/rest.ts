// The first baseline: a tool for each endpoint of a REST API, with no field that the example services lack.

import { type Endpoint, findMeetings, newOrder, only, reads, remove, serve } from "./baseline.js";
import { type Data, dearest, type Meeting, NEW_START, type Tea, type Way } from "./tasks.js";

const writes = (data: Data): Record<string, Endpoint> => ({
  update_meeting: {
    description: "Move a meeting",
    properties: { id: { type: "string" }, start: { type: "string", format: "date-time" } },
    required: ["id", "start"],
    run: ({ id, start }: { id: string; start: string }) => Object.assign(only(findMeetings(data, id)), { start }),
  },
  delete_meeting: {
    description: "Cancel a meeting",
    properties: { id: { type: "string" } },
    required: ["id"],
    run: ({ id }: { id: string }) => remove(data.meetings, only(findMeetings(data, id))),
  },
  create_order: {
    description: "Order tea",
    properties: { sku: { type: "string" }, quantity: { type: "integer", description: "1 unless given" } },
    required: ["sku"],
    run({ sku, quantity }: { sku: string; quantity?: number }) {
      data.orders.push(newOrder(data, sku, quantity));
      return data.orders.at(-1);
    },
  },
  delete_order: {
    description: "Cancel an order, within an hour",
    properties: { id: { type: "string" } },
    required: ["id"],
    run: ({ id }: { id: string }) => remove(data.orders, only(data.orders.filter(({ order }) => order === id))),
  },
});

export const rest = (data: Data): Promise<Way> =>
  serve({ ...reads(data), ...writes(data) }, data, {
    async reschedule(call) {
      const { id } = only<Meeting>(JSON.parse(await call("list_meetings", { query: "design review" })));
      return call("update_meeting", { id, start: NEW_START });
    },
    async order(call) {
      const { sku } = only<Tea>(JSON.parse(await call("list_teas", { query: "earl grey 100" })));
      return call("create_order", { sku, quantity: 2 });
    },
    find: async (call) => dearest(JSON.parse(await call("list_teas", {}))),
  });
