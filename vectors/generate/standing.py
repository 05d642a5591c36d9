"""The switches that stop an agent, from the host's own records."""

from .decisions import (
    APPROVED,
    ASK,
    COMMIT,
    EVERY_VERB,
    GRANTED,
    HASH,
    INTENT,
    SERVICE,
    UNDO,
    Decisions,
    Outcome,
    buy,
    cap,
    commit,
    forbidden,
    waiting,
)
from .suite import Object
from .wire import AGENT, NOW, PRINCIPAL, STRANGER, SUBAGENT, Grant, grant

suite = Decisions()
ROOT = grant()
CHILD = ROOT.delegate()


def judge(name: str, held: Grant, act: Object, outcome: Outcome, *switches: Object) -> None:
    suite.judge(name, held, act, outcome, standing=[{"principal": PRINCIPAL.key} | each for each in switches])


SWITCHES: Object = {
    "revoked": [AGENT.key],
    "paused": [AGENT.key],
    "disconnected": [SERVICE],
    "payments_disabled": True,
    "unverified": True,
    "restricted": [AGENT.key],
}
REVOKED, PAUSED, DISCONNECTED, NO_PAYMENTS, UNVERIFIED, RESTRICTED = ({name: on} for name, on in SWITCHES.items())

judge("a record with no switches", ROOT, buy(1), GRANTED, {})
judge("null switches", ROOT, buy(1), GRANTED, dict.fromkeys([*SWITCHES, "by"]))
judge("another principal's record", ROOT, buy(1), GRANTED, SWITCHES | {"principal": STRANGER.key})
OTHERS = {name: [SUBAGENT.key, PRINCIPAL.key] for name in ["revoked", "paused", "restricted"]}
judge("other keys and services", ROOT, buy(1), GRANTED, OTHERS | {"disconnected": ["*", "other.example"]})
for count, reason in enumerate(list(SWITCHES)[:-1]):
    records = [{name: SWITCHES[name]} for name in reversed(list(SWITCHES)[count:])]
    judge(f"order: {reason} comes before the later switches", ROOT, buy(1), forbidden(reason), *records)
judge(
    "merging never clears a switch",
    ROOT,
    buy(1),
    forbidden("payments_disabled"),
    NO_PAYMENTS,
    {"payments_disabled": False},
)

for name, entry in {
    "the root block": ROOT.id,
    "the last block": CHILD.chain,
    "a holder above": AGENT.key,
    "the holder": SUBAGENT.key,
}.items():
    judge(f"revoked: {name}", CHILD, ASK, forbidden("revoked"), {"revoked": [entry]})
judge("revoked: a child's block leaves the parent", ROOT, ASK, GRANTED, {"revoked": [CHILD.chain, f"{ROOT.id}/a"]})
for act in EVERY_VERB:
    judge(f"paused: a holder above, on {act['verb']}", CHILD, act, forbidden("paused"), PAUSED)
judge("disconnected: even ASK", ROOT, ASK, forbidden("disconnected"), DISCONNECTED)

judge(
    "payments_disabled: a purchase with no cost",
    ROOT,
    commit(classes=["purchase"]),
    forbidden("payments_disabled"),
    NO_PAYMENTS,
)
judge("payments_disabled: a cost of zero", ROOT, buy(0), GRANTED, NO_PAYMENTS)
judge("payments_disabled: INTENT is no purchase", ROOT, buy(1) | INTENT, GRANTED, NO_PAYMENTS)
judge("unverified: low risk", ROOT, commit(classes=["delete"]), GRANTED, UNVERIFIED)
judge("unverified: medium risk", ROOT, commit(risk="medium"), forbidden("unverified"), UNVERIFIED)
judge("unverified: only a COMMIT's risk counts", ROOT, UNDO | {"risk": "high"}, GRANTED, UNVERIFIED)
for act in EVERY_VERB:
    judge(
        f"restricted: a holder above, on {act['verb']}",
        CHILD,
        act,
        waiting("restricted") if act is COMMIT else GRANTED,
        RESTRICTED,
    )

PER, EXP = {"per": cap(5)}, {"exp": NOW}
judge(
    "restricted: before soft caveats",
    grant(PER),
    buy(6),
    waiting("restricted", PER).waiving("per", "restricted"),
    RESTRICTED,
)
judge("restricted: a hard caveat still denies", grant(EXP), COMMIT, forbidden("exp", EXP), RESTRICTED)
judge("standing comes before caveats, which are still judged", grant(EXP), ASK, forbidden("revoked", EXP), REVOKED)
judge("a consent is not restricted", grant({"only": HASH}), COMMIT, APPROVED, RESTRICTED)
judge("a consent is paused", grant({"only": HASH}), COMMIT, forbidden("paused"), PAUSED)
