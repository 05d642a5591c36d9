"""What an application reads about a user. Times are unix seconds. Texts may come from a model, so escape them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Self

from ._action import Money
from ._words import Class, Risk, State


@dataclass(frozen=True)
class _Read:
    _readers: ClassVar[Mapping[str, Callable[[Any], Any]]] = {}
    """For the fields that are more than their JSON."""

    @classmethod
    def _of(cls, found: Mapping[str, Any]) -> Self:
        given = {each.name: found[each.name] for each in fields(cls) if each.name in found}
        return cls(**given | {name: read(given[name]) for name, read in cls._readers.items() if given.get(name)})


def _money(found: Mapping[str, Any]) -> Money:
    return Money(found["amount"], found["currency"])


def _each(kind: type[_Read]) -> Callable[[Any], Any]:
    return lambda found: [kind._of(each) for each in found]


@dataclass(frozen=True)
class Offer(_Read):
    """One lasting approval that a user could give."""

    kind: Class | None
    """For an undescribed action, what they would say that it is."""
    words: list[str]
    """What it would cover."""

    _readers = {"kind": Class}


@dataclass(frozen=True)
class Request(_Read):
    """A call that waits for approval."""

    id: str
    agent: str | None
    service: str
    capability: str
    summary: str
    params: Mapping[str, Any]
    """Its exact arguments."""
    cost: Money | None
    risk: Risk | None
    reason: str
    """Why it asks."""
    limits: list[str]
    """Every limit that an approval lifts, in words."""
    filed: int
    expires: int
    text: str
    """All that an approval signs, in lines."""
    needs_cost: bool
    """That `approve` must be told what it costs."""
    always: list[Offer]
    """What `always` would allow. It is empty if this can only be approved once."""

    _readers = {"cost": _money, "risk": Risk, "always": _each(Offer)}


@dataclass(frozen=True)
class Lasting(_Read):
    """A lasting approval."""

    id: str
    words: list[str]
    """What it covers."""
    expires: int


@dataclass(frozen=True)
class Budget(_Read):
    """One budget in its present window. Money is in minor units."""

    title: str
    counter: str
    name: str | None
    unit: str
    """`uses`, or a currency."""
    max: int
    every: str
    """`day`, `week`, `month` or `ever`."""
    resets: int | None
    used: int
    left: int
    """What can still be spent without an approval. Another budget may leave less than this one's rest."""
    each: str | None = None
    """The argument for each of whose values it is counted."""


@dataclass(frozen=True)
class Status(_Read):
    """How a user's agent stands."""

    state: State
    """It is `CREATED` until the first grant."""
    expires: int | None
    budgets: list[Budget]

    _readers = {"state": State, "budgets": _each(Budget)}


@dataclass(frozen=True)
class LogEntry(_Read):
    """One thing that happened."""

    at: int
    event: str
    principal: str
    n: int | None = None
    """Its place in the user's log, from 1. A doubt's entry has none."""
    agent: str | None = None
    chain: str | None = None
    ledger: str | None = None
    service: str | None = None
    verb: str | None = None
    capability: str | None = None
    hash: str | None = None
    summary: str | None = None
    cost: Money | None = None
    undescribed: bool = False
    refund: Money | None = None
    resources: list[str] = field(default_factory=list)
    contacts: list[str] = field(default_factory=list)
    arguments: Mapping[str, Any] = field(default_factory=dict)
    approved_by: str | None = None
    reason: str | None = None
    message: str | None = None
    detail: Mapping[str, Any] = field(default_factory=dict)

    _readers = {"cost": _money, "refund": _money}

    @property
    def labels(self) -> Mapping[str, str]:
        """The application's labels for the action."""
        return dict(self.detail.get("labels", {}))


@dataclass(frozen=True)
class Log(_Read):
    """A page of a log, the newest first. It may be short, even empty, and still have a `next`."""

    entries: list[LogEntry]
    next: int | None
    """The `before` of the next page."""

    _readers = {"entries": _each(LogEntry)}


@dataclass(frozen=True)
class Doubt(_Read):
    """An action that began, and of which nobody knows whether it happened."""

    id: str
    allowed: LogEntry
    """The decision that allowed it."""

    _readers = {"allowed": LogEntry._of}
