// An agent's visit to the shop at the URL in its argument, with the key and the grant in its home.

import { connect, type Reply } from "parley-protocol";

const shop = await connect(process.argv[2] ?? "parley://127.0.0.1");
const onEvent = (event: { lens: string }) => console.log(event.lens);

async function show(request: Promise<Reply>): Promise<Reply> {
  const reply = await request;
  console.log(reply.lens);
  return reply;
}

await show(shop.hello());

// A reply is cut to its budget, and the rest is a handle away.
const { more } = await show(shop.ask("shop.search", {}, { budget: 120 }));
if (more[0]) await show(shop.expand(more[0], { budget: 120 }));

// A slip gets a fix, and an intent that is unclear gets a question.
await show(shop.ask("shop.serch"));
await show(shop.intent("shop.order", { qty: 2 }));

// A second commit runs nothing, and returns the first one's receipt.
const [order] = (await show(shop.intent("shop.order", { sku: "t2", qty: 2 }))).proposals;
if (order) {
  const { receipt } = await show(shop.commit(order, { onEvent }));
  await show(shop.commit(order, { onEvent }));
  if (receipt) await show(shop.undo(receipt));
}

// Within the grant, what can be undone takes one round trip. Beyond it, the person is asked.
await show(shop.intent("shop.order", { sku: "t1", qty: 1 }, { auto: true, onEvent }));
const [costly] = (await show(shop.intent("shop.order", { sku: "t60", qty: 1 }))).proposals;
if (costly) await show(shop.commit(costly));

await show(shop.intent("shop.order", { sku: "t99", qty: 1 }));
