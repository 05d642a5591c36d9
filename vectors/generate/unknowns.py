"""Actions that are `undescribed` or `in_doubt`."""

from .decisions import APPROVED, COMMIT, GRANTED, Decisions, Outcome, approval, buy, cap, commit, forbidden, waiting
from .suite import Json, Object
from .wire import AGENT, NOW, PRINCIPAL, Grant, grant

suite = Decisions()
UNKNOWN = commit(undescribed=True)


def asks(*need: Json, also: tuple[str, ...] = ()) -> Outcome:
    return waiting("undescribed", *need).waiving("undescribed", *also)


def usd(amount: int, currency: str = "USD") -> Object:
    return {"amount": amount, "currency": currency}


def permit(*classes: str, **fields: Json) -> Object:
    return {"permit": [{"id": "p", "class": list(classes)} | fields]}


suite.judge("runs under a grant that allows everything", grant({"exp": NOW + 1}), UNKNOWN, GRANTED)
suite.holds("runs where high risk is allowed", {"risk": "high"}, UNKNOWN)
suite.judge("could be of high risk", grant({"risk": "medium"}), UNKNOWN, asks({"risk": "medium"}, also=("risk",)))
HARD_RISK = {"or_deny": {"risk": "low"}}
suite.judge("a limit that it only might pass asks", grant(HARD_RISK), UNKNOWN, asks(HARD_RISK))
FILES = {"res": {"in": ["a"]}}
suite.judge("could touch anything", grant(FILES), UNKNOWN, asks(FILES))
suite.hard("what is known of it is judged", FILES, UNKNOWN | {"resources": ["b"]})
suite.hard("a limit that fails whatever it is denies", {"svc": ["other.example"]}, UNKNOWN)

EVERY_CLASS = ["write", "send", "delete", "purchase"]
suite.judge("permit: every class", grant(permit(*EVERY_CLASS)), UNKNOWN, GRANTED.under("p"))
for kind in EVERY_CLASS:
    others = permit(*(other for other in EVERY_CLASS if other != kind))
    suite.judge(f"permit: all but {kind}", grant(others), UNKNOWN, asks(others).under("p"))
suite.hard("permit: only reads", permit("read"), UNKNOWN)
WRITES = grant(permit("write"))
suite.judge(
    "permit: a class that it is known to have",
    WRITES,
    UNKNOWN | {"classes": ["delete"]},
    forbidden("permit", permit("write")).under("p"),
)
suite.judge("permit: with no classes, a described commit is a write", WRITES, COMMIT, GRANTED.under("p"))
BLOCKED = permit(*EVERY_CLASS, limits=[{"approval": "blocked"}])
suite.judge("permit: every class is blocked", grant(BLOCKED), UNKNOWN, forbidden("permit", BLOCKED).under("p"))

OPEN = grant()
STOPS: Object = {"payments_disabled": True, "paused": [AGENT.key]}
for reason, value in STOPS.items():
    suite.judge(
        f"no approval lifts {reason}",
        OPEN,
        UNKNOWN,
        forbidden(reason),
        standing=[{"principal": PRINCIPAL.key, reason: value}],
        statements=[approval(OPEN, "undescribed")],
    )

PER, HARD_PER = {"per": cap(5)}, {"or_deny": {"per": cap(5)}}
SMALL, HARD, TOTAL = grant(PER), grant(HARD_PER), grant({"spend": cap(5)})
suite.judge("per: could cost anything", SMALL, UNKNOWN, asks(PER, also=("per",)))
suite.judge("per: a cost does not let it run alone", SMALL, UNKNOWN | {"cost": usd(1)}, asks())
suite.judge("per: approved", SMALL, UNKNOWN, APPROVED, statements=[approval(SMALL, "undescribed", "per")])
suite.judge(
    "per: lifting the limit is not enough",
    SMALL,
    UNKNOWN,
    asks(PER, also=("per",)),
    statements=[approval(SMALL, "per")],
)
NEEDS_COST = asks(HARD_PER, also=("cost_unknown",))
suite.judge("or_deny: asks for the cost", HARD, UNKNOWN, NEEDS_COST)
suite.judge(
    "or_deny: an approval must state it",
    HARD,
    UNKNOWN,
    NEEDS_COST,
    statements=[approval(HARD, "undescribed", "cost_unknown")],
)


def priced(name: str, held: Grant, cost: Object, outcome: Outcome, stated: Object | None = None) -> None:
    statements = [approval(held, "undescribed", cost=stated or cost)]
    suite.judge(f"a stated cost: {name}", held, UNKNOWN | {"cost": cost}, outcome, statements=statements)


priced("within the limit", HARD, usd(5), APPROVED)
priced("over the limit", HARD, usd(6), forbidden("per", HARD_PER))
priced("zero, in any currency", HARD, usd(0, "EUR"), APPROVED)
priced("not the action's", HARD, usd(1), asks(), stated=usd(5))
priced("is charged", TOTAL, usd(4), APPROVED.limit(TOTAL.id, "USD", 0, 5).charge(TOTAL.id, 4, 5))
suite.judge(
    "a stated cost: not for a described action",
    SMALL,
    buy(6),
    waiting("per", PER),
    statements=[approval(SMALL, "per", cost=usd(6))],
)

AGAIN = commit(in_doubt=True)
suite.judge("in doubt: asks under any grant", OPEN, AGAIN, waiting("in_doubt"))
suite.judge("in doubt: approved", OPEN, AGAIN, APPROVED, statements=[approval(OPEN, "in_doubt")])
suite.judge(
    "in doubt: an earlier approval does not cover it",
    SMALL,
    buy(6, in_doubt=True),
    waiting("per", PER).waiving("per", "in_doubt"),
    statements=[approval(SMALL, "per")],
)
suite.hard("in doubt: a denial stays one", {"exp": NOW}, AGAIN)
