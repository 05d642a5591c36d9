"""`Guard`, for a program that has its own actions."""

import asyncio
import json
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self, TypedDict, TypeVar, Unpack, overload

from . import _native
from ._action import Action, Proof
from ._call import invoke
from ._decision import Decision
from ._disk import local_disk, look_up
from ._errors import BadRequest
from ._home import Home, trust_in_environment
from ._json import Clock, Duration, seconds
from ._plan import Plan
from ._reply import Fault
from ._results import Results
from ._running import Running
from ._runtime import Runtime
from ._signing import Grant, SecretKey
from ._words import Outcome
from .stores import StoreLike

T = TypeVar("T")


class RunOptions(TypedDict, total=False):
    idempotency_key: str | None
    wait: Duration
    labels: Mapping[str, str] | None


@dataclass
class Guarded:
    """An action that a guard has let through."""

    principal: str
    agent: str
    hash: str | None = None
    """What `Guard.release` takes. A read has none."""
    decision: Decision | None = None
    """Why it was allowed."""


@dataclass(frozen=True)
class Reserved:
    """An action that is allowed and counted, and has yet to run."""

    ticket: str
    """What `Guard.settle` takes. It is text, so that another process on the same store can settle it."""
    hash: str | None
    decision: Decision | None


class Guard:
    """Judges an action, reserves its charges, lets a block of code run, and records how that ended.

    A block that is not allowed never runs: `Fault` or `ConsentRequired` is raised. A block that raises `Refusal` gets
    its charges back. After any other exception, or a cancellation, they stay counted and the action is in doubt.
    """

    def __init__(
        self,
        *,
        key: SecretKey | None = None,
        grants: Sequence[Grant | str] = (),
        trust: Sequence[str] | None = None,
        home: Home | None = None,
        store: StoreLike | None = None,
        ledger: str | None = None,
        timeout: Duration | None = None,
        tls: ssl.SSLContext | None = None,
        clock: Clock = time.time,
    ) -> None:
        """`key` and `grants` are its own agent's; `trust` is for `run_for`. Like `store`, they default to the home's.

        Given a `key` with `grants` or a `store`, and no `home`, it uses nothing of the home.

        `ledger` names counters apart from the agent's own. A block that outlasts `timeout` (an hour) is in doubt.
        `tls` replaces the system's trusted roots for an authority that a grant names. `clock` is for tests.
        """
        if home is None and not (key and (grants or store is not None)):
            home = Home()
        if store is None:
            if home is None:
                raise BadRequest(
                    "store: is required, since a guard with its own key and grants uses no home; give a file's path, "
                    'a postgres:// URL, or ":memory:" for a test',
                    "store",
                )
            store = home.store
        agent = key or (home.agent_key() if home else None)
        config = {
            "key": agent and agent.expose_seed(),
            "grants": grants,
            "trust": trust if trust is not None else home.trust() if home else trust_in_environment(),
            "ledger": ledger,
            "timeout": None if timeout is None else seconds(timeout),
            "homeless": home is None,
        }
        self._machine = _native.Machine("guard", config)
        self._runtime, self._owns_runtime = Runtime(store, tls, clock), True

    @classmethod
    def _sharing(cls, machine: _native.Machine, runtime: Runtime) -> Self:
        guard = cls.__new__(cls)
        guard._machine, guard._runtime, guard._owns_runtime = machine, runtime, False
        return guard

    def act(
        self,
        service: str,
        capability: str,
        plan: Plan,
        params: Mapping[str, Any] | None = None,
        *,
        wait: Duration = 0,
        labels: Mapping[str, str] | None = None,
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that does what `plan` declares. An approval covers these exact `params`.

        If it needs approval, `wait` that long for the person. The same call, made later, also finds their answer.
        `labels` go in the log.
        """
        return self._around("run", _deed(service, capability, plan, params, wait, labels), local_disk())

    def read(
        self,
        service: str,
        capability: str,
        params: Mapping[str, Any] | None = None,
        *,
        resources: Sequence[str] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that changes nothing."""
        deed = {"service": service, "capability": capability, "params": params, "resources": resources}
        return self._around("run", deed | {"labels": labels}, local_disk())

    @overload
    async def run(
        self,
        service: str,
        capability: str,
        plan: Plan,
        params: Mapping[str, Any] | None,
        action: Callable[[], Awaitable[T]],
        **options: Unpack[RunOptions],
    ) -> T: ...
    @overload
    async def run(
        self,
        service: str,
        capability: str,
        plan: Plan,
        params: Mapping[str, Any] | None,
        action: Callable[[], T],
        **options: Unpack[RunOptions],
    ) -> T: ...
    async def run(
        self,
        service: str,
        capability: str,
        plan: Plan,
        params: Mapping[str, Any] | None,
        action: Callable[[], Any],
        *,
        idempotency_key: str | None = None,
        wait: Duration = 0,
        labels: Mapping[str, str] | None = None,
    ) -> Any:
        """`act` for a function, which runs in a thread unless it is async.

        An `idempotency_key` runs once. A repeat gives the first result if that could be kept, or else a `conflict`.
        """
        deed = _deed(service, capability, plan, params, wait, labels) | {"idempotency_key": idempotency_key}
        reserved = await self._reserve("run", deed, local_disk())
        if replayed := reserved.get("replayed"):
            return Results(action).restored(replayed["result"])
        async with self._attend(reserved, has_key=idempotency_key is not None) as running:
            return running.keep(await invoke(action), Results(action))

    async def check(
        self,
        service: str,
        capability: str,
        plan: Plan | None,
        params: Mapping[str, Any] | None = None,
        *,
        resources: Sequence[str] | None = None,
    ) -> Decision:
        """A dry run of `act`, or with no plan of `read`. It counts, files and logs nothing."""
        deed = {"service": service, "capability": capability, "plan": plan, "params": params, "resources": resources}
        return await self._check("check", deed, local_disk())

    def run_for(
        self,
        action: Action,
        *,
        grants: Sequence[Grant | str],
        proof: Proof | Mapping[str, Any] | None = None,
        holder: str | None = None,
        statements: Sequence[str] = (),
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that acts for another agent. Give its `proof`, or a `holder` that you have authenticated."""
        credentials = {"grants": grants, "statements": statements, "proof": proof}
        return self._around("run_for", {"credentials": credentials, "holder": holder, "action": action})

    async def reserve(
        self,
        service: str,
        capability: str,
        plan: Plan,
        params: Mapping[str, Any] | None = None,
        *,
        wait: Duration = 0,
        labels: Mapping[str, str] | None = None,
    ) -> Reserved:
        """The first half of `act`, for an action that ends later or in another process.

        Unless its ticket is settled within the guard's timeout, it is in doubt.
        """
        reserved = await self._reserve("reserve", _deed(service, capability, plan, params, wait, labels), local_disk())
        return Reserved(reserved["ticket"], reserved["hash"], _decision(reserved))

    async def settle(self, ticket: str, outcome: Outcome | str) -> None:
        """Records how the action of `ticket` ended, on any guard of the same store. It waits for one that is down."""
        _require_none(await asyncio.shield(self._settle(ticket, outcome)))

    async def release(self, service: str, hash: str) -> None:
        """Gives back the charges of an action that turned out not to have happened."""
        _require_none(await self._runtime.start(self._machine, "release", {"service": service, "hash": hash}))

    @asynccontextmanager
    async def _around(
        self, op: str, subject: dict[str, Any], disk: dict[str, Any] | None = None
    ) -> AsyncIterator[Guarded]:
        reserved = await self._reserve(op, subject, disk)
        async with self._attend(reserved):
            grant = reserved["report"]["grant"]
            yield Guarded(grant["principal"], grant["holder"], reserved["hash"], _decision(reserved))

    def _attend(self, reserved: Mapping[str, Any], *, has_key: bool = False) -> Running:
        return Running(self._runtime, self._machine, reserved, has_key)

    async def _check(self, op: str, subject: dict[str, Any], disk: dict[str, Any]) -> Decision:
        return Decision._from_report((await self._reserve(op, subject, disk))["report"])

    async def _reserve(self, op: str, subject: dict[str, Any], disk: dict[str, Any] | None = None) -> dict[str, Any]:
        """Runs a job that judges, after whatever look-ups its paths need, and raises its fault."""
        # A copy, so that what is judged cannot change between two tries.
        subject = json.loads(_native.dumps(subject))
        is_wanted = True
        while True:
            located = subject | {"disk": disk} if disk else subject
            job = self._runtime.start(self._machine, op, located, may_sleep=lambda: is_wanted)  # noqa: B023
            try:
                outcome: dict[str, Any] = await asyncio.shield(job)
            except asyncio.CancelledError:
                # It holds nothing while it waits for the person, so that is where it stops.
                is_wanted = False
                job.add_done_callback(self._give_back)
                raise
            if outcome.get("fault"):
                fault = Fault._of(outcome["fault"], outcome.get("approval"))
                fault.decision = _decision(outcome)
                raise fault
            if not (disk and outcome["look_up"]):
                return outcome
            disk = disk | {"found": await asyncio.to_thread(look_up, outcome["look_up"])}

    def _give_back(self, job: "asyncio.Task[Any]") -> None:
        if not job.cancelled() and not job.exception() and (ticket := job.result().get("ticket")):
            self._settle(ticket, Outcome.DID_NOT_HAPPEN)

    def _settle(self, ticket: str, outcome: Outcome | str) -> "asyncio.Task[Any]":
        return self._runtime.record(self._machine, "settle", {"ticket": ticket, "outcome": outcome})

    async def aclose(self) -> None:
        """Waits for its actions to be recorded, and closes its store unless that was given as a `Store`.

        A user's guard is closed with its `Admin`.
        """
        if self._owns_runtime:
            await self._runtime.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Guard on {self._runtime.store!r}>"


def _deed(
    service: str,
    capability: str,
    plan: Plan,
    params: Mapping[str, Any] | None,
    wait: Duration,
    labels: Mapping[str, str] | None,
) -> dict[str, Any]:
    if plan is None:  # which the machine would take for a read
        raise BadRequest("plan: is required", "plan")
    deed = {"service": service, "capability": capability, "plan": plan, "params": params}
    return deed | {"wait": seconds(wait), "labels": labels}


def _require_none(fault: Mapping[str, Any] | None) -> None:
    if fault:
        raise Fault._of(fault)


def _decision(outcome: Mapping[str, Any]) -> Decision | None:
    return Decision._from_report(outcome["report"]) if outcome.get("report") else None
