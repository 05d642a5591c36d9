// A service on standard input and output, with a choice to make and something that cannot be undone.

import { execFileSync } from "node:child_process";
import { createInterface } from "node:readline";

function proposal(capability, summary, undo) {
  const effects = [{ op: "update", target: "cake" }];
  const expires = Math.floor(Date.now() / 1000) + 600;
  const fields = { id: `p_${summary}`, capability, summary, effects, cost: null, risk: "low", undo, expires };
  const input = `hash ${JSON.stringify(fields)}\n`;
  return { ...fields, hash: JSON.parse(execFileSync(process.argv[2], ["call"], { input })).ok };
}

const offers = {
  "bakery.order": ["Rye", "Wheat"].map((loaf) => proposal("bakery.order", loaf, { window: 60 })),
  "bakery.eat": [proposal("bakery.eat", "Eat", null)],
};
const replies = {
  HELLO: () => ({
    kind: "BRIEF",
    service: { id: "bakery.example", name: "Bakery" },
    capabilities: Object.keys(offers).map((name) => ({ name, kind: "intent" })),
  }),
  INTENT: ({ capability }) => ({ kind: "PROPOSALS", proposals: offers[capability] }),
  COMMIT: ({ proposal }) => ({ kind: "RECEIPT", receipt: { id: "r_1", proposal, summary: proposal.slice(2) } }),
};
for await (const line of createInterface(process.stdin)) {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ parley: 1, id: "1", re: request.id, ...replies[request.verb](request) }));
}
