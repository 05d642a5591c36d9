"""An agent's client of one service."""

import inspect
import json
import math
import ssl
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any, Self, TypeAlias

from . import _native
from ._courier import Courier
from ._home import Home
from ._job import log, run_job
from ._json import Duration, seconds
from ._reply import Proposal, Reply
from ._signing import Grant, SecretKey
from ._transports import Transports
from .stores import StoreLike, open_store

OnEvent: TypeAlias = Callable[[Reply], object]
"""Is told of each event. It may be an `async def`."""


class Client:
    """Signs proofs, attaches grants and approvals, and remembers what it was offered. `connect` makes one.

    Requests can run at the same time. Each ends in a `Reply`, even if the service is down. A `budget` is the most
    tokens that a reply's Lens should take.
    """

    brief: Reply
    """What the service said that it can do, when it was first greeted."""

    def __init__(
        self,
        service: str,
        machine: _native.Machine,
        store: StoreLike,
        tls: ssl.SSLContext | None,
        on_event: OnEvent | None,
    ) -> None:
        self._service, self._machine, self._on_event = service, machine, on_event
        self._store, self._transports = open_store(store), Transports(tls)
        self._courier = Courier(self._store)
        self._owns_store = self._store is not store

    async def hello(self, *, budget: int | None = None) -> Reply:
        return await self._request(budget, verb="HELLO")

    async def ask(
        self, capability: str, params: Mapping[str, Any] | None = None, *, budget: int | None = None
    ) -> Reply:
        """Reads."""
        return await self._request(budget, verb="ASK", capability=capability, params={} if params is None else params)

    async def intent(
        self,
        capability: str,
        params: Mapping[str, Any] | None = None,
        *,
        goal: str | None = None,
        auto: bool = False,
        budget: int | None = None,
    ) -> Reply:
        """Gets proposals. With `auto`, commits the first if a grant allows that outright and it can be undone."""
        params = {} if params is None else params
        return await self._request(budget, verb="INTENT", capability=capability, params=params, goal=goal, auto=auto)

    async def commit(
        self, proposal: Proposal | str, *, hash: str | None = None, wait: Duration = 0, budget: int | None = None
    ) -> Reply:
        """Carries out a proposal, once however often it is sent. If it needs approval, `wait` that long for the person.

        `hash` is only needed for a proposal that this client's store has not seen.
        """
        if isinstance(proposal, Proposal):
            hash = hash or proposal.fields.get("hash")
            proposal = proposal.id
        if not isinstance(proposal, str):
            raise TypeError(f"commit takes one of a reply's proposals, or its id, not {type(proposal).__name__}")
        return await self._request(budget, verb="COMMIT", proposal=proposal, hash=hash, wait=math.ceil(seconds(wait)))

    async def undo(self, receipt: Reply | str, *, budget: int | None = None) -> Reply:
        """Reverses the commit with this receipt."""
        id = receipt.receipt if isinstance(receipt, Reply) else receipt
        if not isinstance(id, str):
            raise TypeError(f"undo takes a commit's reply, or its receipt's id, not {type(receipt).__name__}")
        return await self._request(budget, verb="UNDO", receipt=id)

    async def expand(self, handle: str, *, budget: int | None = None) -> Reply:
        """Reads more of a reply that was cut."""
        return await self._request(budget, verb="EXPAND", handle=handle)

    async def _request(self, budget: int | None, **asked: object) -> Reply:
        request = _native.dumps({"service": self._service, "asked": asked, "budget": budget}).encode()
        reply = await run_job(
            self._machine, "request", request, self._store, self._transports.send, self._emit, courier=self._courier
        )
        return Reply._of(reply["frame"], reply["lens"], reply["approval"])

    async def _emit(self, event: dict[str, str]) -> None:
        try:
            if self._on_event and inspect.isawaitable(
                told := self._on_event(Reply(json.loads(event["frame"]), event["lens"]))
            ):
                await told
        except Exception:
            # A commit may be under way, and its receipt matters more.
            log.exception("on_event failed")

    async def aclose(self) -> None:
        """Closes its connections, and its store unless that was given as a `Store`."""
        await self._courier.aclose()
        await self._transports.aclose()
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        try:
            if not hasattr(self, "brief"):
                self.brief = (await self.hello()).require_ok()
        except BaseException:
            await self.aclose()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __await__(self) -> Generator[Any, None, Self]:
        return self.__aenter__().__await__()

    def __repr__(self) -> str:
        return f"<Client of {self._service}>"


def connect(
    service: str,
    *,
    key: SecretKey | None = None,
    grants: Sequence[Grant | str] = (),
    home: Home | None = None,
    store: StoreLike | None = None,
    guarded: bool | None = None,
    name: str | None = None,
    timeout: Duration | None = None,
    tls: ssl.SSLContext | None = None,
    on_event: OnEvent | None = None,
) -> Client:
    """A client of the service at a URL, or with an id that has been met. Use it with `async with`, or `await` it.

    That greets the service, and raises `Fault` if it does not answer. A `stdio:` URL names a program to run, so never
    pass on a URL that a model chose.

    Without a `key`, it is the agent of the user's home, with that agent's grants, or if there is none it is anonymous.
    `grants` may hold statements too. A `guarded` client also judges and counts in its own store, so that a total holds
    across services; the home's agent does unless it is `False`. `timeout` is for each reply, two minutes by default.
    `tls` replaces the system's trusted roots.
    """
    home = home or Home()
    agent = key or home.agent_key()
    config = {
        "key": agent and agent.expose_seed(),
        "grants": grants,
        "name": name,
        "guarded": guarded,
        "at_home": key is None and agent is not None,
        "timeout": None if timeout is None else seconds(timeout),
    }
    if store is None:
        store = home.store if agent and (guarded or not key) else ":memory:"
    return Client(service, _native.Machine("client", config), store, tls, on_event)
