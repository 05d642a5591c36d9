"""Runs the Rust machines' jobs on asyncio. A job says what it needs, and gets an answer in JSON."""

import asyncio
import json
import logging
import os
import re
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from . import _native
from ._json import Clock
from .stores import Store
from .stores._base import Misused

if TYPE_CHECKING:
    from ._courier import Courier

log = logging.getLogger("parley")

NOTHING = '"nothing"'
MAX_UNREAD_CHARACTERS = 16 << 20

_WRONG_LOOP = re.compile("to a different (event )?loop|Event loop is closed")
"""asyncio has no class for these errors."""


class News:
    """Texts that wait for one reader."""

    def __init__(self) -> None:
        self._texts: deque[str] = deque()
        self._unread = 0
        self._arrived = asyncio.Event()

    def put(self, text: str) -> None:
        self._texts.append(text)
        self._unread += len(text)
        self._arrived.set()

    def offer(self, text: str) -> None:
        """Drops `text`, which only reports progress, if the reader is far behind."""
        if self._unread < MAX_UNREAD_CHARACTERS:
            self.put(text)

    async def take(self) -> str:
        while not self._texts:
            self._arrived.clear()
            await self._arrived.wait()
        self._unread -= len(self._texts[0])
        return self._texts.popleft()


Activity: TypeAlias = Callable[[dict[str, Any], News], Coroutine[None, None, str]]
"""Calls a handler or sends a frame. It offers any early answers as news, and returns the last."""


def failed(error: BaseException) -> str:
    why = f"{type(error).__name__}: {error}".removesuffix(": ")
    return _native.dumps({"failed": why[:1000].encode(errors="replace").decode()})


async def run_job(
    machine: _native.Machine,
    op: str,
    input: bytes,
    store: Store,
    activity: Activity,
    emit: Callable[[dict[str, str]], Awaitable[None] | None],
    may_sleep: Callable[[], bool] = lambda: True,
    outlasts_cancel: Callable[[], bool] = lambda: False,
    courier: "Courier | None" = None,
    clock: Clock = time.time,
    *,
    must_answer: bool = False,
) -> Any:
    """A store that is misused raises, since it is not down, unless a peer waits and the job `must_answer`."""
    if courier:
        courier.attend()
    job, answer, news = machine.start(op, input, os.urandom(32)), NOTHING, News()
    running: asyncio.Task[str] | None = None

    async def serve(step: dict[str, Any]) -> str:
        nonlocal news, running
        match step["need"]:
            case "read" | "apply":
                used = await _use(store, step, must_answer)
                if courier and step.get("notifies"):
                    courier.wake()
                return used
            case "emit":
                if (pending := emit(step["event"])) is not None:
                    await pending
                return NOTHING
            case "call" | "send":
                if running:
                    running.cancel()
                news = News()
                running = asyncio.create_task(activity(step.get("call") or step["exchange"], news))
                running.add_done_callback(partial(_report, news))
        return await _next(news, step["wait_ms"])

    try:
        while "done" not in (step := json.loads(job.resume(int(clock()), answer))):
            try:
                answer = await serve(step)
            except asyncio.CancelledError:
                if not outlasts_cancel():
                    raise
                answer = NOTHING
            if step["need"] == "wait" and answer == NOTHING and (not running or running.done()) and not may_sleep():
                raise asyncio.CancelledError
        return step["done"]
    finally:
        job.close()
        if running:
            running.cancel()


async def _use(store: Store, step: dict[str, Any], must_answer: bool) -> str:
    try:
        if step["need"] == "read":
            return json.dumps({"rows": await store.read(step["read"])})
        return json.dumps({"applied": await store.apply(step["batch"])})
    except Exception as error:
        if not must_answer and isinstance(error, Misused):
            raise
        if not must_answer and isinstance(error, RuntimeError) and _WRONG_LOOP.search(str(error)):
            raise Misused(f"{store!r} belongs to another event loop; sync code runs on a loop of its own") from error
        log.error("the store failed: %s", error)
        return failed(error)


def _report(news: News, ended: "asyncio.Task[str]") -> None:
    try:
        news.put(ended.result())
    except (Exception, asyncio.CancelledError) as error:
        news.put(failed(error))


async def _next(news: News, wait_ms: int) -> str:
    try:
        async with asyncio.timeout(wait_ms / 1000):
            return await news.take()
    except TimeoutError:
        return NOTHING
