"""Guards and admins for code that has no event loop of its own."""

import asyncio
import atexit
import os
import threading
from collections.abc import Awaitable
from typing import TypeVar

from ._limits import CLOSING_SECONDS

T = TypeVar("T")

RECORDING = "parley-recording"
"""The name of each task that records an outcome."""

_loops: dict[int, asyncio.AbstractEventLoop] = {}
"""By process: a thread does not survive a fork."""


def sync(work: Awaitable[T]) -> T:
    """Waits for one of this package's calls in code that is not async, as in `sync(user.requests())`.

    It runs on one loop in the background, which keeps its connections and renews leases while the caller is busy.
    """

    async def wait() -> T:
        return await work

    loop = _loops.get(os.getpid()) or _start_loop()
    if running_loop() is loop:
        raise RuntimeError("this would wait for ever: code that `sync` runs must await, and not call it again")
    future = asyncio.run_coroutine_threadsafe(wait(), loop)
    try:
        return future.result()
    finally:
        future.cancel()


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


def _start_loop() -> asyncio.AbstractEventLoop:
    """It takes no lock, which a fork could copy while another thread held it."""
    new = asyncio.new_event_loop()
    if (loop := _loops.setdefault(os.getpid(), new)) is new:
        threading.Thread(target=loop.run_forever, name="parley-guard", daemon=True).start()
    else:
        new.close()
    return loop


@atexit.register
def _finish_recording() -> None:
    async def finish() -> None:
        if recording := [task for task in asyncio.all_tasks() if task.get_name() == RECORDING]:
            await asyncio.wait(recording, timeout=CLOSING_SECONDS)

    if os.getpid() in _loops:
        sync(finish())
