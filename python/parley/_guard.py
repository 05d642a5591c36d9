"""`Guard`, for a program that has its own actions."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Self

from . import _native
from ._action import Action, Proof
from ._decision import Decision
from ._errors import BadRequest
from ._home import Home
from ._job import News, failed, log, run_job
from ._json import Duration, seconds
from ._loops import PerLoop
from ._plan import Plan, Refusal
from ._reply import ConsentRequired, Fault, Reply
from ._signing import Grant, SecretKey
from ._text import display_reply
from ._transports import Transports
from ._words import ErrorCode
from .stores import StoreLike, open_store


@dataclass
class Guarded:
    """An action that a guard has let through."""

    principal: str
    agent: str
    hash: str | None = None
    """After the block: what `Guard.release` takes. A read has none."""
    decision: Decision | None = None
    """After the block: why it was allowed."""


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
        self._transports = Transports(tls)
        self._jobs: PerLoop[set[asyncio.Task[Any]]] = PerLoop(set)

    def act(
        self, service: str, capability: str, plan: Plan, params: Mapping[str, Any] | None = None, *, wait: Duration = 0
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that does what `plan` declares. An approval covers these exact `params`.

        If it needs approval, `wait` that long for the person. The same call, made later, also finds their answer.
        """
        if plan is None:  # which the machine would take for a read
            raise BadRequest("plan: is required", "plan")
        deed = {"service": service, "capability": capability, "plan": plan, "params": params, "wait": seconds(wait)}
        return self._around("run", deed)

    def read(
        self,
        service: str,
        capability: str,
        params: Mapping[str, Any] | None = None,
        *,
        resources: Sequence[str] | None = None,
    ) -> AbstractAsyncContextManager[Guarded]:
        """Guards a block that changes nothing."""
        return self._around(
            "run", {"service": service, "capability": capability, "params": params, "resources": resources}
        )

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

    async def release(self, service: str, hash: str) -> None:
        """Gives back the charges of an action that turned out not to have happened."""
        if problem := await self._start("release", {"service": service, "hash": hash}, _Block()):
            raise _fault({"fault": problem})

    @asynccontextmanager
    async def _around(self, op: str, subject: object) -> AsyncIterator[Guarded]:
        block = _Block()
        job = self._start(op, subject, block)
        try:
            await asyncio.wait([job, block.allowed], return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            block.end(_native.dumps({"refused": Refusal(ErrorCode.UNAVAILABLE, "it was cancelled before it began")}))
            block.is_abandoned = True
            raise
        if job.done():
            raise _fault(job.result())

        guarded = block.allowed.result()
        try:
            yield guarded
            block.end('{"returned": null}')
        except BaseException as error:
            block.end(_native.dumps({"refused": error}) if isinstance(error, Refusal) else failed(error))
            raise
        finally:
            block.end('{"failed": "its refusal could not be read"}')
            outcome = await asyncio.shield(job)
            guarded.hash, guarded.decision = outcome["hash"], _decision(outcome)
        if outcome["fault"]:
            # It has happened, so an exception would invite the caller to do it again.
            log.warning("an action ran, but that was not recorded, so it is in doubt: %s", _fault(outcome))

    async def _decide(self, op: str, subject: object) -> dict[str, Any]:
        """Runs a job that has no block to guard, and raises its fault."""
        block = _Block()
        block.end('{"returned": null}')
        try:
            outcome: dict[str, Any] = await asyncio.shield(self._start(op, subject, block))
        finally:
            block.is_abandoned = True
        if outcome.get("fault"):
            raise _fault(outcome)
        return outcome

    def _start(self, op: str, subject: object, block: "_Block") -> "asyncio.Task[Any]":
        """A task of its own, which renews its lease while the block runs, and records the end whatever is cancelled."""

        async def activity(asked: dict[str, Any], news: News) -> str:
            return await (self._transports.send if "address" in asked else block.run)(asked, news)

        input = _native.dumps(subject).encode()
        job = asyncio.create_task(
            run_job(self._machine, op, input, self._store, activity, lambda _: None, block.may_sleep)
        )
        self._jobs.get().add(job)
        job.add_done_callback(self._jobs.get().discard)
        return job

    async def aclose(self) -> None:
        """Waits for its actions to be recorded, and closes its store unless that was given as a `Store`."""
        await self._jobs.each(_finish)
        await self._transports.aclose()
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Guard on {self._store!r}>"


class _Block:
    """The user's block, seen from the job as a handler."""

    def __init__(self) -> None:
        self.allowed: asyncio.Future[Guarded] = asyncio.Future()
        self._ended: asyncio.Future[str] = asyncio.Future()
        self.is_abandoned = False

    def may_sleep(self) -> bool:
        """An abandoned job holds nothing while it waits for the person, so that is where it stops."""
        return not self.is_abandoned

    async def run(self, call: dict[str, Any], _: News) -> str:
        self.allowed.set_result(Guarded(call["principal"], call["agent"]))
        return await self._ended

    def end(self, answer: str) -> None:
        if not self._ended.done():
            self._ended.set_result(answer)


async def _finish(jobs: set[asyncio.Task[Any]]) -> None:
    if jobs:
        await asyncio.wait(jobs)


def _decision(outcome: Mapping[str, Any]) -> Decision | None:
    return Decision._from_report(outcome["report"]) if outcome.get("report") else None


def _fault(outcome: Mapping[str, Any]) -> Fault:
    frame = {"kind": "ERROR", **outcome["fault"]}
    reply = Reply._of(frame, display_reply(frame), outcome.get("approval"))
    fault = ConsentRequired(reply) if frame["code"] == ErrorCode.CONSENT_REQUIRED else Fault(reply)
    fault.decision = _decision(outcome)
    return fault
