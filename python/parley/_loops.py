"""Tasks and sockets belong to one event loop in one process, and the object that keeps them may serve several."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from typing import Generic, TypeVar

T = TypeVar("T")


class PerLoop(Generic[T]):
    """One value for each loop. After a fork the parent's are kept untouched: to free them would disturb its sockets."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[tuple[int, asyncio.AbstractEventLoop], T] = {}

    def get(self) -> T:
        key = (os.getpid(), asyncio.get_running_loop())
        if key not in self._values:
            for process, loop in list(self._values):
                if loop.is_closed():
                    self._values.pop((process, loop), None)
            self._values[key] = self._make()
        return self._values[key]

    async def each(self, job: Callable[[T], Coroutine[None, None, None]]) -> None:
        """Runs `job` on each value whose loop is running, in that loop."""
        for (process, loop), value in self._values.copy().items():
            if loop is asyncio.get_running_loop():
                await job(value)
            elif process == os.getpid() and loop.is_running():
                await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(job(value), loop))
