"""What a handler offers to do, asks, or refuses."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self, TypeAlias, TypedDict, Unpack

from ._action import Money
from ._errors import ParleyError
from ._json import Duration, seconds
from ._words import ErrorCode, Risk

Scalar: TypeAlias = str | int | bool | None


class Details(TypedDict, total=False):
    field: str
    change: tuple[Scalar, Scalar]
    detail: str


@dataclass(frozen=True)
class Effect:
    """One thing that a commit would do."""

    op: Literal["create", "update", "delete", "send", "charge", "other"]
    target: str
    _: KW_ONLY
    field: str | None = None
    """The part of the target that is affected."""
    change: tuple[Scalar, Scalar] | None = None
    """Its value before and after."""
    detail: str | None = None
    """Words for the person."""

    @classmethod
    def create(cls, target: str, **details: Unpack[Details]) -> Self:
        return cls("create", target, **details)

    @classmethod
    def update(cls, target: str, **details: Unpack[Details]) -> Self:
        return cls("update", target, **details)

    @classmethod
    def delete(cls, target: str, **details: Unpack[Details]) -> Self:
        return cls("delete", target, **details)

    @classmethod
    def send(cls, target: str, **details: Unpack[Details]) -> Self:
        """Contacts the one address `target`."""
        return cls("send", target, **details)

    @classmethod
    def charge(cls, target: str, **details: Unpack[Details]) -> Self:
        """Takes money from `target`. The plan must have a cost."""
        return cls("charge", target, **details)

    @classmethod
    def other(cls, target: str, **details: Unpack[Details]) -> Self:
        return cls("other", target, **details)

    def _json(self) -> dict[str, Any]:
        change = dict(zip(("from", "to"), self.change, strict=True)) if self.change else {}
        return _given(op=self.op, target=self.target, field=self.field) | change | _given(detail=self.detail)


@dataclass(frozen=True)
class Plan:
    """One way to do what an agent wants. `effects` must list everything that its commit does."""

    summary: str
    effects: Sequence[Effect]
    _: KW_ONLY
    cost: Money | None = None
    risk: Risk | None = None
    """If not the capability's."""
    irreversible: bool = False
    """That it cannot be undone, although the capability has an undo."""
    undo_window: Duration | None = None
    """A day by default."""
    expires_in: Duration | None = None
    """Ten minutes by default."""
    category: str | None = None
    country: str | None = None
    data: Any = None
    """More for the agent to read. The hash does not cover it, and the person is not shown it."""
    payload: Any = None
    """What the commit and undo handlers need. It is stored as JSON, and never leaves the service."""

    def _json(self) -> dict[str, Any]:
        durations = _given(undo_window=self.undo_window, expires_in=self.expires_in)
        return vars(self) | {name: seconds(duration) for name, duration in durations.items()}


@dataclass(frozen=True)
class Choice:
    """An answer to a question, and the merge patch on the request's parameters that chooses it."""

    label: str
    params: Mapping[str, Any]


@dataclass(frozen=True)
class Clarify:
    """A question to the agent, whose intent could mean several things."""

    question: str
    options: Sequence[Choice]


@dataclass(frozen=True)
class Fix:
    """One way to put a request right."""

    say: str
    params: Mapping[str, Any] | None = None
    """A merge patch that makes the request succeed: see `patched`."""
    capability: str | None = None
    """The capability to name instead."""


class Refusal(ParleyError):
    """Raise this from a handler or a guarded block to say that it failed and certainly had no effect.

    The agent gets the message, and what was reserved is given back. Any other exception leaves a commit in doubt.
    """

    def __init__(self, code: ErrorCode, message: str, fix: Sequence[Fix] = (), retry: Duration | None = None) -> None:
        super().__init__(code, message)
        self.code, self.message, self.fix, self.retry = ErrorCode(code), message, fix, retry

    def _json(self) -> dict[str, Any]:
        retry = None if self.retry is None else seconds(self.retry)
        return {"code": self.code, "message": self.message, "fix": self.fix, "retry": retry}

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
