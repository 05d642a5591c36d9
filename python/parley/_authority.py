"""Linking to an authority, and asking it about an agent."""

import ssl
from contextlib import AsyncExitStack
from dataclasses import dataclass, fields
from typing import Any, Literal, NoReturn

from . import _native
from ._action import Action
from ._home import Home
from ._job import run_job
from ._reply import Fault
from ._signing import Grant
from ._transports import Transports
from .stores import StoreLike, open_store


@dataclass(frozen=True)
class Link:
    """Where an authority is, and the key that its statements must have."""

    url: str
    authority: str


@dataclass(frozen=True)
class Verified:
    """An authority's answer, whose signature, question and nonce have been checked. It has no truth value."""

    positive: bool
    """Whether it is the answer that a counterparty hopes for. `unknown` never is."""
    answer: str
    confidence: int
    """How sure the authority is of who the person is, from 0 to 100."""
    agent: str
    principal: str | None
    state: str | None
    reason: str | None
    path: list[str] | None
    """For a delegation, the agents down the chain."""
    authority: str
    expires: int
    statement: str

    def __bool__(self) -> NoReturn:
        raise TypeError("an answer is neither true nor false: use positive")


async def link(
    url: str, *, authority: str | None = None, store: StoreLike | None = None, tls: ssl.SSLContext | None = None
) -> Link:
    """Keeps the authority at `url` in `store`, the home's by default. Its key must be `authority`, if that is given."""
    return Link(
        **await _run("link", {"url": url, "authority": authority}, Home().store if store is None else store, tls)
    )


async def verify(
    about: Literal["identity", "primary", "delegation", "action", "revocation"],
    *,
    agent: str | None = None,
    principal: str | None = None,
    grant: Grant | str | None = None,
    action: Action | None = None,
    url: str | None = None,
    authority: str | None = None,
    store: StoreLike | None = None,
    tls: ssl.SSLContext | None = None,
) -> Verified:
    """Asks about an agent, named by its key or by a `grant` that it has shown. Raises `Fault` if no answer holds.

    It asks the authority at `url`, whose key should be given as `authority`, or else the one that `store` is linked to.
    """
    question = {"about": about, "agent": agent, "principal": principal, "grant": grant, "action": action}
    if store is None:
        store = Home().store if Home().store.exists() else ":memory:"
    found = await _run("verify", {"question": question, "url": url, "authority": authority}, store, tls)
    return Verified(**{field.name: found[field.name] for field in fields(Verified)})


async def _run(op: str, asked: object, place: StoreLike, tls: ssl.SSLContext | None) -> Any:
    machine, input = _native.Machine("client", {}), _native.dumps(asked).encode()
    store, transports = open_store(place), Transports(tls)
    async with AsyncExitStack() as closing:
        closing.push_async_callback(transports.aclose)
        if store is not place:
            closing.push_async_exit(store)
        outcome = await run_job(machine, op, input, store, transports.send, lambda _: None)
    if "error" in outcome:
        raise Fault._of(outcome["error"])
    return outcome["ok"]
