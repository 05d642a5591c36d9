"""The conditions of a grant. A caveat is a dict with one key, so those without a function here can be written out.

The core checks each caveat when a grant is issued or delegated.
"""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from ._action import Money
from ._engine import rule
from ._json import Duration, Time, seconds, unix_seconds
from ._words import Risk, Verb

__all__ = [
    "Caveat",
    "always_ask",
    "capabilities",
    "checked",
    "cleared",
    "depth",
    "expires",
    "expires_in",
    "from_policy",
    "meter",
    "not_before",
    "only",
    "or_ask",
    "or_deny",
    "per",
    "risk",
    "services",
    "spend",
    "verbs",
]

Caveat: TypeAlias = Mapping[str, Any]


def from_policy(policy: str, *, expires: Time | None = None, now: Time | None = None) -> list[Caveat]:
    """The caveats of a policy in TOML, or of the preset with this name."""
    until = None if expires is None else unix_seconds(expires)
    return list(rule("policy_compile", {"policy": policy, "now": unix_seconds(now), "expires": until})["caveats"])


def services(*ids: str) -> Caveat:
    """Only at these services."""
    return {"svc": list(ids)}


def verbs(*verbs: Verb) -> Caveat:
    """Only these verbs."""
    return {"verbs": list(verbs)}


def capabilities(*patterns: str) -> Caveat:
    """Only these capabilities. A pattern that ends in `*` is a prefix."""
    return {"can": list(patterns)}


def expires(at: Time) -> Caveat:
    """Only before this time."""
    return {"exp": unix_seconds(at)}


def expires_in(duration: Duration) -> Caveat:
    """Only for this long from now."""
    return {"exp": unix_seconds(None) + seconds(duration)}


def not_before(at: Time) -> Caveat:
    """Only from this time on."""
    return {"nbf": unix_seconds(at)}


def only(hash: str) -> Caveat:
    """Commit only the proposal with this hash."""
    return {"only": hash}


def per(max: Money) -> Caveat:
    """Ask before an action that costs more than `max`."""
    return {"per": {"max": max.amount, "currency": max.currency}}


def spend(max: Money) -> Caveat:
    """Ask before the total under this block passes `max`."""
    return {"spend": {"max": max.amount, "currency": max.currency}}


def meter(
    name: str,
    max: Money | int,
    *,
    every: Literal["day", "week", "month", "ever"],
    offset: int = 0,
    of: str | None = None,
    each: str | None = None,
) -> Caveat:
    """Ask before a total of money or of uses passes `max`. Its windows start `offset` seconds east of UTC.

    All the signer's grants that name the meter share it, unless `of="holder"` makes it the agent's own.
    With `each`, every value of that argument has a total of its own.
    """
    unit, amount = (max.currency, max.amount) if isinstance(max, Money) else ("uses", max)
    more = {key: value for key, value in [("of", of), ("each", each)] if value is not None}
    return {"meter": {"name": name, "unit": unit, "max": amount, "every": every, "offset": offset, **more}}


def risk(highest: Risk) -> Caveat:
    """Ask before an action of higher risk."""
    return {"risk": highest}


def always_ask() -> Caveat:
    """Ask before every commit."""
    return {"approval": "always"}


def depth(delegations: int) -> Caveat:
    """Allow at most this many further delegations."""
    return {"depth": delegations}


def checked(authority: str, *, max_age: Duration) -> Caveat:
    """Need standing from `authority` that is no older than `max_age`."""
    return {"checked": {"by": authority, "max_age": seconds(max_age)}}


def cleared(authority: str) -> Caveat:
    """Need `authority` to clear each purchase."""
    return {"cleared": {"by": authority}}


def or_ask(limit: Caveat) -> Caveat:
    """When `limit` fails, ask the person."""
    return {"or_ask": limit}


def or_deny(limit: Caveat) -> Caveat:
    """When `limit` fails, deny."""
    return {"or_deny": limit}
