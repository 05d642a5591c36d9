"""Lasting approvals, and approvals of a call."""

import json

from .decisions import (
    APPROVAL_COUNTER,
    CAPABILITY,
    SERVICE,
    Decisions,
    Outcome,
    approval,
    buy,
    cap,
    commit,
    forbidden,
    waiting,
)
from .suite import Json, Object
from .wire import AGENT, NOW, PHONE, PRINCIPAL, STRANGER, Grant, Party, canonical, digest, grant, unb64

suite = Decisions()
ALWAYS = Outcome("ALLOW", "approved")


def terms(*blocks: tuple[Party, Party, list[Json]]) -> str:
    return digest(canonical([[by.key, to.key, caveats] for by, to, caveats in blocks]))


def always(caveats: list[Json], *waives: str, by: Party = PRINCIPAL, exp: int = NOW + 600, **bounds: Json) -> str:
    """For a grant with these caveats, and any dates."""
    body: Object = {
        "agent": AGENT.key,
        "terms": terms((PRINCIPAL, AGENT, caveats)),
        "service": SERVICE,
        "capability": CAPABILITY,
        "classes": ["write", "purchase"],
        "risk": "low",
        "waives": list(waives),
        "files": [],
        "folders": [],
        "args": {},
    }
    nothing = dict.fromkeys(["kind", "cost", "contacts", "resources", "category", "country"])
    return by.state("lasting", body | nothing | bounds, exp=exp)


def usd(amount: int) -> Object:
    return {"amount": amount, "currency": "USD"}


def record(**switches: Json) -> list[Object]:
    return [{"principal": PRINCIPAL.key, **switches}]


PER = {"per": cap(5)}
SMALL, WAITING = grant(PER), waiting("per", PER)
YES = always([PER], "per", cost=usd(8))
BY_PHONE = [always([PER], "per", cost=usd(8), by=PHONE), PRINCIPAL.state("approver", {"key": PHONE.key})]

suite.judge("covers its own cost, and spends nothing", SMALL, buy(8), ALWAYS, statements=[YES])
suite.judge("covers less", SMALL, buy(6), ALWAYS, statements=[YES])
suite.judge("by an approver", SMALL, buy(8), ALWAYS, statements=BY_PHONE)
suite.judge("outlives a renewal", grant(PER, {"exp": NOW + 9}, nonce="m"), buy(8), ALWAYS, statements=[YES])
for name, act in {
    "more": buy(9),
    "another currency": buy(8, "EUR"),
    "higher risk": buy(8, risk="medium"),
    "a further class": buy(8, classes=["delete"]),
    "another capability": buy(8, capability="shop.gift"),
    "another service": buy(8, service="other.example"),
    "contacts, where it knew none": buy(8, contacts=["eve@example.com"]),
}.items():
    suite.judge(f"does not cover {name}", SMALL, act, WAITING, statements=[YES])
for name, statements in {
    "expired": [always([PER], "per", cost=usd(8), exp=NOW)],
    "by the agent": [always([PER], "per", cost=usd(8), by=AGENT)],
    "by a device that is not named": BY_PHONE[:1],
    "for another agent": [always([PER], "per", cost=usd(8), agent=STRANGER.key)],
    "for other terms": [always([{"per": cap(6)}], "per", cost=usd(8))],
    "lifting another limit": [always([PER], "risk", cost=usd(8))],
    "naming a budget": [always([PER], "per", "spend", cost=usd(8))],
    "with a further key": [always([PER], "per", cost=usd(8), note="ok")],
}.items():
    suite.judge(f"does not count: {name}", SMALL, buy(8), WAITING, statements=statements)

FORGOTTEN = record(revoked=[digest(json.loads(unb64(YES.removeprefix("ps1.")))["s"])])
suite.judge("forgotten", SMALL, buy(8), WAITING, statements=[YES], standing=FORGOTTEN)
suite.judge("ends with its device", SMALL, buy(8), WAITING, statements=BY_PHONE, standing=record(revoked=[PHONE.key]))
suite.judge("does not pass down", SMALL.delegate(), buy(8), WAITING, statements=[YES])

suite.judge(
    "never lifts a pause", SMALL, buy(8), forbidden("paused"), statements=[YES], standing=record(paused=[AGENT.key])
)
suite.judge(
    "never lifts a restriction",
    SMALL,
    buy(8),
    waiting("restricted", PER).waiving("per", "restricted"),
    statements=[YES],
    standing=record(restricted=[AGENT.key]),
)
suite.judge("never lifts a doubt", SMALL, buy(8, in_doubt=True), WAITING.waiving("per", "in_doubt"), statements=[YES])
HARD = {"or_deny": PER}
suite.judge(
    "never lifts or_deny", grant(HARD), buy(8), forbidden("per", HARD), statements=[always([HARD], "per", cost=usd(8))]
)
SPEND = {"spend": cap(10)}
TOTAL, WITHIN = grant(PER, SPEND), [always([PER, SPEND], "per", cost=usd(8))]
suite.judge(
    "is charged, with the budget's cap",
    TOTAL,
    buy(8),
    ALWAYS.limit(TOTAL.id, "USD", 0, 10).charge(TOTAL.id, 8, 10),
    statements=WITHIN,
)
suite.judge(
    "never lifts a budget",
    TOTAL,
    buy(8),
    waiting("per", PER, SPEND).waiving("per", f"spend:{TOTAL.id}").limit(TOTAL.id, "USD", 3, 10),
    statements=WITHIN,
    usage={TOTAL.id: 3},
)


def pins(name: str, limit: Object, reason: str, bounds: Object, covered: list[Object], others: list[Object]) -> None:
    statements = [always([limit], reason, **bounds)]
    for place, act in enumerate(covered):
        suite.judge(f"pins {name}: covered {place}", grant(limit), act, ALWAYS, statements=statements)
    for place, act in enumerate(others):
        suite.judge(f"pins {name}: not {place}", grant(limit), act, waiting(reason, limit), statements=statements)


def on(path: str, *meanings: str) -> Object:
    return commit(resources=[path], paths={"meanings": {path: list(meanings or [path])}})


ASKS = {"approval": "always"}
pins(
    "every argument that failed",
    {"or_ask": {"args": {"qty": {"max": 10}, "size": {"max": 2}}}},
    "args",
    {"args": {"qty": "13"}},
    [commit(args={"qty": 13, "size": 1, "note": "any"})],
    [commit(args={"qty": 10_000, "size": 1}), commit(args={"qty": 13, "size": 3}), commit(args={"qty": 13})],
)
pins(
    "contacts",
    ASKS,
    "approval",
    {"contacts": ["ana@example.com", "bo@example.com"]},
    [commit(contacts=["Ana@Example.com"])],
    [commit(contacts=["ana@example.com", "eve@example.com"]), commit()],
)
pins(
    "a service's paths and addresses, but not its names",
    ASKS,
    "approval",
    {"resources": ["/a"]},
    [commit(resources=["/a", "order/17"])],
    [commit(resources=["/b"]), commit(resources=["https://b.example"]), commit()],
)
pins("a file", ASKS, "approval", {"resources": [], "files": ["/w/a"]}, [on("a", "/w/a")], [on("/w/a", "/w/a", "/b")])
pins(
    "a folder",
    ASKS,
    "approval",
    {"resources": [], "folders": ["/w"]},
    [on("/w/a/b")],
    [on("/w"), on("/work/a"), on("/w/../a"), on("/w/link", "/w/link", "/b"), commit(resources=["/w/a"], paths={})],
)
pins(
    "a category",
    {"or_ask": {"category": {"in": ["tea"]}}},
    "category",
    {"category": "books"},
    [commit(category="books")],
    [commit(category="gambling")],
)
pins("a known cost", ASKS, "approval", {"cost": usd(8)}, [buy(8), commit()], [commit(classes=["purchase"])])


def unknown(name: str, held: Grant, act: Object, outcome: Outcome, **bounds: Json) -> None:
    caveats = held.blocks[0]["p"]["caveats"]
    bounds = {"kind": "write", "classes": ["write"], "risk": "high", "capability": "note"} | bounds
    suite.judge(f"undescribed: {name}", held, act, outcome, statements=[always(caveats, **bounds)])


UNKNOWN = commit(undescribed=True, risk="high", capability="note")
UNSURE = waiting("undescribed", PER).waiving("per", "undescribed")
unknown("of the kind that the person says", SMALL, UNKNOWN, ALWAYS)
unknown("a read", SMALL, UNKNOWN, ALWAYS, kind="read", classes=["read"])
unknown("needs a kind", SMALL, UNKNOWN, UNSURE, kind=None)
unknown("never a purchase", SMALL, UNKNOWN, UNSURE, kind="purchase", classes=["purchase"])
unknown("an amount asks", SMALL, UNKNOWN | {"args": {"body": [{"unitPrice": 3}]}}, UNSURE)
unknown("a name that pays asks", SMALL, UNKNOWN | {"capability": "sendPayout"}, UNSURE, capability="sendPayout")

AGAIN, CALLED = buy(6, hash="h2", call="c"), [approval(SMALL, "per", call="c")]
suite.judge(
    "a call: spends the first proposal's use", SMALL, AGAIN, ALWAYS.charge(APPROVAL_COUNTER, 1, 1), statements=CALLED
)
suite.judge("a call: once spent, it asks afresh", SMALL, AGAIN, WAITING, statements=CALLED, usage={APPROVAL_COUNTER: 1})
suite.judge("a call: not another", SMALL, AGAIN | {"call": "d"}, WAITING, statements=CALLED)
suite.judge("a call: not an action with none", SMALL, buy(6, hash="h2"), WAITING, statements=CALLED)
suite.judge("a call: only if the approval names it", SMALL, AGAIN, WAITING, statements=[approval(SMALL, "per")])
