"""The facts that a decision is made from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self, TypedDict, Unpack

from . import _native
from ._json import Record
from ._words import Class, Risk, Verb


@dataclass(frozen=True)
class Money(Record):
    """An amount in minor units: `Money(1250, "USD")` is 12.50 USD."""

    amount: int
    currency: str

    def __str__(self) -> str:
        return _native.format_money(self)


class Facts(TypedDict, total=False):
    """The optional fields of an `Action`."""

    target: str | None
    cost: Money | None
    classes: Sequence[Class] | None
    resources: Sequence[str] | None
    contacts: Sequence[str] | None
    category: str | None
    country: str | None
    args: Mapping[str, Any] | None
    undescribed: bool | None
    in_doubt: bool | None
    call: str | None


@dataclass(frozen=True, repr=False)
class Action(Record):
    """What an agent wants to do. A caveat on a fact that is None fails; an empty list is present."""

    service: str
    verb: Verb
    capability: str
    _: KW_ONLY
    hash: str | None = None
    """The proposal's hash. A COMMIT needs it."""
    risk: Risk | None = None
    """A COMMIT needs it."""
    target: str | None = None
    """What the proof covers on verbs other than COMMIT, if not the capability."""
    cost: Money | None = None
    classes: Sequence[Class] | None = None
    """A COMMIT is a write if it has none, and a purchase too if it costs more than nothing."""
    resources: Sequence[str] | None = None
    contacts: Sequence[str] | None = None
    category: str | None = None
    country: str | None = None
    args: Mapping[str, Any] | None = None
    undescribed: bool | None = None
    """Nobody has said what this COMMIT does, so it could be of any class, at high risk and at any cost."""
    in_doubt: bool | None = None
    """The same COMMIT was started before, and nobody knows whether it happened."""
    call: str | None = None
    """A digest of all that it would do, which a new proposal for the same call shares. An approval may name it."""

    @classmethod
    def ask(cls, service: str, capability: str, **facts: Unpack[Facts]) -> Self:
        """A read."""
        return cls(service, Verb.ASK, capability, **facts)

    @classmethod
    def commit(cls, service: str, capability: str, *, hash: str, risk: Risk, **facts: Unpack[Facts]) -> Self:
        """The commit of the proposal with this hash."""
        return cls(service, Verb.COMMIT, capability, hash=hash, risk=risk, **facts)

    def __repr__(self) -> str:
        given = ((field.name, getattr(self, field.name)) for field in fields(self))
        return f"Action({', '.join(f'{name}={value!r}' for name, value in given if value is not None)})"


@dataclass(frozen=True)
class Proof(Record):
    """An agent's signature that ties its key to one request, at one service, at one time."""

    key: str
    ts: int
    sig: str


@dataclass(frozen=True)
class Standing(Record):
    """The switches with which a person has stopped agents. Every record that applies is enforced."""

    principal: str
    _: KW_ONLY
    by: str | None = None
    """Only for a host whose store is this authority's own."""
    revoked: Collection[str] = ()
    """Agents' keys, block ids, and permissions as `BLOCK_ID/permission`."""
    paused: Collection[str] = ()
    restricted: Collection[str] = ()
    """Agents whose every commit needs approval."""
    disconnected: Collection[str] = ()
    """Services that no agent may use."""
    payments_disabled: bool = False
    unverified: bool = False


RECORDS = [(record.__name__, record) for record in (Action, Money, Proof, Standing)]
"""The native reader takes the attributes of these without calling `_json`."""
