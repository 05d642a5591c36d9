"""A person lets an agent shop, and approves the one order that is over the limit."""

from datetime import timedelta

from parley import Action, Grant, Money, Risk, SecretKey, authorize, caveats

person, agent = SecretKey.generate(), SecretKey.generate()
limits = [caveats.services("shop.example"), caveats.expires_in(timedelta(days=1)), caveats.per(Money(4000, "USD"))]
grant = Grant.issue(person, agent.public_key, limits)

order = Action.commit("shop.example", "shop.order", hash="PROPOSAL_HASH", risk=Risk.LOW, cost=Money(5200, "USD"))
proof = agent.prove(order)

decision = authorize(order, trust=[person.public_key], grants=[grant], proof=proof, usage={})
print(decision)  # REQUIRE_APPROVAL (per): 52.00 USD is over the limit of 40.00 USD per action

if decision.approval:
    approval = person.approve(decision.approval)
    decision = authorize(order, trust=[person.public_key], grants=[grant], proof=proof, usage={}, statements=[approval])
print(decision.require_allowed().reason)  # approved
