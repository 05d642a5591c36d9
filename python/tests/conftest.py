import json
from pathlib import Path

import pytest

from parley import Action, Grant, Money, Risk, SecretKey, authorize, caveats

ROOT = Path(__file__).resolve().parents[2]
NOW = 1_790_000_000


def vectors(op):
    files = sorted((ROOT / "vectors").glob("*.json"))
    cases = [case for file in files for case in json.loads(file.read_bytes()) if case["op"] == op]
    assert cases
    return cases


def order(cents, **facts):
    return Action.commit("shop.example", "shop.order", hash="HASH", risk=Risk.LOW, cost=Money(cents, "USD"), **facts)


class Shopper:
    """An agent that may spend 40 USD at a time and 100 USD in all."""

    def __init__(self):
        self.person, self.agent = SecretKey.generate(), SecretKey.generate()
        limits = [caveats.services("shop.example"), caveats.per(Money(4000, "USD")), caveats.spend(Money(10000, "USD"))]
        self.grant = Grant.issue(self.person, self.agent.public_key, limits, now=NOW)

    def request(self, action, **changes):
        proof = self.agent.prove(action, now=NOW)
        return dict(trust=[self.person.public_key], grants=[self.grant], proof=proof, usage={}, now=NOW) | changes

    def decide(self, action, **changes):
        return authorize(action, **self.request(action, **changes))


@pytest.fixture
def shopper():
    return Shopper()
