import asyncio
import atexit
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from .. import _native
from .._errors import BadRequest
from ._base import Misused, Rows, Store, StoreError


class DatabaseStore(Store):
    """A SQLite file or a PostgreSQL server. Any thread or event loop may use it, and so may a forked child."""

    def __init__(self, database: _native.Database) -> None:
        self._database = database

    async def read(self, read: Mapping[str, Any]) -> Rows:
        return list(await _answer(partial(self._database.read, read)))

    async def apply(self, batch: Mapping[str, Any]) -> bool:
        return bool(await _answer(partial(self._database.apply, batch)))

    async def aclose(self) -> None:
        await _answer(self._database.close)

    def __repr__(self) -> str:
        path = self._database.path
        return f"SqliteStore({str(path)!r})" if path else "<PostgresStore>"


async def _answer(start: Callable[[Callable[[str, bool], None]], None]) -> Any:
    loop = asyncio.get_running_loop()
    answered: asyncio.Future[tuple[str, bool]] = loop.create_future()

    def settle(text: str, has_failed: bool) -> None:
        if not answered.cancelled():
            answered.set_result((text, has_failed))

    def done(text: str, has_failed: bool) -> None:
        with suppress(RuntimeError):  # the loop has closed
            loop.call_soon_threadsafe(settle, text, has_failed)

    try:
        start(done)
    except BadRequest as error:
        raise Misused(str(error)) from None
    text, has_failed = await answered
    if has_failed:
        raise StoreError(text)
    return json.loads(text)


@atexit.register
def _close_all() -> None:
    """So that a SQLite store is left as one whole file."""
    _native.pause()
    _native.resume()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_native.pause, after_in_parent=_native.resume, after_in_child=_native.resume_in_child)
