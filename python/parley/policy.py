"""Policies that people can write. Wherever one is taken, it is TOML text or the name of a preset."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._action import Action
from ._engine import rule
from ._json import Time, unix_seconds
from ._signing import Grant
from .caveats import Caveat

__all__ = ["Compiled", "Diff", "Mistake", "Trial", "check", "compile", "diff", "presets", "try_action"]


@dataclass(frozen=True)
class Compiled:
    caveats: list[Caveat]
    expires: int | None
    words: str
    """What it permits, for the person who signs it."""


@dataclass(frozen=True)
class Mistake:
    line: int
    column: int
    message: str
    text: str


@dataclass(frozen=True)
class Diff:
    wider: list[str]
    narrower: list[str]


@dataclass(frozen=True)
class Trial:
    decision: str
    reason: str
    message: str
    permissions: list[str]
    failed: list[str]


def compile(
    policy: str,
    *,
    expires: Time | None = None,
    parent: Grant | str | None = None,
    holder: str | None = None,
    now: Time | None = None,
) -> Compiled:
    """For a delegation, give its `parent` and its new `holder`, which then gets budgets of its own."""
    until = None if expires is None else unix_seconds(expires)
    asked = {"policy": policy, "now": unix_seconds(now), "expires": until, "parent": parent, "holder": holder}
    return Compiled(**rule("policy_compile", asked))


def check(policy: str, *, now: Time | None = None) -> Mistake | None:
    """Its first mistake, if it has one."""
    found = rule("policy_check", {"policy": policy, "now": unix_seconds(now)})
    return Mistake(**found) if found else None


def diff(old: str, new: str, *, now: Time | None = None) -> Diff:
    return Diff(**rule("policy_diff", {"old": old, "new": new, "now": unix_seconds(now)}))


def try_action(
    policy: str, action: Action | Mapping[str, Any], *, spent: int = 0, uses: int = 0, now: Time | None = None
) -> Trial:
    """What a grant of this policy would decide, if its budgets had counted `spent` minor units and `uses` uses."""
    asked = {"policy": policy, "action": action, "spent": spent, "uses": uses, "now": unix_seconds(now)}
    return Trial(**rule("policy_try", asked))


def presets() -> dict[str, str]:
    """Each preset's TOML, by name."""
    return dict(rule("policy_presets", {}))
