"""Posts the messages that a store has queued for its people, beside whatever else the process does."""

import asyncio
import json
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urlsplit

import httpcore

from . import _native
from ._job import log, run_job
from ._json import Clock
from ._limits import CLOSING_SECONDS, NOTICE_POLL_SECONDS, POST_SECONDS
from .stores import Store
from .stores._database import DatabaseStore


class Courier:
    """It works in threads that the interpreter waits for, so a script that ends at once still sends its message."""

    def __init__(self, store: Store, clock: Clock = time.time) -> None:
        self._store, self._clock = store, clock
        self._machine = _native.Machine("client", {})
        self._loop: asyncio.AbstractEventLoop | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._threads: set[threading.Thread] = set()

    def attend(self) -> None:
        """From now on, looks at the queue every so often while the running loop lasts."""
        if self._loop is not (loop := asyncio.get_running_loop()):
            self._loop = loop
            self._wake_in(NOTICE_POLL_SECONDS)

    def wake(self) -> None:
        """Sends what is due."""
        self._start(self._ask)

    async def aclose(self) -> None:
        """Waits for the posts that are under way, and stops."""
        while thread := next((thread for thread in self._threads.copy() if thread.is_alive()), None):
            await asyncio.to_thread(thread.join)
        self._loop = None

    def _ask(self) -> None:
        due = self._job("due", {"push": True})
        for post in due["posts"]:
            self._start(self._send, post)
        if loop := self._loop:
            with suppress(RuntimeError):  # the loop has closed
                seconds = min(due["again_in"] or NOTICE_POLL_SECONDS, NOTICE_POLL_SECONDS)
                loop.call_soon_threadsafe(self._wake_in, seconds)

    def _send(self, post: dict[str, Any]) -> None:
        self._job("sent", {"claim": post["claim"], "delivery": _deliver(post)})
        self._ask()

    def _job(self, op: str, input: object) -> Any:
        text = _native.dumps(input).encode()
        job = run_job(self._machine, op, text, self._store, _never, lambda _: None, clock=self._clock)
        if isinstance(self._store, DatabaseStore):
            return asyncio.run(job)
        # Any other store may belong to its loop.
        if self._loop is None or not self._loop.is_running():
            job.close()
            raise RuntimeError("the store's event loop has ended")
        return asyncio.run_coroutine_threadsafe(job, self._loop).result(CLOSING_SECONDS)

    def _start(self, work: Callable[..., None], *arguments: object) -> None:
        def run() -> None:
            try:
                work(*arguments)
            except Exception as error:
                log.debug("a message stays queued: %s", type(error).__name__)
            finally:
                self._threads.discard(thread)

        thread = threading.Thread(target=run, name="parley-courier", daemon=False)
        self._threads.add(thread)
        try:
            thread.start()
        except RuntimeError:  # the interpreter is ending, and starts no more
            run()

    def _wake_in(self, seconds: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, _wake, weakref.ref(self))


def _wake(weak: "weakref.ref[Courier]") -> None:
    if (courier := weak()) and courier._loop:
        courier._wake_in(NOTICE_POLL_SECONDS)
        courier.wake()


def _deliver(post: dict[str, Any]) -> object:
    """httpx would log the URL, and an error may repeat it."""
    try:
        headers, body = _native.seal(json.dumps(post))
        url = urlsplit(post["url"])
        target = url.path + (f"?{url.query}" if url.query else "")
        with httpcore.stream(
            "POST",
            httpcore.URL(scheme=url.scheme, host=url.hostname or "", port=url.port, target=target),
            headers=[("Host", url.netloc), *headers],
            content=body,
            extensions={"timeout": dict.fromkeys(("connect", "write", "read"), POST_SECONDS)},
        ) as response:
            return {"status": response.status}
    except Exception:
        return "unanswered"


async def _never(*_: object) -> NoReturn:
    raise AssertionError("these jobs need only a store")
