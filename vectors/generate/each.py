"""Meters that count for each value of an argument."""

from .decisions import APPROVED, ASK, COMMIT, GRANTED, Decisions, approval, buy, commit, forbidden, waiting
from .suite import Json, Object, spell
from .wire import AGENT, PRINCIPAL, at, digest, grant

suite = Decisions()


def meter(unit: str = "USD", most: int = 100, every: str = "ever", each: Json = "order", **more: Json) -> Object:
    return {"meter": {"name": "m", "unit": unit, "max": most, "every": every, "each": each} | more}


def counter(folded: str, stem: str = f"{PRINCIPAL.key}/m/USD/ever/each:order") -> str:
    return f"{stem}/{digest(folded)[:22]}"


def refund(amount: int, order: Json) -> Object:
    return buy(amount, args={"order": order})


METER, HARD = meter(), {"or_deny": meter()}
SEVEN, NONE = counter("7"), f"{PRINCIPAL.key}/m/USD/ever/each:order/none"

SPELLINGS: list[tuple[str, list[Json]]] = [
    ("7", [7, "7", " 7 ", "007", "7.0", "07.00", "7e0", "0.7E1", "+7", -7, "#7"]),
    ("75", [7.5, "7.50", 75]),
    ("70", [70, "70", "70.0"]),
    ("", [0, "0", "0.0"]),
    ("ord7", ["ORD-7", "ord_7", "Ord 7", "{ord7}"]),
    ("analeeexamplecom", ["Ana.Lee@example.com"]),
    ("12345678901234567890123", ["12345678901234567890123"]),
    ("x" * 5000, ["X" * 5000]),
]
for folded, spellings in SPELLINGS:
    for value in spellings:
        outcome = GRANTED.limit(counter(folded), "USD", 60, 100).charge(counter(folded), 40, 100)
        name = f"spelled {spell(value)[:30]}"
        suite.judge(name, grant(METER), refund(40, value), outcome, usage={counter(folded): 60})

OVER = waiting("meter", METER).waiving(f"meter:{SEVEN}").limit(SEVEN, "USD", 60, 100)
suite.judge("one over", grant(METER), refund(41, 7), OVER, usage={SEVEN: 60})
EIGHTH = GRANTED.limit(counter("8"), "USD", 0, 100).charge(counter("8"), 100, 100)
suite.judge("another value has it all", grant(METER), refund(100, 8), EIGHTH, usage={SEVEN: 100})
for name, waived, outcome in [
    ("lifts its value's counter", SEVEN, APPROVED.limit(SEVEN, "USD", 60, 100).charge(SEVEN, 41, None)),
    ("of another value's does not", counter("8"), OVER),
]:
    signed = [approval(grant(METER), f"meter:{waived}")]
    suite.judge(f"an approval {name}", grant(METER), refund(41, 7), outcome, usage={SEVEN: 60}, statements=signed)

UNNAMED = waiting("meter", METER).waiving(f"meter:{NONE}").limit(NONE, "USD", 0, 100)
NOT_PLAIN: list[Json] = [None, True, [7], {"id": 7}, "", " - ", "7\n", "\uff17", "7\u200b", "\u00e9", "e\u0301"]
for value in NOT_PLAIN:
    suite.judge(f"not plain: {spell(value)}", grant(METER), refund(1, value), UNNAMED)
suite.judge("no argument", grant(METER), buy(1), UNNAMED)
suite.judge("the argument's name has its case", grant(METER), buy(1, args={"Order": 7}), UNNAMED)
suite.judge("no argument, or_deny", grant(HARD), buy(1), forbidden("meter", HARD).limit(NONE, "USD", 0, 100))
suite.judge(
    "no argument, approved",
    grant(METER),
    buy(1),
    APPROVED.limit(NONE, "USD", 0, 100).charge(NONE, 1, None),
    statements=[approval(grant(METER), f"meter:{NONE}")],
)
for name, act in [("no cost", COMMIT), ("a cost of zero", buy(0))]:
    free = GRANTED.limit(NONE, "USD", 101, 100)
    suite.judge(f"{name} needs no argument", grant(METER), act, free, usage={NONE: 101})
suite.holds("nothing on ASK", METER, ASK)

DAILY = meter("uses", 2, "day", of="holder")
STEM = f"{PRINCIPAL.key}/m/{AGENT.key}/uses/day/each:order/2026-09-21"
TODAY, CALL = counter("7", STEM), commit(args={"order": 7})
LAST = GRANTED.limit(TODAY, "uses", 1, 2).charge(TODAY, 1, 2, at("2026-09-22T00:00:00"))
suite.judge("uses: the last one", grant(DAILY), CALL, LAST, usage={TODAY: 1})
for name, act, key, used in [("one too many", CALL, TODAY, 2), ("no argument", COMMIT, f"{STEM}/none", 0)]:
    outcome = waiting("meter", DAILY).waiving(f"meter:{key}").limit(key, "uses", used, 2)
    suite.judge(f"uses: {name}", grant(DAILY), act, outcome, usage={TODAY: 2})

CHILD = grant(METER).delegate(meter(each="customer"))
BELOW = counter("ana", f"{AGENT.key}/m/USD/ever/each:customer")
suite.judge(
    "a delegation that counts by another argument still meets its parent's",
    CHILD,
    buy(41, args={"order": 7, "customer": "ana"}),
    OVER.limit(BELOW, "USD", 0, 100),
    usage={SEVEN: 60},
)

suite.malformed(*(meter(each=name) for name in ["", "a/b", "a.b", "x" * 33, 7, ["a"], None]))
suite.malformed({"spend": {"max": 1, "currency": "USD", "each": "order"}})
