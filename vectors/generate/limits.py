"""The limits on an action's facts: `res`, `args`, `contact`, `category`, `geo` and `hours`."""

from .decisions import ASK, COMMIT, EVERY_VERB, EXPAND, INTENT, UNDO, Decisions, commit
from .suite import Json, Object, spell
from .wire import NOW, at

suite = Decisions()


def sort(limit: str, fact: str, members: Object, inside: list[Json], outside: list[Json]) -> None:
    """One case for each value of the fact."""
    for check, values in [(suite.holds, inside), (suite.hard, outside)]:
        for value in values:
            check(f"{limit} {spell(members)}: {spell(value)}", {limit: members}, commit(**{fact: value}))


def sort_argument(rule: Object, inside: list[Json], outside: list[Json]) -> None:
    sort("args", "args", {"a": rule}, [{"a": value} for value in inside], [{"a": value} for value in outside])


sort(
    "res",
    "resources",
    {"in": ["doc/*", "home"], "not_in": ["doc/secret*"]},
    inside=[[], ["doc/", "doc/a/b", "home", "doc/Secret"], ["doc/...", "doc/..a", "doc/.a", "doc/%252e%252e/a"]],
    outside=[["doc"], ["home/a"], ["DOC/a"], ["doc/a", "doc/secret"]]
    + [[f"doc/{path}"] for path in ["../a", "./secret", "a/..", "a\\..\\b", "%2e%2E/a", ".%2e%2Fa", "a%5C.%5cb"]],
)
sort("res", "resources", {"not_in": ["etc/*"]}, inside=[["a", "etc%2fa"]], outside=[["etc/a"], ["a/../b"]])
sort("res", "resources", {"in": ["*"], "not_in": ["b"]}, inside=[["../a"]], outside=[["b"]])
sort("res", "resources", {"in": ["../a"]}, inside=[["../a"]], outside=[])
sort("res", "resources", {"in": ["../a", "b*"]}, inside=[], outside=[["../a"]])
sort("res", "resources", {"in": ["*@b", "a*c"]}, inside=[["*@b", "a*c"]], outside=[["a@b"], ["abc"]])
sort("res", "resources", {"in": []}, inside=[[]], outside=[[""]])
sort("res", "resources", {"not_in": []}, inside=[["a"]], outside=[])

sort(
    "contact",
    "contacts",
    {"in": ["*@Example.com", "+1555*"], "not_in": ["boss@example.com"]},
    inside=[[], ["ANA@example.COM", "+1555123", "@example.com"]],
    outside=[["a@sub.example.com"], ["a@example.com.evil"], ["a@example.com", "BOSS@example.com"], ["a@b@example.com"]],
)
sort("contact", "contacts", {"in": ["*"]}, inside=[["a>b\u00a0"]], outside=[[f"a{mark}b"] for mark in ",;< \t\n\v\f\r"])
sort("contact", "contacts", {"not_in": ["*@evil.example"]}, inside=[["a@b"]], outside=[["a@EVIL.example"], ["a@b,c"]])
sort("category", "category", {"in": ["Food*", "thé"]}, inside=["fOOD/../x", "THé"], outside=["foo", "THÉ"])
sort("geo", "country", {"not_in": ["KP"]}, inside=["US"], outside=["kp"])

sort_argument({"min": 1, "max": 5}, inside=[1, 5, 4.5, [1, 5], []], outside=[0, 6, 0.5, 5.5, "3", True, [1, 6], [[1]]])
sort_argument({"min": -1}, inside=[-1, 1e300], outside=[-1.5, None])
sort_argument({"max": 2**53 - 1}, inside=[-(2**63)], outside=[2**53, 2**64 - 1])
sort_argument(
    {"in": ["x", "2", "true", "1.5"]}, inside=[["x", 2, 2.0, "2", True, "1.5"]], outside=["X", 20, False, 1.5]
)
sort_argument({"in": ["9007199254740993", "1e+21"]}, inside=[2**53 + 1, 1e21], outside=[2**53])
sort_argument({"not_in": ["x"]}, inside=["y", 1], outside=[0.5, None, {}, [[]], ["y", None]])
sort_argument({"in": ["tmp/*"]}, inside=["tmp/a"], outside=["tmp/%2e./a"])

TWO = {"args": {"\uff5a": {"max": 1}, "🌲": {"max": 1}}}
suite.holds("args: others are free", TWO, commit(args={"🌲": 1, "\uff5a": 1, "b": None}))
suite.hard("args: the first failing name is absent", TWO, commit(args={"🌲": 2}), "missing_fact")
suite.hard("args: the first failing name is out of range", TWO, commit(args={"\uff5a": 2}))

NOTHING: Object = {"in": []}
FACTS = {"resources": ["a"], "args": {"a": 1}, "contacts": ["a"], "category": "a", "country": "a"}
APPLIES: list[tuple[Object, list[Object]]] = [
    ({"res": NOTHING}, [ASK, COMMIT, UNDO]),
    ({"args": {"a": NOTHING}}, [ASK, INTENT, COMMIT]),
    ({"contact": NOTHING}, [COMMIT]),
    ({"category": NOTHING}, [COMMIT]),
    ({"geo": NOTHING}, [COMMIT]),
]
for caveat, verbs in APPLIES:
    [name] = caveat
    suite.hard(f"{name}: the fact is absent", caveat, COMMIT, "missing_fact")
    for act in EVERY_VERB:
        (suite.hard if act in verbs else suite.holds)(f"{name} on {act['verb']}", caveat, act | FACTS)


def hours(days: Json, start: Json, end: Json, offsets: Json = ((0, 0),)) -> Object:
    return {"hours": {"days": days, "from": start, "to": end, "offsets": offsets}}


# 2026-09-21 is a Monday.
SWITCH = at("2026-09-21T12:00:00")
for name, caveat, open_at, shut_at in [
    (
        "Monday 9 to 17",
        hours([1], 540, 1020),
        ["21T09:00:00", "21T16:59:59"],
        ["21T08:59:59", "21T17:00:00", "22T12:00:00"],
    ),
    ("all of Sunday", hours([7, 7], 0, 1440), ["20T00:00:00", "20T23:59:59"], ["19T23:59:59", "21T00:00:00"]),
    (
        "Monday, wrapping",
        hours([1], 1320, 360),
        ["21T05:59:59", "21T22:00:00"],
        ["21T06:00:00", "21T21:59:59", "22T01:00:00"],
    ),
    ("Sunday, 8 h west", hours([7], 960, 1440, [[0, -28800]]), ["21T00:00:00"], ["20T23:59:59", "21T08:00:00"]),
    ("Tuesday, a day east", hours([2], 0, 1440, [[0, 86400]]), ["21T00:00:00"], ["22T00:00:00"]),
    (
        "an offset changes",
        hours([1], 780, 840, [[0, 0], [SWITCH, 3600]]),
        ["21T12:00:00"],
        ["21T11:59:59", "21T13:00:00"],
    ),
    ("before the first offset", hours([1], 0, 1440, [[SWITCH, 0]]), ["21T12:00:00"], ["21T11:59:59"]),
]:
    for check, times in [(suite.holds, open_at), (suite.hard, shut_at)]:
        for time in times:
            check(f"hours: {name}: {time}", caveat, EXPAND, now=at(f"2026-09-{time}"))
suite.holds("hours: a Wednesday before 1970", hours([3], 1439, 1440, [[-9, 0]]), ASK, now=-1)
for act in EVERY_VERB:
    suite.hard(f"hours: no days, on {act['verb']}", hours([], 0, 1440), act)

suite.malformed({"res": {}}, {"res": ["a"]}, {"res": {"in": [1]}}, {"res": {"in": [], "not_in": None}})
suite.malformed({"contact": {"in": [], "x": []}}, {"category": {"in": "a"}}, {"geo": None})
suite.malformed({"args": []}, *({"args": {"a": rule}} for rule in [{}, "x", {"min": "1"}, {"in": [], "max": 1}]))
suite.malformed({"args": {"a": {"min": 1, "max": None}}})
suite.malformed(hours([0], 0, 1), hours([8], 0, 1), hours([1], -1, 1), hours([1], 1440, 1), hours([1], 1, 0))
suite.malformed(hours([1], 0, 1441), hours([1], 60, 60), {"hours": hours([1], 0, 1)["hours"] | {"zone": "UTC"}})
for offsets in [[], [[0, 86401]], [[0, -86401]], [[0, 0], [0, 0]], [[NOW, 0], [0, 0]], [[0]], [[0, 0, 0]]]:
    suite.malformed(hours([1], 0, 1, offsets))
