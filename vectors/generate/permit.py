"""`permit`: which permission governs, and what its limits do."""

from .decisions import (
    ASK,
    COMMIT,
    EXPAND,
    GRANTED,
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
from .suite import Json, Object
from .wire import NOW, PRINCIPAL, grant

suite = Decisions()


def permit(*permissions: Json) -> Object:
    return {"permit": list(permissions)}


def permission(name: str, *classes: str, **fields: Json) -> Object:
    return {"id": name} | ({"class": list(classes)} if classes else {}) | fields


def judge(name: str, caveat: Object, act: Object, outcome: Outcome, revoked: str = "") -> None:
    held = grant(caveat)
    standing = [{"principal": PRINCIPAL.key, "revoked": [f"{held.id}/{revoked}"]}] if revoked else []
    suite.judge(name, held, act, outcome, standing=standing)


EACH = permit(*(permission(kind[0], kind) for kind in ["purchase", "delete", "send", "write", "read"]))
for name, act, governing in [
    ("ASK reads", ASK | {"classes": ["send"]}, "r"),
    ("EXPAND reads", EXPAND, "r"),
    ("COMMIT writes by default", COMMIT, "w"),
    ("no classes means write", commit(classes=[]), "w"),
    ("classes replace the default", commit(classes=["send", "send"]), "s"),
    ("a cost adds purchase", buy(1), "wp"),
    ("a cost of zero does not", buy(0), "w"),
    ("a purchase alone", buy(1, classes=["purchase"]), "p"),
    ("judged in a fixed order", commit(classes=["purchase", "delete", "send", "write"]), "wsdp"),
    ("INTENT lists all that hold", INTENT, "wsdp"),
    ("UNDO lists all that hold", UNDO, "wsdp"),
]:
    judge(f"classes: {name}", EACH, act, GRANTED.under(*governing))

WRITE, READ = permit(permission("w", "write")), permit(permission("r", "read"))
judge("an empty list covers nothing", permit(), ASK, forbidden("permit", permit()))
judge("write does not cover read", WRITE, ASK, forbidden("permit", WRITE))
judge("every class needs a permission", WRITE, buy(1, classes=["write", "send"]), forbidden("permit", WRITE).under("w"))
judge("read does not cover INTENT", READ, INTENT, forbidden("permit", READ))
judge("read does not cover UNDO", READ, UNDO, forbidden("permit", READ))

SELECTIVE = permit(
    permission("a", svc=["other.example", "*"]),
    permission("b", can=["shop.search"]),
    permission("c", svc=[]),
    {"id": "d", "class": []},
    permission("e", svc=[SERVICE], can=["shop.*"]),
    permission("f"),
)
judge("selectors: the first match governs", SELECTIVE, COMMIT, GRANTED.under("e"))
judge("selectors: all must match", SELECTIVE, commit(capability="mail.send"), GRANTED.under("f"))

PER, RISK, EXP, ALWAYS = {"per": cap(5)}, {"risk": "low"}, {"exp": NOW}, {"approval": "always"}
LIMITED = permit(permission("a", limits=[RISK, PER]), permission("b"))
judge("limits: hold", LIMITED, buy(5), GRANTED.under("a"))
judge("limits: judged once, and never fall through", LIMITED, buy(6), waiting("per", PER).under("a"))
judge("limits: in order", LIMITED, buy(6, risk="high"), waiting("risk", RISK, PER).waiving("per", "risk").under("a"))
judge("limits: approval", permit(permission("a", limits=[ALWAYS])), COMMIT, waiting("approval", ALWAYS).under("a"))
SPLIT = permit(permission("p", "purchase", limits=[{"or_deny": PER}]), permission("w", "write", limits=[RISK]))
judge("limits: hard beats soft", SPLIT, buy(6, risk="high"), forbidden("per", {"or_deny": PER}).under("w", "p"))
judge("limits: only those of a governing permission", SPLIT, buy(0, "EUR"), GRANTED.under("w"))

METER = {"meter": {"name": "m", "unit": "uses", "max": 3, "every": "ever"}}
USES = f"{PRINCIPAL.key}/m/uses/ever"
COUNTED = GRANTED.limit(USES, "uses", 0, 3).charge(USES, 1, 3)
METERED = permit(permission("s", "send", limits=[METER]), permission("d", "delete", limits=[METER]), permission("w"))
judge("meters: shared by name, charged once", METERED, commit(classes=["send", "delete"]), COUNTED.under("s", "d"))
judge("meters: not reached, not charged", METERED, COMMIT, GRANTED.under("w"))

LAPSED = permit(permission("a", limits=[{"or_ask": EXP}]))
judge("soft limits are dropped on INTENT", LAPSED, INTENT, GRANTED.under("a"))
judge("soft limits fail the permit on UNDO", LAPSED, UNDO, forbidden("permit", LAPSED))
judge("soft limits are hard on ASK", LAPSED, ASK, forbidden("exp", {"or_ask": EXP}).under("a"))
BLOCKED = permit(permission("a", limits=[{"approval": "blocked"}]), permission("b"))
judge("hard limits fail the permit on INTENT", BLOCKED, INTENT, forbidden("permit", BLOCKED))
judge(
    "one class is enough for INTENT",
    permit(permission("w", "write", limits=[EXP]), permission("d", "delete")),
    INTENT,
    GRANTED.under("d"),
)

judge("revoked: never falls through", LIMITED, buy(6), forbidden("permission_revoked", LIMITED).under("a"), revoked="a")
judge("revoked: one of two", EACH, buy(1), forbidden("permission_revoked", EACH).under("w", "p"), revoked="p")
judge(
    "revoked: its meters are not reached",
    METERED,
    commit(classes=["send"]),
    forbidden("permission_revoked", METERED).under("s"),
    revoked="s",
)
judge("revoked: another permission", EACH, COMMIT, GRANTED.under("w"), revoked="p")
judge("revoked: INTENT fails as permit", LIMITED, INTENT, forbidden("permit", LIMITED), revoked="a")
judge("revoked: INTENT has other classes", EACH, INTENT, GRANTED.under("s", "d", "p"), revoked="w")

CHILD = grant(EACH).delegate(permit(permission("x", "purchase"), permission("w")))
suite.judge("blocks: each permit is judged", CHILD, buy(1), GRANTED.under("w", "p", "x"))
suite.judge(
    "blocks: a later permit cannot widen", grant(READ).delegate(WRITE), COMMIT, forbidden("permit", READ).under("w")
)
ELSEWHERE = [{"principal": PRINCIPAL.key, "revoked": [f"{CHILD.id}/x"]}]
suite.judge("blocks: a revocation names one block", CHILD, buy(1), GRANTED.under("w", "p", "x"), standing=ELSEWHERE)

judge("size: 64 permissions", permit(*({"id": str(n)} for n in range(64))), ASK, GRANTED.under("0"))
suite.hard("size: 65 permissions", permit(*({"id": str(n)} for n in range(65))), ASK, "malformed_caveat")
suite.malformed({"permit": {"id": "a"}}, permit({}), permit({"id": "A"}), permit({"id": "a"}, {"id": "a"}))
suite.malformed(permit(permission("a", "admin")), permit(permission("a", svc=None)), permit(permission("a", x=1)))
for limit in [{"spend": cap(1)}, {"svc": []}, {"depth": 1}, permit(), {"x": 1}, {"per": cap(-1)}]:
    suite.malformed(permit(permission("a"), permission("b", limits=[limit])))
