"""A person's agent hands part of its grant to a helper, and cannot hand on more than it has."""

from parley import Action, BadRequest, Grant, Money, Risk, SecretKey, authorize, caveats

person, agent, helper = SecretKey.generate(), SecretKey.generate(), SecretKey.generate()
wide = [caveats.services("shop.example", "travel.example"), caveats.per(Money(4000, "USD"))]
narrow = [caveats.services("shop.example"), caveats.per(Money(1000, "USD"))]
grant = Grant.issue(person, agent.public_key, wide)
delegated = grant.delegate(agent, helper.public_key, narrow)

for service, cents in [("shop.example", 900), ("shop.example", 3000), ("travel.example", 900)]:
    order = Action.commit(service, "order", hash="PROPOSAL_HASH", risk=Risk.LOW, cost=Money(cents, "USD"))
    decision = authorize(order, trust=[person.public_key], grants=[delegated], proof=helper.prove(order), usage={})
    print(service, cents, decision.verdict, decision.reason)

try:
    grant.delegate(agent, helper.public_key, [caveats.per(Money(9000, "USD"))])
except BadRequest as refusal:
    print("refused:", refusal)
