"""The package's exceptions."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._decision import Decision


class ParleyError(Exception):
    """The base of every exception that this package defines."""


class BadRequest(ParleyError, ValueError):
    """A fault in the input. It is never a decision."""

    def __init__(self, message: str, field: str = "") -> None:
        super().__init__(message)
        self.field = field
        """The path to the fault, such as `action.cost.amount`, where it is known."""


class NotAllowed(ParleyError):
    """The action must not run."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision


class Denied(NotAllowed):
    """No approval can make the action allowed."""


class ApprovalRequired(NotAllowed):
    """The person can approve the action: see `decision.approval`."""
