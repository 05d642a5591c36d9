"""Running the user's handlers."""

import asyncio
import contextvars
import inspect
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from . import _native
from ._job import News


@cache
def _threads(process: int) -> ThreadPoolExecutor:
    """Not the loop's own pool, which is small, and which slow handlers would share with name lookups.

    Each process has its own: a forked child would hand its work to threads that only its parent has.
    """
    return ThreadPoolExecutor(64, "parley-handler")


@dataclass(frozen=True, kw_only=True)
class Call:
    """All that a handler is told about a request."""

    capability: str
    params: dict[str, Any]
    """The parameters of the ASK or INTENT, as JSON, checked against their declaration."""
    goal: str | None
    """What the agent says that it is after, when planning."""
    payload: Any
    """The plan's payload, when committing and undoing."""
    result: Any
    """What the commit returned, when undoing."""
    proposal: str | None
    """The proposal's id, when committing and undoing. It makes a good idempotency key."""
    principal: str | None
    """The person for whom the agent acts, if it showed a grant."""
    agent: str | None
    """The agent, if it proved its key."""
    _news: News = field(repr=False)
    _loop: asyncio.AbstractEventLoop = field(repr=False, default_factory=asyncio.get_running_loop)

    @classmethod
    def _of(cls, call: dict[str, Any], news: News) -> "Call":
        return cls(**{name: value for name, value in call.items() if name in cls.__dataclass_fields__}, _news=news)

    def progress(self, message: str, progress: float | None = None, *, data: object = None) -> None:
        """Tells the agent what is happening, and how far it has got from 0 to 1. Any thread may call this."""
        text = _native.dumps({"progress": {"message": message, "progress": progress, "data": data}})
        with suppress(RuntimeError):  # A thread can outlive its loop.
            self._loop.call_soon_threadsafe(self._news.offer, text)


async def invoke(handler: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """Awaits an `async def`. Anything else may block, so it runs in a thread."""
    if inspect.iscoroutinefunction(handler):
        result = await handler(*args, **kwargs)
    else:
        thread = _threads(os.getpid()).submit(contextvars.copy_context().run, _in_thread, handler, args, kwargs)
        result = await asyncio.wrap_future(thread)
    # Such as from a lambda, or an async function under a plain decorator.
    result = await result if inspect.isawaitable(result) else result
    # Callbacks run in order, so this lets the handler's progress arrive before its result.
    await asyncio.sleep(0)
    return result


def _in_thread(handler: Callable[..., Any], args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
    try:
        return handler(*args, **kwargs)
    except StopIteration as error:
        # A future cannot carry this one, which a plain `next()` raises, so the request would hang.
        raise RuntimeError("the handler raised StopIteration") from error
