// The benchmark's service in Node: till.mjs STORE

import { listen, service } from "parley-protocol/node";

const plan = { summary: "Pay", effects: [{ op: "charge", target: "card" }], cost: { amount: 1, currency: "USD" } };
const till = service({ id: "till.example", name: "Till", store: process.argv[2] })
  .ask("price", { run: () => 1 })
  .intent("pay", { params: { order: "int" }, plan: () => plan, commit: () => null });

console.log((await listen(till, { port: 0 })).url);
