// The second baseline: endpoints shaped like the example services' intents, with effects, a preview and an undo.

import assert from "node:assert/strict";
import { type Endpoint, findMeetings, newId, newOrder, only, reads, remove, serve } from "./baseline.js";
import { type Data, dearest, NEW_START, type Tea, type Way } from "./tasks.js";

const event = { type: "string", description: "Its id, or words of its title" } as const;
const preview = { type: "boolean", description: "Only show the effects" } as const;

interface Change {
  shown: { summary: string; effects: object[] };
  undoHours: number;
  apply(): object | undefined;
  undo(): void;
}

function writes(data: Data): Record<string, Endpoint> {
  const undos = new Map<string, () => void>();
  const intent =
    <Args>(plan: (args: Args) => Change) =>
    (args: Args & { preview?: boolean }) => {
      const { shown, undoHours, apply, undo } = plan(args);
      if (args.preview) return shown;
      const receipt = newId("r");
      undos.set(receipt, undo);
      const until = new Date(Date.now() + undoHours * 3_600_000).toISOString().replace(/\.\d+/, "");
      return { ...shown, ...apply(), receipt, undo_until: until };
    };
  return {
    move_meeting: {
      description: "Move a meeting",
      properties: { event, to: { type: "string", format: "date-time" }, preview },
      required: ["event", "to"],
      run: intent(({ event, to }: { event: string; to: string }) => {
        const meeting = only(findMeetings(data, event));
        const { id, title, start, guest } = meeting;
        const effects = [
          { update: `event/${id}.start`, from: start, to },
          { send: guest, detail: "the new time" },
        ];
        return {
          shown: { summary: `Move ${title}`, effects },
          undoHours: 24,
          apply: () => void Object.assign(meeting, { start: to }),
          undo: () => Object.assign(meeting, { start }),
        };
      }),
    },
    cancel_meeting: {
      description: "Cancel a meeting",
      properties: { event, preview },
      required: ["event"],
      run: intent(({ event }: { event: string }) => {
        const meeting = only(findMeetings(data, event));
        const effects = [{ delete: `event/${meeting.id}` }, { send: meeting.guest, detail: "the cancellation" }];
        return {
          shown: { summary: `Cancel ${meeting.title}`, effects },
          undoHours: 24,
          apply: () => void remove(data.meetings, meeting),
          undo: () => data.meetings.push(meeting),
        };
      }),
    },
    order_tea: {
      description: "Order tea",
      properties: { sku: { type: "string" }, quantity: { type: "integer", description: "1 unless given" }, preview },
      required: ["sku"],
      run: intent(({ sku, quantity }: { sku: string; quantity?: number }) => {
        const order = newOrder(data, sku, quantity);
        const effects = [
          { create: "order", detail: order.item },
          { charge: "card", detail: order.total },
        ];
        return {
          shown: { summary: `Order ${order.item}`, effects },
          undoHours: 1,
          apply() {
            data.orders.push(order);
            return { order: order.order };
          },
          undo: () => remove(data.orders, order),
        };
      }),
    },
    undo: {
      description: "Reverse a change, until its undo_until",
      properties: { receipt: { type: "string" } },
      required: ["receipt"],
      run({ receipt }: { receipt: string }) {
        const undo = undos.get(receipt);
        assert(undo && undos.delete(receipt), "no such receipt");
        undo();
        return { undid: receipt };
      },
    },
  };
}

export const outcomes = (data: Data): Promise<Way> =>
  serve({ ...reads(data), ...writes(data) }, data, {
    reschedule: (call) => call("move_meeting", { event: "design review", to: NEW_START }),
    async order(call) {
      const { sku } = only<Tea>(JSON.parse(await call("list_teas", { query: "earl grey 100" })));
      return call("order_tea", { sku, quantity: 2 });
    },
    find: async (call) => dearest(JSON.parse(await call("list_teas", {}))),
  });
