"""`spend` and `meter`: their counters, windows, limits and charges."""

from .decisions import ASK, COMMIT, GRANTED, Decisions, buy, cap, commit, forbidden, waiting
from .suite import MAX_SAFE, Json, Object, without
from .wire import AGENT, NOW, PRINCIPAL, at, grant

suite = Decisions()
UNPRICED = commit(classes=["purchase"])


def meter(unit: Json = "USD", most: Json = 100, every: Json = "ever", **more: Json) -> Object:
    return {"meter": {"name": "m", "unit": unit, "max": most, "every": every} | more}


SPEND = {"spend": cap(100)}
TOTAL = f"{PRINCIPAL.key}/m/USD/ever"
USES = f"{PRINCIPAL.key}/m/uses/ever"

for kind, caveat, counter in [("spend", SPEND, grant(SPEND).id), ("meter", meter(), TOTAL)]:
    over = waiting(kind, caveat).waiving(f"{kind}:{counter}")
    for name, act, used, outcome in [
        ("up to the limit", buy(40), 60, GRANTED.charge(counter, 40, 100)),
        ("one over", buy(41), 60, over),
        ("the largest figures", buy(MAX_SAFE), MAX_SAFE, over),
        ("zero is not charged", buy(0), 100, GRANTED),
        ("zero when already over", buy(0), 101, over),
        ("no cost, even when already over", COMMIT, 101, GRANTED),
        ("a purchase with no cost", UNPRICED, 0, waiting("missing_fact", caveat)),
        ("another currency", buy(1, "EUR"), 0, over),
    ]:
        suite.judge(
            f"{kind}: {name}", grant(caveat), act, outcome.limit(counter, "USD", used, 100), usage={counter: used}
        )
    fresh = GRANTED.limit(counter, "USD", 0, 100).charge(counter, 100, 100)
    suite.judge(f"{kind}: a counter missing from usage is 0", grant(caveat), buy(100), fresh, usage={"other": 5})
    suite.holds(f"{kind}: nothing on ASK", caveat, ASK, usage={counter: 101})

THRICE = meter("uses", 3)
for name, act, used, outcome in [
    ("the last one", COMMIT, 2, GRANTED.charge(USES, 1, 3)),
    ("one too many", COMMIT, 3, waiting("meter", THRICE).waiving(f"meter:{USES}")),
    ("cost does not count", buy(500, "EUR"), 0, GRANTED.charge(USES, 1, 3)),
    ("cost is not needed", UNPRICED, 0, GRANTED.charge(USES, 1, 3)),
]:
    suite.judge(f"uses: {name}", grant(THRICE), act, outcome.limit(USES, "uses", used, 3), usage={USES: used})

for every, offset, now, first_day, until in [
    ("day", 0, "2026-09-21T00:00:00", "2026-09-21", "2026-09-22T00:00:00"),
    ("day", 0, "2026-09-20T23:59:59", "2026-09-20", "2026-09-21T00:00:00"),
    ("day", 19800, "2026-09-21T18:30:00", "2026-09-22", "2026-09-22T18:30:00"),
    ("day", -86400, "2026-09-21T00:00:00", "2026-09-20", "2026-09-22T00:00:00"),
    ("day", 0, "1969-12-31T23:59:59", "1969-12-31", "1970-01-01T00:00:00"),
    ("week", 0, "2026-09-21T00:00:00", "2026-09-21", "2026-09-28T00:00:00"),
    ("week", 0, "2026-09-20T23:59:59", "2026-09-14", "2026-09-21T00:00:00"),
    ("week", 0, "2027-01-01T12:00:00", "2026-12-28", "2027-01-04T00:00:00"),
    ("week", -3600, "2026-09-21T00:59:59", "2026-09-14", "2026-09-21T01:00:00"),
    ("month", 0, "2026-12-31T23:59:59", "2026-12-01", "2027-01-01T00:00:00"),
    ("month", 3600, "2026-12-31T23:00:00", "2027-01-01", "2027-01-31T23:00:00"),
    ("month", 0, "2028-02-29T12:00:00", "2028-02-01", "2028-03-01T00:00:00"),
    ("month", 0, "2100-02-28T12:00:00", "2100-02-01", "2100-03-01T00:00:00"),
]:
    counter = f"{PRINCIPAL.key}/m/USD/{every}/{first_day}"
    windowed = grant(meter(every=every, offset=offset) if offset else meter(every=every))
    outcome = GRANTED.limit(counter, "USD", 7, 100).charge(counter, 5, 100, at(until))
    suite.judge(f"window: {every} {offset:+} at {now}", windowed, buy(5), outcome, now=at(now), usage={counter: 7})

SPRING, AUTUMN = at("2027-03-28T01:00:00"), at("2027-10-31T01:00:00")
BERLIN = [[NOW, 3600], [SPRING, 7200], [AUTUMN, 3600]]
# These clocks go from 24:00 to 1:00, and later from 24:00 back to 23:00.
SANTIAGO = [[NOW, -14400], [at("2027-09-05T04:00:00"), -10800], [at("2028-04-02T03:00:00"), -14400]]
for name, every, offsets, now, first_day, until in [
    ("winter", "day", BERLIN, "2027-01-15T22:30:00", "2027-01-15", "2027-01-15T23:00:00"),
    ("summer", "day", BERLIN, "2027-07-15T22:00:00", "2027-07-16", "2027-07-16T22:00:00"),
    ("just before a summer midnight", "day", BERLIN, "2027-07-15T21:59:59", "2027-07-15", "2027-07-15T22:00:00"),
    ("a day of 23 hours", "day", BERLIN, "2027-03-27T23:00:00", "2027-03-28", "2027-03-28T22:00:00"),
    ("a day of 25 hours", "day", BERLIN, "2027-10-30T22:00:00", "2027-10-31", "2027-10-31T23:00:00"),
    ("a week across a change", "week", BERLIN, "2027-03-24T12:00:00", "2027-03-22", "2027-03-28T22:00:00"),
    ("a month across a change", "month", BERLIN, "2027-10-02T12:00:00", "2027-10-01", "2027-10-31T23:00:00"),
    ("before the table", "day", BERLIN, "2020-07-15T22:30:00", "2020-07-15", "2020-07-15T23:00:00"),
    ("past the table", "day", BERLIN[:2], "2031-01-15T22:30:00", "2031-01-16", "2031-01-16T22:00:00"),
    ("a midnight that is skipped", "day", SANTIAGO, "2027-09-05T03:59:59", "2027-09-04", "2027-09-05T04:00:00"),
    ("a midnight that is put off", "day", SANTIAGO, "2028-04-02T02:59:59", "2028-04-01", "2028-04-02T04:00:00"),
]:
    counter = f"{PRINCIPAL.key}/m/USD/{every}/{first_day}"
    outcome = GRANTED.limit(counter, "USD", 0, 100).charge(counter, 5, 100, at(until))
    suite.judge(f"offsets: {name}", grant(meter(every=every, offsets=offsets)), buy(5), outcome, now=at(now))

OWN = f"{PRINCIPAL.key}/m/{AGENT.key}/USD/ever"
for name, account, counter in [
    ("the holder", "holder", OWN),
    ("the holder's key is the same account", AGENT.key, OWN),
    ("the longest account", "Az09_-:" + "x" * 57, f"{PRINCIPAL.key}/m/Az09_-:{'x' * 57}/USD/ever"),
]:
    outcome = GRANTED.limit(counter, "USD", 7, 100).charge(counter, 5, 100)
    suite.judge(f"of: {name}", grant(meter(of=account)), buy(5), outcome, usage={counter: 7, TOTAL: 100})
DAILY = f"{PRINCIPAL.key}/m/{AGENT.key}/USD/day/2026-09-21"
suite.judge(
    "of: the window comes last, and an approval names the counter",
    grant(meter(every="day", of="holder")),
    buy(101),
    waiting("meter", meter(every="day", of="holder")).waiving(f"meter:{DAILY}").limit(DAILY, "USD", 0, 100),
)
PASSED_ON = grant(meter(of="holder")).delegate(meter(of="holder"))
outcome = GRANTED
for counter in [OWN, f"{AGENT.key}/m/{PASSED_ON.holder.key}/USD/ever"]:
    outcome = outcome.limit(counter, "USD", 0, 100).charge(counter, 5, 100)
suite.judge("of: a sub-agent counts on the account of each block's holder", PASSED_ON, buy(5), outcome)

NAME = "az09_-" + "x" * 26
NAMED = f"{PRINCIPAL.key}/{NAME}/USD/ever"
suite.judge("meter: the longest name", grant(meter(name=NAME)), COMMIT, GRANTED.limit(NAMED, "USD", 0, 100))

PARENT = grant(SPEND, meter())
CHILD = PARENT.delegate({"spend": cap(50)}, meter(most=70))
outcome = GRANTED
for counter, most in [(PARENT.id, 100), (TOTAL, 100), (CHILD.chain, 50), (f"{AGENT.key}/m/USD/ever", 70)]:
    outcome = outcome.limit(counter, "USD", 0, most).charge(counter, 5, most)
suite.judge("each block and each signer has its own counter", CHILD, buy(5), outcome)

lowest = GRANTED.limit(TOTAL, "USD", 0, 50).charge(TOTAL, 5, 50)
suite.judge(
    "a meter reached twice is charged once, with the lowest max",
    grant(meter(), meter(most=50), meter(most=70)),
    buy(5),
    lowest,
)
TWICE = grant(SPEND, {"spend": cap(50)})
suite.judge(
    "two spends in a block share its counter",
    TWICE,
    buy(5),
    GRANTED.limit(TWICE.id, "USD", 0, 50).charge(TWICE.id, 5, 50),
)
MIXED = grant({"spend": cap(9, "EUR")}, SPEND)
both = GRANTED.limit(MIXED.id, "EUR", 0, 9).limit(MIXED.id, "USD", 0, 100)
suite.judge("one counter in two currencies is listed twice", MIXED, COMMIT, both)

HARD, EXP = {"or_deny": meter()}, {"exp": NOW}
suite.judge("or_deny: over", grant(HARD), buy(101), forbidden("meter", HARD).limit(TOTAL, "USD", 0, 100))
suite.judge(
    "a denial lists limits and charges nothing",
    grant(EXP, meter()),
    buy(5),
    forbidden("exp", EXP).limit(TOTAL, "USD", 0, 100),
)
suite.judge(
    "only the answering grant is charged",
    [grant(THRICE, EXP), grant(meter()), grant(SPEND)],
    buy(5),
    GRANTED.by(1).limit(TOTAL, "USD", 0, 100).charge(TOTAL, 5, 100),
)

suite.malformed(*(meter(name=name) for name in ["", "M", "a/b", NAME + "x"]))
suite.malformed(meter("usd"), meter("USDC"), meter("use"), meter(most=-1), meter(every="year"))
suite.malformed(meter(offset=86401), meter(offset=-86401), meter(offset=None), meter(x=1))
suite.malformed({"meter": without(meter()["meter"], "every")})
suite.malformed(*(meter(of=account) for account in ["", "a/b", "x" * 65, True, None]))
suite.malformed(*(meter(offsets=table) for table in [[], [[0, 86401]], [[5, 0], [5, 1]], [[0]], None]))
suite.malformed(meter(offset=0, offsets=[[0, 0]]))
