"""Shorthand for `authorize` cases. It fills in keys and ids; it judges nothing, so each case states its outcome."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from .suite import Json, Object, Suite, spell
from .wire import AGENT, NOW, PRINCIPAL, Grant, Party, grant

SERVICE, CAPABILITY, HASH = "shop.example", "shop.order", "h1"
APPROVAL_COUNTER = f"approval/{SERVICE}/{HASH}"


def action(verb: str, **facts: Json) -> Object:
    return {"service": SERVICE, "verb": verb, "capability": CAPABILITY} | facts


def commit(**facts: Json) -> Object:
    return action("COMMIT", hash=HASH, risk="low") | facts


def buy(amount: int, currency: str = "USD", **facts: Json) -> Object:
    return commit(cost={"amount": amount, "currency": currency}, **facts)


def cap(most: Json, currency: Json = "USD") -> Object:
    return {"max": most, "currency": currency}


ASK, INTENT, COMMIT, UNDO, EXPAND = action("ASK"), action("INTENT"), commit(), action("UNDO"), action("EXPAND")
EVERY_VERB = [ASK, INTENT, COMMIT, UNDO, EXPAND]


def request(tokens: Sequence[Json], act: Object, **fields: Json) -> Object:
    base = {"now": NOW, "trust": [PRINCIPAL.key], "grants": list(tokens), "action": act}
    base |= {} if "proof" in fields else {"holder": AGENT.key}
    base |= {"usage": {}} if act.get("verb") == "COMMIT" else {}
    return base | fields


def approval(
    covered: Grant, *waives: str, by: Party = PRINCIPAL, iat: int = NOW, exp: int = NOW + 600, **changes: Json
) -> str:
    body = {"chain": covered.chain, "service": SERVICE, "hash": HASH, "waives": list(waives)}
    return by.state("approval", body | changes, iat, exp)


@dataclass(frozen=True)
class Outcome:
    decision: str
    reason: str
    code: str | None = None
    need: tuple[Json, ...] = ()
    waives: tuple[str, ...] = ()
    index: int | None = 0
    permissions: tuple[str, ...] = ()
    limits: tuple[Object, ...] = ()
    charges: tuple[Object, ...] = ()

    def by(self, index: int | None) -> Self:
        return replace(self, index=index)

    def under(self, *permissions: str) -> Self:
        return replace(self, permissions=permissions)

    def waiving(self, *waives: str) -> Self:
        return replace(self, waives=waives)

    def limit(self, counter: str, unit: str, used: int, most: int) -> Self:
        return replace(self, limits=(*self.limits, {"counter": counter, "unit": unit, "used": used, "max": most}))

    def charge(self, counter: str, amount: int, most: int | None, until: int | None = None) -> Self:
        charge = {"counter": counter, "amount": amount, "max": most, "until": until}
        return replace(self, charges=(*self.charges, charge))

    def render(self, grants: Sequence[Grant | str], act: Object) -> Object:
        named: Object | None = None if self.index is None else {"index": self.index}
        asked = None
        if self.index is not None and self.code != "unauthorized":
            answering = grants[self.index]
            assert isinstance(answering, Grant)
            parties = {"principal": answering.principal.key, "holder": answering.holder.key}
            named = {"index": self.index, "id": answering.id, **parties, "permissions": self.permissions}
            if self.decision == "REQUIRE_APPROVAL":
                facts = {name: act[name] for name in ("service", "capability", "hash")}
                asked = {**parties, "chain": answering.chain, **facts, "waives": sorted(self.waives)}
        return {
            "decision": self.decision,
            "reason": self.reason,
            "code": self.code,
            "grant": named,
            "need": self.need,
            "limits": sorted(self.limits, key=lambda limit: limit["counter"]),
            "charges": sorted(self.charges, key=lambda charge: charge["counter"]),
            "approval": asked,
        }


GRANTED = Outcome("ALLOW", "granted")
APPROVED = Outcome("ALLOW", "approved").charge(APPROVAL_COUNTER, 1, 1)


def forbidden(reason: str, *need: Json) -> Outcome:
    return Outcome("DENY", reason, "forbidden", need)


def waiting(reason: str, *need: Json) -> Outcome:
    return Outcome("REQUIRE_APPROVAL", reason, "consent_required", need, waives=(reason,))


def unauthorized(reason: str) -> Outcome:
    return Outcome("DENY", reason, "unauthorized")


class Decisions(Suite):
    def judge(
        self, name: str, given: Grant | str | Sequence[Grant | str], act: Object, outcome: Outcome, **fields: Json
    ) -> None:
        """The holder is the first grant's, unless `fields` has a holder or a proof."""
        grants = [given] if isinstance(given, Grant | str) else given
        if grants and isinstance(grants[0], Grant) and "proof" not in fields:
            fields.setdefault("holder", grants[0].holder.key)
        tokens = [each.token if isinstance(each, Grant) else each for each in grants]
        self.ok(name, "authorize", request(tokens, act, **fields), outcome.render(grants, act))

    # The rest are cases with a grant of one caveat. A failure's reason defaults to the caveat's name.

    def holds(self, name: str, caveat: Object, act: Object, **fields: Json) -> None:
        self.judge(name, grant(caveat), act, GRANTED, **fields)

    def hard(self, name: str, caveat: Object, act: Object, reason: str = "", **fields: Json) -> None:
        self.judge(name, grant(caveat), act, forbidden(reason or next(iter(caveat)), caveat), **fields)

    def soft(self, name: str, caveat: Object, act: Object, reason: str = "", **fields: Json) -> None:
        self.judge(name, grant(caveat), act, waiting(reason or next(iter(caveat)), caveat), **fields)

    def malformed(self, *caveats: Json) -> None:
        """Judged on `ASK`, to which most of them would not even apply."""
        for caveat in caveats:
            self.judge(f"malformed {spell(caveat)}", grant(caveat), ASK, forbidden("malformed_caveat", caveat))
