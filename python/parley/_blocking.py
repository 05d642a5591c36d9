"""Guards for code that has no event loop of its own."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import Any, TypeVar

from ._limits import CLOSING_SECONDS

T = TypeVar("T")

RECORDING = "parley-recording"
"""The name of each task that records an outcome."""

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process: a thread does not survive a fork."""


def block_on(work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` on a loop in the background, which goes on renewing leases while the caller's thread is busy."""
    future = asyncio.run_coroutine_threadsafe(work, _loops.get(os.getpid()) or _start_loop())
    try:
        return future.result()
    finally:
        future.cancel()


def _start_loop() -> asyncio.AbstractEventLoop:
    """It takes no lock, which a fork could copy while another thread held it."""
    new = asyncio.new_event_loop()
    if (loop := _loops.setdefault(os.getpid(), new)) is new:
        threading.Thread(target=loop.run_forever, name="parley-guard", daemon=True).start()
    else:
        new.close()
    return loop


@contextmanager
def blocking(manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    entered = block_on(manager.__aenter__())
    try:
        yield entered
    except BaseException as error:
        block_on(manager.__aexit__(type(error), error, error.__traceback__))
        raise
    block_on(manager.__aexit__(None, None, None))


@atexit.register
def _finish_recording() -> None:
    async def finish() -> None:
        if recording := [task for task in asyncio.all_tasks() if task.get_name() == RECORDING]:
            await asyncio.wait(recording, timeout=CLOSING_SECONDS)

    if os.getpid() in _loops:
        block_on(finish())
