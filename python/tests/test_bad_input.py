import json
from collections import UserDict
from decimal import Decimal

import pytest
from conftest import order

import parley
from parley import BadRequest, Grant, SecretKey


def nested(depth):
    value = []
    for _ in range(depth - 1):
        value = [value]
    return value


def holding_itself():
    value = {}
    value["again"] = value
    return value


def shared_many_times():
    value = "x" * 4096
    for _ in range(60):
        value = [value, value]
    return value


BAD_VALUES = {
    "NaN": (float("nan"), "NaN"),
    "infinity": (float("-inf"), "infinity"),
    "huge": (10**5000, "64 bits"),
    "just past 64 bits": (2**64, "64 bits"),
    "lone surrogate": ("\ud800", "lone surrogate"),
    "lone surrogate as a key": ({"\udfff": 1}, "lone surrogate"),
    "key": ({1: 2}, "key is not a string"),
    "bytes": (b"\xff", "bytes has no JSON form"),
    "decimal": (Decimal("1.5"), "Decimal has no JSON form"),
    "deep": (nested(129), "128 deep"),
    "cycle": (holding_itself(), "hold themselves"),
    "vast": (shared_many_times(), "32 MiB"),
}


@pytest.mark.parametrize("name", BAD_VALUES)
def test_a_bad_value_is_refused_and_the_next_call_works(shopper, name):
    value, complaint = BAD_VALUES[name]
    with pytest.raises(BadRequest, match=complaint):
        parley.lens(value)
    with pytest.raises(BadRequest, match=complaint) as caught:
        parley.authorize(order(1, args={"x": value}), **shopper.request(order(1)))
    assert caught.value.field.startswith("action.args.x")
    for sign in (
        lambda: SecretKey(value),
        lambda: Grant(value),
        lambda: Grant.issue(shopper.person, value, []),
        lambda: Grant.issue(shopper.person, shopper.agent.public_key, [{"exp": value}]),
        lambda: shopper.agent.prove(order(1), now=value),
    ):
        with pytest.raises(BadRequest, match=complaint):
            sign()
    assert shopper.decide(order(1)).is_allowed


@pytest.mark.parametrize("amount", [True, 1.5, "1", None, 2**53, 2**63])
def test_an_amount_is_never_coerced(shopper, amount):
    with pytest.raises(BadRequest, match="action.cost.amount"):
        parley.authorize(order(amount), **shopper.request(order(1)))


@pytest.mark.parametrize(
    ("op", "text"),
    [
        ("lens", '"\ud800"'),
        ("lens", r'"\ud800"'),
        ("lens", b'"\xff"'),
        ("lens", '"\0"'),
        ("lens", "NaN"),
        ("lens", "9" * 5000),
        ("lens", "[" * 129 + "]" * 129),
        ("lens", "[" * 1_000_000),
        ("lens", ""),
        ("lens\0", "1"),
        ("\ud800", "1"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_call_answers_bad_text(op, text):
    assert json.loads(parley.call(op, text))["error"]["code"] == "bad_request"
    assert parley.call("lens", "1") == '{"ok":"1"}'


def test_call_takes_only_text():
    with pytest.raises(TypeError):
        parley.call("lens", None)


def test_odd_but_valid_values_pass_unchanged():
    assert parley.canonical(nested(128)) == "[" * 128 + "]" * 128
    assert parley.canonical({"__proto__": "\0"}) == r'{"__proto__":"\u0000"}'


def test_the_callers_own_exception_comes_through():
    class Failing(UserDict):
        def __iter__(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parley.lens([Failing()])
