"""What comes back from a service."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ._action import Money
from ._decision import Decision
from ._engine import rule
from ._errors import ParleyError
from ._plan import Choice, Fix
from ._text import display_reply
from ._words import ErrorCode


@dataclass(frozen=True)
class Proposal:
    """Something that a service offers to do. Its text is the service's: to show it, print the reply."""

    id: str
    summary: str
    cost: Money | None
    """None is free, unless `fields` has `undescribed`: then it is unknown."""
    fields: Mapping[str, Any]
    """All of it, as it came."""


@dataclass(frozen=True)
class Pending:
    """A request that waits for the person."""

    id: str
    """What `parley approve` takes."""
    code: str
    """The whole request as a `pc1.` code, for a person with no link to this agent's store."""


@dataclass(frozen=True, repr=False)
class Reply:
    """A reply or an event. `str()` gives its Lens, which is safe to show to a person or a model.

    An `ERROR` is a reply too, for a model to read. Reading its `data`, `proposals` or `receipt` raises `Fault`.
    """

    frame: Mapping[str, Any]
    lens: str
    approval: Pending | None = None
    """After `consent_required`, what the person must answer."""

    @classmethod
    def _of(cls, frame: Mapping[str, Any], lens: str, approval: Mapping[str, str] | None = None) -> Self:
        return cls(frame, lens, Pending(**approval) if approval else None)

    @property
    def fault(self) -> "Fault | None":
        """What went wrong, if this is an `ERROR`."""
        if self.kind != "ERROR":
            return None
        return ConsentRequired(self) if self.frame["code"] == ErrorCode.CONSENT_REQUIRED else Fault(self)

    def require_ok(self) -> Self:
        """Raises its `fault`, if it has one."""
        if fault := self.fault:
            raise fault
        return self

    @property
    def kind(self) -> str:
        """`BRIEF`, `ANSWER`, `PROPOSALS`, `CLARIFY`, `RECEIPT`, `EVENT` or `ERROR`."""
        return str(self.frame["kind"])

    @property
    def data(self) -> Any:
        """An answer's or an event's data, or a receipt's result."""
        self.require_ok()
        return self.frame["receipt"].get("result") if self.kind == "RECEIPT" else self.frame.get("data")

    @property
    def proposals(self) -> list[Proposal]:
        """The best first."""
        self.require_ok()
        return [
            Proposal(fields["id"], fields["summary"], _money(fields.get("cost")), fields)
            for fields in (self.frame["proposals"] if self.kind == "PROPOSALS" else ())
        ]

    @property
    def options(self) -> list[Choice]:
        """The answers to a `CLARIFY`."""
        options = self.frame["options"] if self.kind == "CLARIFY" else ()
        return [Choice(option["label"], option.get("params") or {}) for option in options]

    @property
    def receipt(self) -> str | None:
        """The id by which a commit is undone."""
        self.require_ok()
        return str(self.frame["receipt"]["id"]) if self.kind == "RECEIPT" else None

    @property
    def handles(self) -> list[str]:
        """What to `expand` for the parts that were cut to fit the budget."""
        return [cut["handle"] for cut in self.frame.get("more") or ()]

    def __str__(self) -> str:
        return self.lens

    def __repr__(self) -> str:
        first_line, *others = self.lens.split("\n", 1)
        return f"<Reply {self.kind}: {first_line}{' …' if others else ''}>"


def _money(cost: Mapping[str, Any] | None) -> Money | None:
    return Money(cost["amount"], cost["currency"]) if cost else None


class Fault(ParleyError):
    """A request ended in an `ERROR`, or a `Guard` stopped an action. `str()` gives its Lens.

    After `unavailable` or `internal`, a commit may or may not have happened. Committing it again is safe.
    """

    def __init__(self, reply: Reply) -> None:
        super().__init__(reply)
        self.reply = reply
        self.decision: Decision | None = None
        """A guard's decision, if it came to one."""

    @staticmethod
    def _of(fault: Mapping[str, Any], approval: Mapping[str, str] | None = None) -> "Fault":
        frame = {"kind": "ERROR", **fault}
        kind = ConsentRequired if frame["code"] == ErrorCode.CONSENT_REQUIRED else Fault
        return kind(Reply._of(frame, display_reply(frame), approval))

    @property
    def approval(self) -> Pending | None:
        """After `consent_required`, what the person must answer."""
        return self.reply.approval

    @property
    def code(self) -> ErrorCode:
        """A code that this version does not know is `INTERNAL`."""
        code = self.reply.frame["code"]
        return ErrorCode(code) if code in list(ErrorCode) else ErrorCode.INTERNAL

    @property
    def fix(self) -> list[Fix]:
        return [Fix(fix["say"], fix.get("params"), fix.get("capability")) for fix in self.reply.frame.get("fix") or ()]

    @property
    def retry(self) -> int | None:
        """Seconds to wait before trying again."""
        return self.reply.frame.get("retry")

    @property
    def advice(self) -> str:
        """What to tell a model: what went wrong, and what to do next."""
        frame = self.reply.frame
        return str(rule("advice", {name: frame[name] for name in ("code", "message", "fix", "retry") if name in frame}))


class ConsentRequired(Fault):
    """The person can approve the action. Once they have, the same call succeeds."""


def patched(params: Mapping[str, Any], patch: Mapping[str, Any] | None) -> dict[str, Any]:
    """`params` with the `params` of a `Fix` or a `Choice` applied."""
    return dict(rule("patch", [params, patch or {}]))
