import json
import pickle
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from types import MappingProxyType

import pytest
from conftest import NOW, ROOT, order, vectors

import parley
from parley import (
    Action,
    ApprovalRequired,
    BadRequest,
    Charge,
    Denied,
    ErrorCode,
    Grant,
    LimitUsage,
    Money,
    Reason,
    Risk,
    SecretKey,
    Standing,
    Verb,
    Verdict,
    caveats,
)


def test_an_allowed_order_names_its_charges(shopper):
    decision = shopper.decide(order(1250), usage={shopper.grant.id: 300}).require_allowed()
    assert (decision.verdict, decision.reason, decision.code) == (Verdict.ALLOW, Reason.GRANTED, None)
    assert decision.charges == [Charge(shopper.grant.id, 1250, 10000, None)]
    assert decision.limits == [LimitUsage(shopper.grant.id, "USD", 300, 10000)]
    assert (decision.grant.principal, decision.approval) == (shopper.person.public_key, None)


def test_an_approval_lifts_a_limit_once(shopper):
    with pytest.raises(ApprovalRequired, match="52.00 USD is over the limit") as caught:
        shopper.decide(order(5200)).require_allowed()
    waiting = caught.value.decision
    assert (waiting.code, waiting.need) == (ErrorCode.CONSENT_REQUIRED, [caveats.per(Money(4000, "USD"))])

    approval = shopper.person.approve(waiting.approval, valid_for=timedelta(minutes=1), now=NOW)
    assert parley.read_statement(approval).exp == NOW + 60
    approved = shopper.decide(order(5200), statements=[approval])
    assert approved.reason is Reason.APPROVED
    usage = {charge.counter: charge.amount for charge in approved.charges}
    assert shopper.decide(order(5200), statements=[approval], usage=usage).reason is Reason.APPROVAL_USED


def test_standing_stops_an_agent(shopper):
    paused = Standing(shopper.person.public_key, paused={shopper.agent.public_key})
    with pytest.raises(Denied, match=r"DENY \(paused\)"):
        shopper.decide(order(1), standing=[paused]).require_allowed()


@pytest.mark.parametrize("cents", [1, 5200])
def test_a_decision_has_no_truth_value(shopper, cents):
    decision = shopper.decide(order(cents))
    for unclear in (decision, decision.verdict):
        with pytest.raises(TypeError, match="neither true nor false"):
            bool(unclear)


def test_delegation_narrows(shopper):
    helper = SecretKey.generate()
    narrower = shopper.grant.delegate(shopper.agent, helper.public_key, [caveats.verbs(Verb.ASK)])
    assert (narrower.id, narrower.holder) == (shopper.grant.id, helper.public_key)
    assert [block.id for block in parley.inspect(narrower).blocks] == [narrower.id, narrower.chain_id]

    as_helper = dict(grants=[narrower], proof=None, holder=helper.public_key)
    assert shopper.decide(Action.ask("shop.example", "shop.search"), **as_helper).is_allowed
    assert shopper.decide(order(1), **as_helper).reason is Reason.VERB
    with pytest.raises(BadRequest, match="only the holder"):
        narrower.delegate(shopper.agent, helper.public_key, [])


@pytest.mark.parametrize(
    "bad",
    [[{"expires": 1}], [{"per": {"max": -1, "currency": "USD"}}], [{"exp": 1.5}], ["svc"], {"exp": 1}, {}, ""],
    ids=repr,
)
def test_bad_caveats_are_not_signed(shopper, bad):
    with pytest.raises(BadRequest, match="^caveats"):
        Grant.issue(shopper.person, shopper.agent.public_key, bad)
    with pytest.raises(BadRequest, match="^caveats"):
        shopper.grant.delegate(shopper.agent, shopper.person.public_key, bad)


def test_each_caveat_function_makes_a_caveat_of_its_name(shopper):
    usd, key, noon = Money(100, "USD"), shopper.person.public_key, datetime(2026, 9, 21, 12, tzinfo=UTC)
    made = {
        "svc": caveats.services("a", "b"),
        "verbs": caveats.verbs(Verb.ASK),
        "can": caveats.capabilities("shop.*"),
        "exp": caveats.expires(noon),
        "nbf": caveats.not_before(NOW),
        "only": caveats.only("HASH"),
        "per": caveats.per(usd),
        "spend": caveats.spend(usd),
        "meter": caveats.meter("orders", 3, every="day"),
        "risk": caveats.risk(Risk.LOW),
        "approval": caveats.always_ask(),
        "depth": caveats.depth(0),
        "checked": caveats.checked(key, max_age=timedelta(minutes=1)),
        "cleared": caveats.cleared(key),
        "or_ask": caveats.or_ask(caveats.expires_in(60)),
        "or_deny": caveats.or_deny(caveats.meter("food", usd, every="month")),
    }
    grant = Grant.issue(shopper.person, key, made.values())
    assert [name for caveat in parley.inspect(grant).blocks[0].caveats for name in caveat] == list(made)
    assert "2026-09-21T12:00Z" in grant.describe()


def test_a_delegation_that_seems_to_widen_is_refused(shopper):
    with pytest.raises(BadRequest, match="40.00 USD"):
        shopper.grant.delegate(shopper.agent, shopper.person.public_key, [caveats.per(Money(5000, "USD"))])


def test_a_policy_becomes_caveats(shopper):
    grant = Grant.issue(shopper.person, shopper.agent.public_key, caveats.from_policy("balanced", now=NOW))
    assert shopper.decide(order(2500), grants=[grant]).verdict is Verdict.ALLOW
    assert shopper.decide(order(2501), grants=[grant]).verdict is Verdict.REQUIRE_APPROVAL


def test_policies_can_be_read_before_they_are_signed():
    assert "25.00 USD" in parley.policy.compile(parley.policy.presets()["balanced"]).words
    assert parley.policy.check("balanced") is None and parley.policy.check("\n= 1").line == 2
    assert parley.policy.diff("cautious", "autonomous").wider
    assert parley.policy.try_action("balanced", order(2000), spent=9000).reason == Reason.METER


def test_a_time_needs_its_zone():
    with pytest.raises(BadRequest, match="no time zone"):
        caveats.expires(datetime(2026, 9, 21))


def test_an_error_names_its_field(shopper):
    with pytest.raises(BadRequest) as caught:
        shopper.decide(order(-1))
    assert (caught.value.field, str(caught.value)) == ("action.cost.amount", "action.cost.amount: must not be negative")
    assert pickle.loads(pickle.dumps(caught.value)).field == "action.cost.amount"


def test_a_key_keeps_its_seed_to_itself():
    key = SecretKey.generate()
    assert repr(key) == f"<SecretKey of {key.public_key}>"
    assert SecretKey(key.expose_seed()).public_key == key.public_key
    with pytest.raises(TypeError):
        pickle.dumps(key)
    with pytest.raises(BadRequest, match="no JSON form"):
        parley.lens({"key": key})


def test_grants_and_refusals_cross_processes(shopper):
    assert pickle.loads(pickle.dumps(shopper.grant)) == shopper.grant == Grant(str(shopper.grant))
    decision = shopper.decide(order(5200))
    assert pickle.loads(pickle.dumps(ApprovalRequired(decision))).decision.to_dict() == decision.to_dict()


def test_reprs(shopper):
    assert str(Money(1250, "USD")) == "12.50 USD"
    assert repr(Action.ask("a", "b", country="US")) == (
        "Action(service='a', verb=<Verb.ASK: 'ASK'>, capability='b', country='US')"
    )
    assert repr(shopper.decide(order(5200))).startswith("<Decision REQUIRE_APPROVAL (per): 52.00 USD")


def test_everyday_python_values_become_json():
    @dataclass(slots=True)
    class Event:
        day: date
        tags: frozenset

    value = MappingProxyType({"events": (Event(date(2026, 9, 21), frozenset("ba")),), "n": range(2), "r": Risk.LOW})
    assert parley.canonical(value) == '{"events":[{"day":"2026-09-21","tags":["a","b"]}],"n":[0,1],"r":"low"}'
    assert parley.lens({"id": 2**64 - 1, "yes": True}) == "id: 18446744073709551615\nyes: true"


def test_the_enums_are_the_cores():
    words = (ROOT / "core/src/decision/reason.rs").read_text().partition("enum Reason")[2]
    assert re.findall(r'\w+ = "(\w+)"', words) == list(Reason)


def test_the_typed_api_decides_every_vector_as_call_does():
    for case in vectors("authorize"):
        if "ok" in case:
            request = json.loads(case["input"])
            decision = parley.authorize(request.pop("action"), **request)
            expected = json.loads(parley.call("authorize", case["input"]))["ok"]
            assert decision.to_dict() == expected, case["name"]
            assert (decision.verdict, decision.reason) == (case["ok"]["decision"], case["ok"]["reason"])


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("canonical", parley.canonical),
        ("hash", parley.proposal_hash),
        ("lens", parley.lens),
        ("lens_reply", parley.lens_reply),
        ("display_reply", parley.display_reply),
        ("printable", parley.printable),
        ("estimate", parley.estimate),
    ],
)
def test_the_typed_api_renders_every_vector(op, function):
    def as_the_core_reads(digits):
        return int(digits) if -(2**63) <= int(digits) < 2**64 else float(digits)

    for case in vectors(op):
        if "ok" in case:
            assert function(json.loads(case["input"], parse_int=as_the_core_reads)) == case["ok"], case["name"]


def test_a_policy_is_data_and_its_values_stay_values():
    policy = {"send": {"contacts": {"value": "to"}}, "purchase": {"per_action": {"value": "cap"}}}
    values = {"to": ["ana@example.com"], "cap": Money(4000, "USD")}
    words = parley.policy.compile(policy, values=values).words
    assert "only ana@example.com" in words and "40.00 USD" in words
    assert parley.policy.check(policy, values=values | {"to": "*@example.com"}).path == "send.contacts"
    assert parley.policy.diff(policy, policy, old_values=values, new_values=values | {"cap": "50 USD"}).wider
    assert parley.policy.try_action(policy, order(4001), values=values).decision != "ALLOW"
