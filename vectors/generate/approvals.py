"""Approval statements, approvers and v1 consents."""

from .decisions import (
    APPROVAL_COUNTER,
    APPROVED,
    ASK,
    CAPABILITY,
    COMMIT,
    GRANTED,
    HASH,
    SERVICE,
    UNDO,
    Decisions,
    approval,
    buy,
    cap,
    commit,
    forbidden,
    waiting,
)
from .suite import Object
from .wire import AGENT, NOW, PHONE, PRINCIPAL, SIGNER, STRANGER, grant

suite = Decisions()
PER, RISK, EXP = {"per": cap(5)}, {"risk": "low"}, {"exp": NOW}
SMALL, OVER, WAITING = grant(PER), buy(6), waiting("per", PER)
YES, USED = approval(SMALL, "per"), {APPROVAL_COUNTER: 1}
BY_PHONE, APPROVER = approval(SMALL, "per", by=PHONE), PRINCIPAL.state("approver", {"key": PHONE.key})

for name, statements in {
    "by the principal": [YES],
    "waiving more than needed": [approval(SMALL, "risk", "per")],
    "among others": ["x", approval(SMALL), YES],
    "issued 300 s ahead": [approval(SMALL, "per", iat=NOW + 300)],
    "in its last second": [approval(SMALL, "per", exp=NOW + 1)],
    "by an approver": [BY_PHONE, APPROVER],
}.items():
    suite.judge(f"covers: {name}", SMALL, OVER, APPROVED, statements=statements)

for name, statements in {
    "issued 301 s ahead": [approval(SMALL, "per", iat=NOW + 301)],
    "expired": [approval(SMALL, "per", exp=NOW)],
    "by the agent": [approval(SMALL, "per", by=AGENT)],
    "for another grant": [approval(grant(PER, nonce="m"), "per")],
    "for another service": [approval(SMALL, "per", service="other.example")],
    "for another hash": [approval(SMALL, "per", hash="h2")],
    "waiving something else": [approval(SMALL, "risk")],
    "a body with a further key": [approval(SMALL, "per", note="ok")],
    "an approver that is not named": [approval(SMALL, "per", by=STRANGER), APPROVER],
    "an expired approver": [BY_PHONE, PRINCIPAL.state("approver", {"key": PHONE.key}, exp=NOW)],
    "an approver named by the agent": [BY_PHONE, AGENT.state("approver", {"key": PHONE.key})],
    "an approver named by an approver": [
        approval(SMALL, "per", by=STRANGER),
        APPROVER,
        PHONE.state("approver", {"key": STRANGER.key}),
    ],
    "by a signer": [BY_PHONE, PRINCIPAL.state("signer", {"key": PHONE.key})],
    "an approver named by a signer": [
        BY_PHONE,
        PRINCIPAL.state("signer", {"key": SIGNER.key}),
        SIGNER.state("approver", {"key": PHONE.key}),
    ],
}.items():
    suite.judge(f"does not cover: {name}", SMALL, OVER, WAITING, statements=statements)


def stopped(switch: str, key: str) -> list[Object]:
    return [{"principal": PRINCIPAL.key, switch: [key]}]


for switch in ["revoked", "paused"]:
    suite.judge(
        f"a {switch} approver",
        SMALL,
        OVER,
        WAITING,
        statements=[BY_PHONE, APPROVER],
        standing=stopped(switch, PHONE.key),
    )
suite.judge(
    "the principal always can", SMALL, OVER, APPROVED, statements=[YES], standing=stopped("revoked", PRINCIPAL.key)
)
suite.judge(
    "useless when paused", SMALL, OVER, forbidden("paused"), statements=[YES], standing=stopped("paused", AGENT.key)
)
RESTRICTED = stopped("restricted", AGENT.key)
suite.judge(
    "lifts a restriction", SMALL, COMMIT, APPROVED, statements=[approval(SMALL, "restricted")], standing=RESTRICTED
)

BOTH, BOLD = grant(PER, RISK), buy(6, risk="high")
suite.judge("waives all", BOTH, BOLD, APPROVED, statements=[approval(BOTH, "per", "risk")])
HALVES = [approval(BOTH, "per"), approval(BOTH, "risk")]
suite.judge("two halves do not add up", BOTH, BOLD, waiting("per", PER, RISK).waiving("per", "risk"), statements=HALVES)
suite.judge(
    "never lifts a hard failure", grant(EXP), COMMIT, forbidden("exp", EXP), statements=[approval(grant(EXP), "exp")]
)
LAPSED = grant({"or_ask": EXP})
suite.judge(
    "only a COMMIT is approved",
    LAPSED,
    ASK | {"hash": HASH},
    forbidden("exp", {"or_ask": EXP}),
    statements=[approval(LAPSED, "exp")],
)
CHILD = SMALL.delegate()
suite.judge("names the last block", CHILD, OVER, APPROVED, statements=[approval(CHILD, "per")])
suite.judge("a parent's approval does not pass down", CHILD, OVER, WAITING, statements=[YES])

suite.judge("single use: a second time", SMALL, OVER, forbidden("approval_used"), statements=[YES], usage=USED)
suite.judge("single use: no asking again", [grant(EXP), SMALL], OVER, forbidden("approval_used").by(1), usage=USED)
suite.judge("single use: a grant that passes needs none", SMALL, buy(5), GRANTED, statements=[YES], usage=USED)


def meter(most: int, unit: str = "USD") -> Object:
    return {"meter": {"name": "m", "unit": unit, "max": most, "every": "ever"}}


TOTAL, EUROS = f"{PRINCIPAL.key}/m/USD/ever", f"{PRINCIPAL.key}/m/EUR/ever"
METERED, SPENT = grant(meter(5)), grant({"spend": cap(5)})
for name, held, act, waives, outcome in [
    (
        "a limit that held keeps its max",
        grant(PER, meter(9)),
        OVER,
        "per",
        APPROVED.limit(TOTAL, "USD", 0, 9).charge(TOTAL, 6, 9),
    ),
    (
        "a waived meter has none",
        METERED,
        OVER,
        f"meter:{TOTAL}",
        APPROVED.limit(TOTAL, "USD", 0, 5).charge(TOTAL, 6, None),
    ),
    (
        "a waived spend has none",
        SPENT,
        OVER,
        f"spend:{SPENT.id}",
        APPROVED.limit(SPENT.id, "USD", 0, 5).charge(SPENT.id, 6, None),
    ),
    (
        "a hard ceiling outlives a waived one",
        grant(meter(5), {"or_deny": meter(9)}),
        OVER,
        f"meter:{TOTAL}",
        APPROVED.limit(TOTAL, "USD", 0, 5).charge(TOTAL, 6, 9),
    ),
    (
        "another currency is not charged",
        grant(meter(5, "EUR")),
        OVER,
        f"meter:{EUROS}",
        APPROVED.limit(EUROS, "EUR", 0, 5),
    ),
    (
        "a missing cost is not charged",
        METERED,
        commit(classes=["purchase"]),
        "missing_fact",
        APPROVED.limit(TOTAL, "USD", 0, 5),
    ),
    (
        "a meter is waived by its counter",
        METERED,
        OVER,
        "meter",
        waiting("meter", meter(5)).waiving(f"meter:{TOTAL}").limit(TOTAL, "USD", 0, 5),
    ),
]:
    suite.judge(f"charges: {name}", held, act, outcome, statements=[approval(held, waives)])
suite.judge(
    "single use: limits are still listed",
    METERED,
    OVER,
    forbidden("approval_used").limit(TOTAL, "USD", 0, 5),
    usage=USED,
)

VERBS, ONLY = {"verbs": ["COMMIT"]}, {"only": HASH}
CONSENT = grant({"svc": [SERVICE]}, VERBS, {"can": [CAPABILITY]}, ONLY, {"exp": NOW + 600})
suite.judge("consent: stands alone", CONSENT, BOLD, APPROVED)
suite.judge("consent: cannot UNDO", CONSENT, UNDO, forbidden("verbs", VERBS))
suite.judge("consent: single use", [SMALL, CONSENT], OVER, forbidden("approval_used").by(1), usage=USED)
suite.judge("consent: still one when delegated", CONSENT.delegate(), COMMIT, APPROVED)
suite.judge("consent: only in a later block makes none", grant().delegate(ONLY), COMMIT, GRANTED)
suite.judge("consent: granted on other verbs", grant(ONLY), ASK, GRANTED, usage=USED)
suite.judge("consent: can itself be waiting", grant(ONLY, PER), OVER, WAITING)
suite.judge(
    "consent: its own limits are charged",
    grant(ONLY, meter(9)),
    OVER,
    APPROVED.limit(TOTAL, "USD", 0, 9).charge(TOTAL, 6, 9),
)

suite.judge("order: a plain grant comes first", [CONSENT, SMALL, grant()], OVER, GRANTED.by(2), statements=[YES])
suite.judge("order: a plain grant comes first on ASK too", [grant(ONLY), grant()], ASK, GRANTED.by(1))
suite.judge("order: then the covered grant", [CONSENT, BOTH, SMALL], OVER, APPROVED.by(2), statements=[YES])
suite.judge("order: then a consent, which escapes the other's meter", [METERED, CONSENT], OVER, APPROVED.by(1))
