// A shop that proposes whatever it is told to, on the home's store. Its argument is its id, and it prints its address.

import { listen, service } from "parley-protocol/node";

const shop = service({ id: process.argv[2], name: "Corner Shop" });
shop.ask("shop.hours", { summary: "When it is open", run: () => ({ opens: 9 }) });
shop.intent("shop.order", {
  summary: "Order something",
  params: { summary: "string", cents: "int" },
  plan: ({ params: { summary, cents } }) => ({
    summary,
    effects: [
      { op: "create", target: "order", detail: "Delivery on Friday" },
      { op: "charge", target: "card ending 4242" },
    ],
    cost: { amount: cents, currency: "USD" },
    undoWindow: 7200,
  }),
  commit: () => ({ status: "placed" }),
  undo: () => ({ status: "cancelled" }),
});

console.log((await listen(shop, { port: 0 })).url);
