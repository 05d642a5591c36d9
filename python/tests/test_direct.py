"""`authorize` reads most requests without making JSON of them. It must answer as the op does to their JSON."""

import json
import random
from dataclasses import dataclass

import pytest
from conftest import order, vectors

from parley import Action, BadRequest, Money, Risk, Verb, _native, call

FIELDS = ["now", "trust", "grants", "proof", "holder", "action", "usage", "standing", "statements"]
ODD = [None, True, 0, -1, 1.0, 1.5, 2**63, "", "COMMIT", b"", [], [None], (1, "USD"), {}, {"x": None}, {"low": None}]
ODD += [Money(1, "USD"), Risk.LOW, {"a"}, [[[["deep"]]]]]


def outcome(decide):
    try:
        return json.loads(decide())
    except BadRequest as error:
        return {"error": {"code": "bad_request", "message": str(error)}}


def changed(value, rng):
    """`value` with one part, at any depth, replaced by something odd."""
    if not value or not isinstance(value, dict | list) or rng.random() < 0.2:
        return rng.choice(ODD)
    copy = value.copy()
    place = rng.choice([*value, "unknown"] if isinstance(value, dict) else range(len(value)))
    copy[place] = changed(value.get(place) if isinstance(value, dict) else value[place], rng)
    return copy


def test_a_request_gets_the_answer_of_its_json():
    engine, rng, decided = _native.Engine(1 << 20), random.Random(1), 0
    requests = [json.loads(case["input"]) for case in vectors("authorize") if "ok" in case]
    for original in requests:
        whole = [original.get(field) for field in FIELDS]
        for values in (whole, *(changed(whole, rng) for _ in range(3))):
            if not isinstance(values, list):
                continue
            request = dict(zip(FIELDS, values, strict=False))
            direct = outcome(lambda: f'{{"ok":{engine.authorize(tuple(values)).report()}}}')  # noqa: B023
            assert direct == outcome(lambda: call("authorize", _native.dumps(request))), request  # noqa: B023
            decided += "ok" in direct
    assert len(requests) * 1.1 < decided < len(requests) * 3


def test_a_subclass_of_a_record_keeps_its_own_json(shopper):
    @dataclass(frozen=True)
    class Doubled(Money):
        def _json(self):
            return {"amount": self.amount * 2, "currency": self.currency}

    action = Action("shop.example", Verb.COMMIT, "shop.order", hash="HASH", risk=Risk.LOW, cost=Doubled(3000, "USD"))
    assert shopper.decide(action).reason == "per"


def test_the_callers_own_exception_comes_through(shopper):
    class Failing:
        def _json(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        shopper.decide(order(1), grants=[Failing()])
