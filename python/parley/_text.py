"""Lens, canonical JSON and hashes."""

from collections.abc import Mapping
from typing import Any

from ._engine import run


def lens(value: object) -> str:
    """Any value as Lens, the compact text that models read."""
    return str(run("lens", value))


def lens_reply(reply: Mapping[str, Any]) -> str:
    """A reply frame as Lens, with its free text as it is. To show one, use `display_reply`."""
    return str(run("lens_reply", reply))


def display_reply(reply: Mapping[str, Any]) -> str:
    """A reply frame as Lens, in which the service's text cannot forge a line."""
    return str(run("display_reply", reply))


def printable(text: str) -> str:
    """`text` with control and invisible characters written out."""
    return str(run("printable", text))


def estimate(text: str) -> int:
    """The token count by which budgets are judged."""
    return int(run("estimate", text))


def canonical(value: object) -> str:
    """The JSON that is hashed and signed."""
    return str(run("canonical", value))


def proposal_hash(proposal: Mapping[str, Any]) -> str:
    return str(run("hash", proposal))
