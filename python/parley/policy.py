"""Policies that people can write. Wherever one is taken, it is TOML, a preset's name, or the same as a mapping."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ._action import Action, Money
from ._engine import rule
from ._json import Time, unix_seconds
from ._signing import Grant
from .caveats import Caveat

__all__ = [
    "Compiled",
    "Diff",
    "Mistake",
    "Source",
    "Trial",
    "Values",
    "check",
    "compile",
    "diff",
    "presets",
    "try_action",
]

Source: TypeAlias = str | Mapping[str, Any]
"""TOML, a preset's name, or a mapping with the structure that the TOML would have."""

Values: TypeAlias = Mapping[str, str | int | Money | Sequence[str | int | Money]]
"""One for each `{"value": "NAME"}` in a policy, and no others. A value is never a pattern."""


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
    path: str | None = None
    """In a policy that is a mapping, the keys that lead to it. The line is then 0."""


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
    policy: Source,
    *,
    values: Values | None = None,
    expires: Time | None = None,
    parent: Grant | str | None = None,
    holder: str | None = None,
    now: Time | None = None,
) -> Compiled:
    """For a delegation, give its `parent` and its new `holder`, which then gets budgets of its own."""
    until = None if expires is None else unix_seconds(expires)
    asked = {"policy": policy, "now": unix_seconds(now), "expires": until, "parent": parent, "holder": holder}
    return Compiled(**rule("policy_compile", asked | {"values": values}))


def check(policy: Source, *, values: Values | None = None, now: Time | None = None) -> Mistake | None:
    """Its first mistake, if it has one."""
    found = rule("policy_check", {"policy": policy, "values": values, "now": unix_seconds(now)})
    return Mistake(**found) if found else None


def diff(
    old: Source,
    new: Source,
    *,
    old_values: Values | None = None,
    new_values: Values | None = None,
    now: Time | None = None,
) -> Diff:
    asked = {"old": old, "new": new, "old_values": old_values, "new_values": new_values, "now": unix_seconds(now)}
    return Diff(**rule("policy_diff", asked))


def try_action(
    policy: Source,
    action: Action | Mapping[str, Any],
    *,
    values: Values | None = None,
    spent: int = 0,
    uses: int = 0,
    now: Time | None = None,
) -> Trial:
    """What a grant of this policy would decide, if its budgets had counted `spent` minor units and `uses` uses."""
    asked = {"policy": policy, "action": action, "spent": spent, "uses": uses, "now": unix_seconds(now)}
    return Trial(**rule("policy_try", asked | {"values": values}))


def presets() -> dict[str, str]:
    """Each preset's TOML, by name."""
    return dict(rule("policy_presets", {}))
