"""The v1 caveats, `depth`, `approval`, the wrappers, and how failures combine."""

from .decisions import (
    ASK,
    COMMIT,
    EVERY_VERB,
    EXPAND,
    GRANTED,
    HASH,
    INTENT,
    SERVICE,
    UNDO,
    Decisions,
    buy,
    cap,
    commit,
    forbidden,
    waiting,
)
from .suite import MAX_SAFE, Json
from .wire import AGENT, NOW, grant

suite = Decisions()

suite.holds("svc: listed", {"svc": ["a.example", SERVICE]}, ASK)
suite.hard("svc: no patterns, no case folding", {"svc": ["*", "shop.*", "SHOP.example"]}, ASK)
suite.hard("svc: an empty list", {"svc": []}, COMMIT)
suite.holds("verbs: listed", {"verbs": ["ASK", "UNDO"]}, UNDO)
suite.hard("verbs: not listed", {"verbs": ["ASK", "expand"]}, EXPAND)
for pattern in ["shop.order", "shop.*", "shop.order*", "*"]:
    suite.holds(f"can: {pattern} covers shop.order", {"can": ["x", pattern]}, ASK)
for pattern in ["shop", "shop.order.*", "*.order", "shop.**", "Shop.*"]:
    suite.hard(f"can: {pattern} does not cover shop.order", {"can": [pattern]}, ASK)
suite.holds("exp: the last second", {"exp": NOW + 1}, ASK)
suite.hard("exp: now", {"exp": NOW}, INTENT)
suite.holds("nbf: now", {"nbf": NOW}, ASK)
suite.hard("nbf: a second early", {"nbf": NOW + 1}, COMMIT)
suite.hard("only: another hash", {"only": HASH}, commit(hash="h2"))

PER, RISK = {"per": cap(4000)}, {"risk": "low"}
suite.holds("per: at the limit", PER, buy(4000))
suite.soft("per: one over", PER, buy(4001))
suite.soft("per: the largest amount", {"per": cap(MAX_SAFE - 1)}, buy(MAX_SAFE))
suite.holds("per: zero of zero", {"per": cap(0)}, buy(0))
suite.holds("per: no cost", PER, COMMIT)
suite.soft("per: a purchase with no cost", PER, commit(classes=["purchase"]), "missing_fact")
suite.soft("per: zero in another currency", PER, buy(0, "EUR"))
suite.soft("per: currencies are compared exactly", {"per": cap(4000, "usd")}, buy(1))
for ceiling, risk in [("low", "low"), ("medium", "medium"), ("high", "high"), ("high", "low")]:
    suite.holds(f"risk: {risk} within {ceiling}", {"risk": ceiling}, commit(risk=risk))
for ceiling, risk in [("low", "medium"), ("medium", "high")]:
    suite.soft(f"risk: {risk} above {ceiling}", {"risk": ceiling}, commit(risk=risk))

COMMIT_ONLY = grant(PER, RISK, {"spend": cap(0)}, {"only": "h2"}, {"approval": "always"}, {"or_deny": PER})
for act in [ASK, INTENT, UNDO, EXPAND]:
    suite.judge(f"caveats for COMMIT do not apply to {act['verb']}", COMMIT_ONLY, buy(4001, risk="high") | act, GRANTED)
suite.soft("approval: always", {"approval": "always"}, COMMIT)
for act in EVERY_VERB:
    suite.hard(f"approval: blocked on {act['verb']}", {"approval": "blocked"}, act)

suite.holds("depth: 0 with none after", {"depth": 0}, ASK)
suite.judge("depth: 0 with one after", grant({"depth": 0}).delegate(), ASK, forbidden("depth", {"depth": 0}))
SECOND = grant().delegate({"depth": 1}).delegate(to=AGENT)
suite.judge("depth: counted from its own block", SECOND, ASK, GRANTED)
suite.judge(
    "depth: a later block cannot raise it", SECOND.delegate({"depth": 9}), ASK, forbidden("depth", {"depth": 1})
)

LAPSED = {"or_ask": {"exp": NOW}}
suite.soft("or_ask: waits on COMMIT", LAPSED, COMMIT, "exp")
suite.holds("or_ask: dropped on INTENT", LAPSED, INTENT)
for act in [ASK, EXPAND, UNDO]:
    suite.hard(f"or_ask: hard on {act['verb']}", LAPSED, act, "exp")
suite.holds("or_ask: the limit holds", {"or_ask": {"nbf": NOW}}, COMMIT)
suite.soft("or_ask: round a soft limit", {"or_ask": PER}, buy(4001), "per")
suite.soft("or_ask: a missing fact", {"or_ask": {"geo": {"in": ["US"]}}}, COMMIT, "missing_fact")
suite.holds("or_deny: at the limit", {"or_deny": PER}, buy(4000))
suite.hard("or_deny: one over", {"or_deny": PER}, buy(4001), "per")
suite.hard("or_deny: risk", {"or_deny": RISK}, commit(risk="medium"), "risk")
suite.hard("or_deny: a missing fact", {"or_deny": PER}, commit(classes=["purchase"]), "missing_fact")
suite.hard("or_deny: stays hard on INTENT", {"or_deny": {"exp": NOW}}, INTENT, "exp")

BOLD, EXP, LOWER = buy(4001, risk="high"), {"exp": NOW}, {"per": cap(1)}
CAN = {"can": ["mail.*"]}
suite.judge(
    "failures: the first hard one gives the reason",
    grant(PER, EXP).delegate(RISK, CAN),
    BOLD,
    forbidden("exp", EXP, CAN),
)
suite.judge(
    "failures: soft ones are needed in order and waived as a sorted set",
    grant(RISK, PER).delegate(LOWER),
    BOLD,
    waiting("risk", RISK, PER, LOWER).waiving("per", "risk"),
)
suite.judge("failures: soft ones made hard keep their place", grant(LAPSED, CAN), ASK, forbidden("exp", LAPSED, CAN))
suite.judge("failures: a dropped one is not needed", grant(LAPSED, CAN), INTENT, forbidden("can", CAN))
suite.judge("failures: a later block cannot widen", grant(PER).delegate({"per": cap(9000)}), BOLD, waiting("per", PER))

for act in EVERY_VERB:
    suite.hard(f"unknown on {act['verb']}", {"region": "eu"}, act, "unknown_caveat")
for name in ["", "EXP", "__proto__", "toString"]:
    suite.hard(f"unknown: <{name}>", {name: NOW + 1}, ASK, "unknown_caveat")
suite.hard("malformed: hard on COMMIT though the caveat is soft", {"per": cap(-1)}, COMMIT, "malformed_caveat")
suite.hard("malformed: not dropped on INTENT", {"or_ask": {"exp": None}}, INTENT, "malformed_caveat")
suite.malformed(None, "exp", [{"nbf": 0}], {}, {"exp": NOW + 1, "nbf": 0}, {"a": 1, "b": 2})
suite.malformed({"svc": SERVICE}, {"svc": [SERVICE, 1]}, {"verbs": None}, {"can": ["*", None]})
suite.malformed({"exp": str(NOW + 1)}, {"nbf": False}, {"only": 1}, {"risk": "LOW"}, {"risk": "constructor"})
suite.malformed({"per": {"max": 1}}, {"per": cap("1")}, {"per": cap(1, 840)}, {"per": cap(1) | {"x": 1}})
suite.malformed({"spend": cap(-1)}, {"spend": cap(1) | {"every": "day"}})
suite.malformed({"depth": -1}, {"depth": "1"}, {"approval": "never"})
NOT_WRAPPABLE: list[Json] = [{"approval": "always"}, {"or_deny": PER}, {"spend": cap(1)}, {"svc": [SERVICE]}, {"x": 1}]
suite.malformed(*({"or_ask": inner} for inner in NOT_WRAPPABLE))
suite.malformed({"or_deny": {"approval": "always"}}, {"or_deny": {"depth": 1}}, {"or_deny": PER | RISK})
