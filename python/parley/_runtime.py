"""What a guard's jobs run on. All the guards of an `Admin` share one."""

import asyncio
import math
import ssl
import time
from collections.abc import Callable
from typing import Any

from . import _native
from ._blocking import RECORDING
from ._courier import Courier
from ._job import News, run_job
from ._json import Clock
from ._limits import CLOSING_SECONDS
from ._loops import PerLoop
from ._transports import Transports
from .stores import StoreLike, open_store


class Runtime:
    def __init__(self, store: StoreLike, tls: ssl.SSLContext | None, clock: Clock) -> None:
        self.store = open_store(store)
        self._owns_store = self.store is not store
        self._clock = clock
        self._courier = Courier(self.store, clock)
        self._transports = Transports(tls)
        self._closes_at = math.inf
        self._jobs: PerLoop[set[asyncio.Task[Any]]] = PerLoop(set)

    def start(
        self,
        machine: _native.Machine,
        op: str,
        subject: object,
        ended: "asyncio.Future[str] | None" = None,
        may_sleep: Callable[[], bool] = lambda: True,
        outlasts_cancel: Callable[[], bool] = lambda: False,
    ) -> "asyncio.Task[Any]":
        """A task of its own, which goes on whatever else is cancelled. `ended` stands for its handler."""

        async def activity(asked: dict[str, Any], news: News) -> str:
            return await (self._transports.send(asked, news) if ended is None else asyncio.shield(ended))

        input = _native.dumps(subject).encode()
        job = asyncio.create_task(
            run_job(
                machine,
                op,
                input,
                self.store,
                activity,
                lambda _: None,
                may_sleep,
                outlasts_cancel,
                self._courier,
                self._clock,
            )
        )
        self._jobs.get().add(job)
        job.add_done_callback(self._jobs.get().discard)
        return job

    def record(
        self, machine: _native.Machine, op: str, subject: object, ended: "asyncio.Future[str] | None" = None
    ) -> "asyncio.Task[Any]":
        """A job that records an outcome. Once it is cancelled, as when its loop ends, it has a while to finish."""
        deadline = math.inf

        def outlasts_cancel() -> bool:
            nonlocal deadline
            deadline = min(deadline, time.monotonic() + CLOSING_SECONDS)
            return True

        job = self.start(
            machine, op, subject, ended, lambda: time.monotonic() < min(deadline, self._closes_at), outlasts_cancel
        )
        job.set_name(RECORDING)
        return job

    async def aclose(self) -> None:
        self._closes_at = time.monotonic() + CLOSING_SECONDS
        await self._jobs.each(_finish)
        self._closes_at = math.inf
        await self._courier.aclose()
        await self._transports.aclose()
        if self._owns_store:
            await self.store.aclose()


async def _finish(jobs: set[asyncio.Task[Any]]) -> None:
    while jobs:
        await asyncio.wait(jobs)
