"""The answer to a request."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, Protocol, Self

from ._errors import ApprovalRequired, Denied
from ._words import ErrorCode, Reason, Verdict


@dataclass(frozen=True)
class Charge:
    """An amount to add to a counter before the action runs."""

    counter: str
    amount: int
    max: int | None
    """The store must refuse if the counter would pass this."""
    until: int | None
    """When the store may forget the counter."""


@dataclass(frozen=True)
class LimitUsage:
    """How much of a budget was used before the action."""

    counter: str
    unit: str
    used: int
    max: int


@dataclass(frozen=True)
class AnsweringGrant:
    """The grant that gave the answer. Only its place in `grants` is known unless it was verified."""

    index: int
    id: str | None = None
    principal: str | None = None
    holder: str | None = None
    permissions: list[str] | None = None


@dataclass(frozen=True)
class ApprovalNeeded:
    """What the person is asked to approve."""

    principal: str
    holder: str
    chain: str
    service: str
    capability: str
    hash: str
    waives: list[str]


class Judgement(Protocol):
    @property
    def verdict(self) -> str: ...
    @property
    def is_allowed(self) -> bool: ...
    @property
    def reason(self) -> str: ...
    def report(self) -> str: ...


@dataclass(frozen=True)
class WrittenJudgement:
    """A decision that was made elsewhere: in another process, or inside a `Guard`."""

    verdict: str
    reason: str
    text: str

    @property
    def is_allowed(self) -> bool:
        return self.verdict == "ALLOW"

    def report(self) -> str:
        return self.text


class Decision:
    """A verdict and its grounds. It has no truth value: use `require_allowed()`, `is_allowed` or `verdict`."""

    def __init__(self, judgement: Judgement) -> None:
        self._judgement = judgement

    @classmethod
    def _from_report(cls, report: dict[str, Any]) -> Self:
        return cls(WrittenJudgement(report["decision"], report["reason"], json.dumps(report)))

    @property
    def verdict(self) -> Verdict:
        return Verdict(self._judgement.verdict)

    @property
    def is_allowed(self) -> bool:
        """A COMMIT may run only once its `charges` are reserved too."""
        return self._judgement.is_allowed

    def require_allowed(self) -> Self:
        """Raises `Denied` or `ApprovalRequired` unless the verdict is ALLOW."""
        if self.is_allowed:
            return self
        raise ApprovalRequired(self) if self.verdict is Verdict.REQUIRE_APPROVAL else Denied(self)

    @property
    def reason(self) -> Reason:
        return Reason(self._judgement.reason)

    @property
    def code(self) -> ErrorCode | None:
        """The Parley error code, unless the verdict is ALLOW."""
        return None if self._report["code"] is None else ErrorCode(self._report["code"])

    @property
    def message(self) -> str:
        """Why, for a person: one line that is safe to print."""
        return str(self._report["message"])

    @property
    def grant(self) -> AnsweringGrant | None:
        return None if self._report["grant"] is None else AnsweringGrant(**self._report["grant"])

    @property
    def need(self) -> list[Any]:
        """The caveats in the way: the hard ones of a denial, or the soft ones that an approval would lift."""
        return list(self._report["need"])

    @property
    def limits(self) -> list[LimitUsage]:
        return [LimitUsage(**limit) for limit in self._report["limits"]]

    @property
    def charges(self) -> list[Charge]:
        """What the host must reserve, all or none in one atomic step, before it acts. `Guard` does that."""
        return [Charge(**charge) for charge in self._report["charges"]]

    @property
    def approval(self) -> ApprovalNeeded | None:
        return None if self._report["approval"] is None else ApprovalNeeded(**self._report["approval"])

    def to_dict(self) -> dict[str, Any]:
        """All of it, as the `authorize` op answers."""
        return dict(json.loads(self._judgement.report()))

    @cached_property
    def _report(self) -> dict[str, Any]:
        return self.to_dict()

    def _json(self) -> dict[str, Any]:
        return self._report

    def __bool__(self) -> NoReturn:
        raise TypeError("a decision is neither true nor false: use require_allowed(), is_allowed or verdict")

    def __reduce__(self) -> tuple[Any, ...]:
        return Decision._from_report, (self._report,)

    def __str__(self) -> str:
        return f"{self.verdict.value} ({self.reason}): {self.message}"

    def __repr__(self) -> str:
        return f"<Decision {self}>"
