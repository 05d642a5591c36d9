"""`checked` and `cleared`, the statements that satisfy them, and a statement's own form."""

import json

from .decisions import ASK, COMMIT, GRANTED, HASH, INTENT, SERVICE, Decisions, approval, buy, commit, forbidden, waiting
from .suite import Json, Object, without
from .wire import (
    AGENT,
    AUTHORITY,
    NOW,
    PHONE,
    PRINCIPAL,
    SIGNER,
    STRANGER,
    Party,
    b64,
    grant,
    spare_bit,
    statement,
)

suite = Decisions()
CHECKED, CLEARED = {"checked": {"by": AUTHORITY.key, "max_age": 60}}, {"cleared": {"by": AUTHORITY.key}}
WATCHED, BUDGETED = grant(CHECKED), grant(CLEARED)
UNCHECKED, UNCLEARED = forbidden("checked", CHECKED), forbidden("cleared", CLEARED)
RECORD: Object = {"principal": PRINCIPAL.key}
OWN, PAUSED = RECORD | {"by": AUTHORITY.key}, {"paused": [AGENT.key]}
DELEGATION = AUTHORITY.state("signer", {"key": SIGNER.key})


def standing(
    issuer: Party = AUTHORITY, chain: str = WATCHED.chain, iat: int = NOW, exp: int = NOW + 600, **switches: Json
) -> str:
    return issuer.state("standing", {"chain": chain, "standing": RECORD | switches}, iat, exp)


for name, statements, outcome in [
    ("nothing attached", [], UNCHECKED),
    ("as old as allowed", [standing(iat=NOW - 60)], GRANTED),
    ("a second older", [standing(iat=NOW - 61)], UNCHECKED),
    ("300 s ahead", [standing(iat=NOW + 300)], GRANTED),
    ("301 s ahead", [standing(iat=NOW + 301)], UNCHECKED),
    ("expired", [standing(exp=NOW)], UNCHECKED),
    ("for another chain", [standing(chain=BUDGETED.chain)], UNCHECKED),
    ("for another principal", [standing(principal=STRANGER.key)], UNCHECKED),
    ("from the principal", [standing(PRINCIPAL)], UNCHECKED),
    ("the record's own by does not help", [standing(STRANGER, by=AUTHORITY.key)], UNCHECKED),
    ("the record's own by does not hurt", [standing(by=STRANGER.key)], GRANTED),
    ("a malformed record", [standing(pause=[])], UNCHECKED),
    ("from a signer", [standing(SIGNER), DELEGATION], GRANTED),
    ("from an expired signer", [standing(SIGNER), AUTHORITY.state("signer", {"key": SIGNER.key}, exp=NOW)], UNCHECKED),
    (
        "from a signer's signer",
        [standing(STRANGER), DELEGATION, SIGNER.state("signer", {"key": STRANGER.key})],
        UNCHECKED,
    ),
    ("from an approver", [standing(SIGNER), AUTHORITY.state("approver", {"key": SIGNER.key})], UNCHECKED),
    ("every one that counts applies", [standing(), standing(iat=NOW - 60, paused=[AGENT.key])], forbidden("paused")),
    ("one that does not count does not apply", [standing(), standing(iat=NOW - 61, paused=[AGENT.key])], GRANTED),
]:
    suite.judge(f"checked: {name}", WATCHED, ASK, outcome, statements=statements)

for name, records, statements, outcome in [
    ("the authority's own store", [OWN], [], GRANTED),
    ("a store with no by", [RECORD], [], UNCHECKED),
    ("another authority's store", [RECORD | {"by": STRANGER.key}], [], UNCHECKED),
    ("its store on another principal", [OWN | {"principal": STRANGER.key}], [], UNCHECKED),
    ("its store displaces attached standing", [OWN], [standing(paused=[AGENT.key])], GRANTED),
    ("another store still applies", [RECORD | PAUSED], [standing()], forbidden("paused")),
    ("standing fails first", [RECORD | PAUSED], [], forbidden("paused", CHECKED)),
]:
    suite.judge(f"checked: {name}", WATCHED, INTENT, outcome, standing=records, statements=statements)

HERE = {"chain": WATCHED.chain, "service": INTENT["service"], "standing": RECORD}
for name, body, outcome in [
    ("this service", HERE, GRANTED),
    ("another service", HERE | {"service": "other.example"}, UNCHECKED),
    ("its switches apply", HERE | {"standing": RECORD | {"paused": [AGENT.key]}}, forbidden("paused")),
    ("another chain", HERE | {"chain": BUDGETED.chain}, UNCHECKED),
    ("no service", {"chain": WATCHED.chain, "standing": RECORD}, UNCHECKED),
]:
    suite.judge(f"standing_at: {name}", WATCHED, INTENT, outcome, statements=[AUTHORITY.state("standing_at", body)])

CHILD, OPEN = WATCHED.delegate(), grant()
suite.judge("checked: names the last block", CHILD, ASK, GRANTED, statements=[standing(chain=CHILD.chain)])
suite.judge("checked: a parent's standing does not pass down", CHILD, ASK, UNCHECKED, statements=[standing()])
suite.judge(
    "checked: without it, attached standing is not read",
    OPEN,
    ASK,
    GRANTED,
    statements=[standing(chain=OPEN.chain, paused=[AGENT.key])],
)
STRICTER = {"checked": {"by": AUTHORITY.key, "max_age": 0}}
TWO = grant(CHECKED, STRICTER)
suite.judge(
    "checked: each has its own age",
    TWO,
    ASK,
    forbidden("checked", STRICTER),
    statements=[standing(chain=TWO.chain, iat=NOW - 1)],
)
PERMIT = {"permit": [{"id": "a"}]}
PERMITTED = grant(PERMIT, CHECKED)
REVOKING = [standing(chain=PERMITTED.chain, revoked=[f"{PERMITTED.id}/a"])]
suite.judge(
    "checked: revokes an earlier caveat's permission",
    PERMITTED,
    ASK,
    forbidden("permission_revoked", PERMIT).under("a"),
    statements=REVOKING,
)
LOST_PHONE = [
    standing(restricted=[AGENT.key], revoked=[PHONE.key]),
    PRINCIPAL.state("approver", {"key": PHONE.key}),
    approval(WATCHED, "restricted", by=PHONE),
]
suite.judge(
    "checked: restricts, and revokes an approver", WATCHED, COMMIT, waiting("restricted"), statements=LOST_PHONE
)


def clearance(issuer: Party = AUTHORITY, exp: int = NOW + 600, **changes: Json) -> str:
    body = {"chain": BUDGETED.chain, "service": SERVICE, "hash": HASH, "cost": {"amount": 5, "currency": "USD"}}
    return issuer.state("clearance", body | changes, exp=exp)


UNPRICED = commit(classes=["purchase"])
for name, act, statements, outcome in [
    ("no purchase", buy(0), [], GRANTED),
    ("INTENT is no purchase", buy(5) | INTENT, [], GRANTED),
    ("nothing attached", buy(5), [], UNCLEARED),
    ("a clearance", buy(5), [clearance()], GRANTED),
    ("from a signer", buy(5), [DELEGATION, clearance(SIGNER)], GRANTED),
    ("from a stranger", buy(5), [DELEGATION, clearance(STRANGER)], UNCLEARED),
    ("expired", buy(5), [clearance(exp=NOW)], UNCLEARED),
    ("for another chain", buy(5), [clearance(chain=WATCHED.chain)], UNCLEARED),
    ("for another service", buy(5), [clearance(service="other.example")], UNCLEARED),
    ("for another hash", buy(5), [clearance(hash="h2")], UNCLEARED),
    ("for a higher amount", buy(4), [clearance()], UNCLEARED),
    ("for another currency", buy(5, "EUR"), [clearance()], UNCLEARED),
    ("null for no cost", UNPRICED, [clearance(cost=None)], GRANTED),
    ("null for a cost", buy(5), [clearance(cost=None)], UNCLEARED),
    ("a cost for none", UNPRICED, [clearance()], UNCLEARED),
]:
    suite.judge(f"cleared: {name}", BUDGETED, act, outcome, statements=statements)
suite.judge("cleared: the authority's own store", BUDGETED, buy(5), GRANTED, standing=[OWN])
suite.judge("cleared: a store with no by", BUDGETED, buy(5), UNCLEARED, standing=[RECORD])

BODY = {"chain": WATCHED.chain, "standing": RECORD}
PAYLOAD = {"typ": "standing", "iss": AUTHORITY.key, "iat": NOW, "exp": NOW + 600, "body": BODY}
SIGNED = AUTHORITY.sign(PAYLOAD)
suite.judge("form: a good statement", WATCHED, ASK, GRANTED, statements=[statement(SIGNED)])
for name, text in {
    "a grant's prefix": "pg1." + statement(SIGNED)[4:],
    "a trailing space": statement(SIGNED) + " ",
    "not canonical": "ps1." + b64(json.dumps(SIGNED, separators=(",", ":")).encode()),
    "a forged signature": statement(STRANGER.sign(PAYLOAD)),
    "spare bits in the signature": statement(SIGNED | {"s": spare_bit(SIGNED["s"])}),
    "a further key beside p": statement(SIGNED | {"x": 1}),
    "a further key in p": statement(AUTHORITY.sign(PAYLOAD | {"aud": SERVICE})),
    "no exp": statement(AUTHORITY.sign(without(PAYLOAD, "exp"))),
    "a further key in the body": AUTHORITY.state("standing", BODY | {"x": 1}),
    **{f"the typ {typ}": AUTHORITY.state(typ, BODY) for typ in ["control", "answer", "request", "refusal", "x"]},
}.items():
    suite.judge(f"form: ignored for {name}", WATCHED, ASK, UNCHECKED, statements=[text])

suite.malformed({"checked": {"by": AUTHORITY.key}}, {"checked": {"by": AUTHORITY.key, "max_age": -1}})
suite.malformed({"checked": {"by": "them", "max_age": 1}}, {"cleared": {"by": spare_bit(AUTHORITY.key)}})
suite.malformed({"cleared": CHECKED["checked"]}, {"or_ask": CHECKED})
