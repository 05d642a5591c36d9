"""`Guard`, for a program that has its own actions."""

import asyncio
import json
import math
import ssl
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._action import Action, Proof
from ._blocking import RECORDING
from ._courier import Courier
from ._decision import Decision
from ._disk import local_disk, look_up
from ._errors import BadRequest
from ._home import Home
from ._job import News, failed, log, run_job
from ._json import Duration, seconds
from ._limits import CLOSING_SECONDS, RECORD_SECONDS
from ._loops import PerLoop
from ._plan import Plan, Refusal
from ._reply import ConsentRequired, Fault, Reply
from ._signing import Grant, SecretKey
from ._text import display_reply
from ._transports import Transports
from ._words import ErrorCode, Outcome
from .stores import StoreLike, open_store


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
    ) -> None:
        """`key` and `grants` are its own agent's; `trust` is for `run_for`. Like `store`, they default to the home's.

        `ledger` names counters apart from the agent's own. A block that outlasts `timeout` (an hour) is in doubt.
        `tls` replaces the system's trusted roots for an authority that a grant names.
        """
        home = home or Home()
        agent = key or home.agent_key()
        config = {
            "key": agent and agent.expose_seed(),
            "grants": grants,
            "trust": home.trust() if trust is None else trust,
            "ledger": ledger,
            "timeout": None if timeout is None else seconds(timeout),
        }
        self._machine = _native.Machine("guard", config)
        self._store = open_store(home.store if store is None else store)
        self._owns_store = self._store is not store
        self._courier = Courier(self._store)
        self._transports = Transports(tls)
        self._closes_at = math.inf
        self._jobs: PerLoop[set[asyncio.Task[Any]]] = PerLoop(set)

    def act(
        self, service: str, capability: str, plan: Plan, params: Mapping[str, Any] | None = None, *, wait: Duration = 0
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that does what `plan` declares. An approval covers these exact `params`.

        If it needs approval, `wait` that long for the person. The same call, made later, also finds their answer.
        """
        return self._around("run", _deed(service, capability, plan, params, wait), local_disk())

    def read(
        self,
        service: str,
        capability: str,
        params: Mapping[str, Any] | None = None,
        *,
        resources: Sequence[str] | None = None,
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that changes nothing."""
        deed = {"service": service, "capability": capability, "params": params, "resources": resources}
        return self._around("run", deed, local_disk())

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
        self, service: str, capability: str, plan: Plan, params: Mapping[str, Any] | None = None, *, wait: Duration = 0
    ) -> Reserved:
        """The first half of `act`, for an action that ends later or in another process.

        Unless its ticket is settled within the guard's timeout, it is in doubt.
        """
        reserved = await self._reserve("reserve", _deed(service, capability, plan, params, wait), local_disk())
        return Reserved(reserved["ticket"], reserved["hash"], _decision(reserved))

    async def settle(self, ticket: str, outcome: Outcome | str) -> None:
        """Records how the action of `ticket` ended, on any guard of the same store. It waits for one that is down."""
        _require_none(await asyncio.shield(self._record("settle", {"ticket": ticket, "outcome": outcome})))

    async def release(self, service: str, hash: str) -> None:
        """Gives back the charges of an action that turned out not to have happened."""
        _require_none(await self._start("release", {"service": service, "hash": hash}))

    @asynccontextmanager
    async def _around(
        self, op: str, subject: dict[str, Any], disk: dict[str, Any] | None = None
    ) -> AsyncIterator[Guarded]:
        reserved = await self._reserve(op, subject, disk)
        ended: asyncio.Future[str] = asyncio.Future()
        attending = self._record("attend", reserved["ticket"], ended)
        grant, answer = reserved["report"]["grant"], '{"failed": "its refusal could not be read"}'
        try:
            yield Guarded(grant["principal"], grant["holder"], reserved["hash"], _decision(reserved))
            answer = '{"returned": null}'
            attending.add_done_callback(_warn_if_unrecorded)
        except BaseException as error:
            answer = _native.dumps({"refused": error}) if isinstance(error, Refusal) else failed(error)
            raise
        finally:
            ended.set_result(answer)
            if reserved["hash"]:
                await asyncio.wait([attending], timeout=RECORD_SECONDS)

    async def _reserve(self, op: str, subject: dict[str, Any], disk: dict[str, Any] | None = None) -> dict[str, Any]:
        """Runs a job that judges, after whatever look-ups its paths need, and raises its fault."""
        # A copy, so that what is judged cannot change between two tries.
        subject = json.loads(_native.dumps(subject))
        is_wanted = True
        while True:
            job = self._start(op, subject | {"disk": disk} if disk else subject, may_sleep=lambda: is_wanted)  # noqa: B023
            try:
                outcome: dict[str, Any] = await asyncio.shield(job)
            except asyncio.CancelledError:
                # It holds nothing while it waits for the person, so that is where it stops.
                is_wanted = False
                job.add_done_callback(self._give_back)
                raise
            if outcome.get("fault"):
                raise _fault(outcome)
            if not (disk and outcome["look_up"]):
                return outcome
            disk = disk | {"found": await asyncio.to_thread(look_up, outcome["look_up"])}

    def _give_back(self, job: "asyncio.Task[Any]") -> None:
        if not job.cancelled() and not job.exception() and (ticket := job.result().get("ticket")):
            self._record("settle", {"ticket": ticket, "outcome": Outcome.DID_NOT_HAPPEN})

    def _record(self, op: str, subject: object, ended: "asyncio.Future[str] | None" = None) -> "asyncio.Task[Any]":
        """A job that records an outcome. Once it is cancelled, as when its loop ends, it has a while to finish."""
        deadline = math.inf

        def outlasts_cancel() -> bool:
            nonlocal deadline
            deadline = min(deadline, time.monotonic() + CLOSING_SECONDS)
            return True

        job = self._start(
            op, subject, ended, lambda: time.monotonic() < min(deadline, self._closes_at), outlasts_cancel
        )
        job.set_name(RECORDING)
        return job

    def _start(
        self,
        op: str,
        subject: object,
        ended: "asyncio.Future[str] | None" = None,
        may_sleep: Callable[[], bool] = lambda: True,
        outlasts_cancel: Callable[[], bool] = lambda: False,
    ) -> "asyncio.Task[Any]":
        """A task of its own, which goes on whatever else is cancelled."""

        async def activity(asked: dict[str, Any], news: News) -> str:
            return await (self._transports.send(asked, news) if ended is None else asyncio.shield(ended))

        input = _native.dumps(subject).encode()
        job = asyncio.create_task(
            run_job(
                self._machine,
                op,
                input,
                self._store,
                activity,
                lambda _: None,
                may_sleep,
                outlasts_cancel,
                self._courier,
            )
        )
        self._jobs.get().add(job)
        job.add_done_callback(self._jobs.get().discard)
        return job

    async def aclose(self) -> None:
        """Waits for its actions to be recorded, and closes its store unless that was given as a `Store`."""
        self._closes_at = time.monotonic() + CLOSING_SECONDS
        await self._jobs.each(_finish)
        self._closes_at = math.inf
        await self._courier.aclose()
        await self._transports.aclose()
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Guard on {self._store!r}>"


def _deed(
    service: str, capability: str, plan: Plan, params: Mapping[str, Any] | None, wait: Duration
) -> dict[str, Any]:
    if plan is None:  # which the machine would take for a read
        raise BadRequest("plan: is required", "plan")
    return {"service": service, "capability": capability, "plan": plan, "params": params, "wait": seconds(wait)}


def _require_none(fault: Mapping[str, Any] | None) -> None:
    if fault:
        raise _fault({"fault": fault})


def _warn_if_unrecorded(attending: "asyncio.Task[Any]") -> None:
    """It has happened, so an exception would invite the caller to do it again."""
    if attending.cancelled():
        log.warning("an action ran, but that was not recorded: the store did not come back")
    elif fault := attending.result():
        log.warning("an action ran, but that was not recorded: %s", _fault({"fault": fault}))


async def _finish(jobs: set[asyncio.Task[Any]]) -> None:
    while jobs:
        await asyncio.wait(jobs)


def _decision(outcome: Mapping[str, Any]) -> Decision | None:
    return Decision._from_report(outcome["report"]) if outcome.get("report") else None


def _fault(outcome: Mapping[str, Any]) -> Fault:
    frame = {"kind": "ERROR", **outcome["fault"]}
    reply = Reply._of(frame, display_reply(frame), outcome.get("approval"))
    fault = ConsentRequired(reply) if frame["code"] == ErrorCode.CONSENT_REQUIRED else Fault(reply)
    fault.decision = _decision(outcome)
    return fault
