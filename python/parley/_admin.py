"""An application that does for its users what a person does with the program."""

import asyncio
import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, Self

from . import _native, policy
from ._action import Money
from ._errors import BadRequest
from ._guard import Guard
from ._job import NOTHING
from ._json import Clock, Duration, Time, seconds, unix_seconds
from ._records import Doubt, Lasting, Log, Request, Status
from ._reply import Fault
from ._runtime import Runtime
from ._signing import Grant, SecretKey
from ._words import Class, Risk
from .stores import StoreLike


class Admin:
    """Grants, approves and stops for each user of an application, on a store. It uses no home.

    Threads, event loops and forked processes may share one. Code that is not async calls it through `parley.sync`.
    """

    def __init__(
        self, key: SecretKey, store: StoreLike, *, timeout: Duration | None = None, clock: Clock = time.time
    ) -> None:
        """Every user's keys are derived from `key`, so it must never change. The options are those of a `Guard`."""
        if not isinstance(key, SecretKey):
            raise BadRequest("key: must be a SecretKey", "key")
        if store is None:
            raise BadRequest("store: is required", "store")
        self._key, self._timeout = key, _seconds(timeout)
        self._runtime = Runtime(store, None, clock)

    def user(self, id: str, *, agent: str | None = None) -> "User":
        """The user whom your login calls `id`. It reads nothing. `agent` names another agent of theirs."""
        config = {"key": self._key.expose_seed(), "user": id, "agent": agent, "timeout": self._timeout}
        return User(id, _native.Machine("user", config), self._runtime)

    async def aclose(self) -> None:
        """Waits for its guards' actions to be recorded, and closes its store unless that was given as a `Store`."""
        await self._runtime.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Admin on {self._runtime.store!r}>"


class User:
    """One person, and one agent of theirs. `Admin.user` gives one. What cannot be done raises `Fault`."""

    id: str
    guard: Guard
    """Their agent's guard."""

    def __init__(self, id: str, machine: _native.Machine, runtime: Runtime) -> None:
        self.id, self.guard = id, Guard._sharing(machine, runtime)
        self._machine, self._runtime = machine, runtime

    @property
    def agent_key(self) -> SecretKey:
        """For a worker that should not hold the application's key: `Guard(key=user.agent_key, store=…)`."""
        with closing(self._machine.start("agent_key", b"null", os.urandom(32))) as job:
            return SecretKey(json.loads(job.resume(0, NOTHING))["done"]["ok"])

    async def grant(self, policy: policy.Source, values: policy.Values | None = None, *, fresh: bool = False) -> Grant:
        """Grants `policy` in place of the present grant. What was spent stays spent, unless `fresh`."""
        return Grant(await self._do("grant", policy=policy, values=values, fresh=fresh))

    async def amend(
        self,
        *,
        per: Money | str | None = None,
        spend: Money | str | None = None,
        risk: Risk | str | None = None,
        services: Sequence[str] | None = None,
        capabilities: Sequence[str] | None = None,
    ) -> Grant:
        """Changes these limits of the present grant. An amount may be text, such as `50 USD`."""
        return Grant(
            await self._do("amend", per=per, spend=spend, risk=risk, services=services, capabilities=capabilities)
        )

    async def renew(self, duration: Duration | None = None) -> Grant:
        """Makes the present grant last that long from now, or 30 days."""
        return Grant(await self._do("renew", seconds=_seconds(duration)))

    async def requests(self) -> list[Request]:
        """What all their agents are waiting for, the oldest first, to the second."""
        return list(map(Request._of, await self._do("requests")))

    async def approve(self, id: str, cost: Money | str | None = None) -> None:
        """Lets that call run once. `cost` is what they say that an undescribed action costs."""
        await self._do("approve", id=id, cost=cost)

    async def refuse(self, id: str, reason: str | None = None) -> None:
        """The model is told the `reason`."""
        await self._do("refuse", id=id, reason=reason)

    async def always(
        self, id: str, duration: Duration | None = None, *, kind: Class | str | None = None, folder: str | None = None
    ) -> Lasting:
        """Approves it, and its like for that long, or 30 days. `kind` chooses among the request's offers."""
        return Lasting._of(await self._do("always", id=id, seconds=_seconds(duration), kind=kind, folder=folder))

    async def lasting(self) -> list[Lasting]:
        """Their lasting approvals."""
        return list(map(Lasting._of, await self._do("lasting")))

    async def forget(self, id: str) -> None:
        """Ends a lasting approval."""
        await self._do("forget", id=id)

    async def pause(self) -> None:
        """Stops the agent until it is resumed, whatever it is granted meanwhile."""
        await self._do("pause")

    async def resume(self) -> None:
        await self._do("resume")

    async def revoke(self) -> None:
        """Ends the agent's grant. Only `grant` brings it back."""
        await self._do("revoke")

    async def status(self) -> Status:
        return Status._of(await self._do("status"))

    async def log(
        self,
        *,
        limit: int | None = None,
        before: int | None = None,
        since: Time | None = None,
        until: Time | None = None,
        events: Sequence[str] | None = None,
    ) -> Log:
        """A page of what they and all their agents have done: 50 entries unless said, and at most 200."""
        since, until = (None if moment is None else unix_seconds(moment) for moment in (since, until))
        return Log._of(await self._do("log", limit=limit, before=before, since=since, until=until, events=events))

    async def doubts(self) -> list[Doubt]:
        """The oldest first."""
        return list(map(Doubt._of, await self._do("doubts")))

    async def settle(self, id: str, happened: bool) -> None:
        """Ends a doubt. If the action did not happen, its charges are given back."""
        await self._do("settle_doubt", id=id, happened=happened)

    async def _do(self, op: str, /, **input: object) -> Any:
        # A stop goes through even if whoever asked for it has hung up.
        outcome: Mapping[str, Any] = await asyncio.shield(self._runtime.start(self._machine, op, input))
        if "error" in outcome:
            raise Fault._of(outcome["error"])
        return outcome["ok"]

    def __repr__(self) -> str:
        return f"<User {self.id!r}>"


def _seconds(duration: Duration | None) -> int | None:
    return None if duration is None else seconds(duration)
