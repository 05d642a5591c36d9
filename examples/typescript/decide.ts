import { type Action, authorize, SecretKey, unixNow } from "parley-protocol/core";

const person = SecretKey.generate();
const agent = SecretKey.generate();

// The person lets the agent shop for a day, and wants to be asked above 40 USD.
const grant = person.issue({
  holder: agent.publicKey,
  caveats: [{ svc: ["shop.example"] }, { exp: unixNow() + 86_400 }, { per: { max: 4000, currency: "USD" } }],
});

// The agent asks the shop to commit an order of 52 USD.
const action: Action = {
  service: "shop.example",
  verb: "COMMIT",
  capability: "shop.order",
  hash: "PROPOSAL_HASH",
  risk: "low",
  cost: { amount: 5200, currency: "USD" },
};
const request = { trust: [person.publicKey], grants: [grant], proof: agent.prove(action), action, usage: {} };

const decision = authorize(request);
console.log(`${decision}`); // REQUIRE_APPROVAL (per): 52.00 USD is over the limit of 40.00 USD per action

// The person approves exactly that, and the agent tries again.
if (decision.approval) {
  const statements = [person.approve(decision.approval)];
  console.log(authorize({ ...request, statements }).requireAllowed().reason); // approved
}
