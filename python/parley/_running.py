"""An action between its reservation and the record of how it ended."""

import asyncio
import concurrent.futures
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self, TypeVar

from . import _native
from ._blocking import running_loop
from ._errors import BadRequest
from ._job import failed, log
from ._limits import RECORD_SECONDS
from ._plan import Refusal
from ._reply import Fault
from ._results import Results, is_json
from ._runtime import Runtime

T = TypeVar("T")


class Running:
    """It holds the lease on the loop that made it. Any thread or loop may end it: by `with`, `async with` or `end`."""

    def __init__(self, runtime: Runtime, machine: _native.Machine, reserved: Mapping[str, Any], has_key: bool) -> None:
        self._loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[str] = self._loop.create_future()
        self._recorded: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._is_read, self._has_key = not reserved["hash"], has_key
        self._returned = '{"returned": null}'
        self._is_decided = False
        self._attending = runtime.record(machine, "attend", reserved["ticket"], self._ended)
        self._attending.add_done_callback(lambda _: self._recorded.set_result(None))

    def keep(self, result: T, results: Results | None = None) -> T:
        """Keeps `result` for a repeat of the idempotency key, if it would come back as it is, or through `results`."""
        if self._has_key and is_json(kept := results.to_keep(result) if results else result):
            with suppress(BadRequest):  # it is within a level or a few bytes of the limits
                self._returned = _native.dumps({"returned": {"result": kept}})
        return result

    def happened(self) -> None:
        """Whatever is raised next is no failure."""
        self._is_decided = True

    def suspend(self) -> None:
        """It stays counted, and the same key may go on with it."""
        self._returned, self._is_decided = '{"returned": {"suspended": true}}', True

    def end(self, error: BaseException | None) -> None:
        """Only the first call counts."""
        has_returned = error is None or self._is_decided
        answer = self._returned if has_returned else '{"failed": "its refusal could not be read"}'

        def tell() -> None:
            if not self._ended.done():
                self._ended.set_result(answer)
                if has_returned:
                    self._attending.add_done_callback(_warn_if_unrecorded)

        try:
            if error is not None and not has_returned:
                answer = _native.dumps({"refused": error}) if isinstance(error, Refusal) else failed(error)
        finally:
            if running_loop() is self._loop:
                tell()
            else:
                with suppress(RuntimeError):  # the loop has closed
                    self._loop.call_soon_threadsafe(tell)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.end(error)
        if not self._is_read and running_loop() is not self._loop:
            concurrent.futures.wait([self._recorded], RECORD_SECONDS)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.end(error)
        # A coroutine that is being closed may not wait.
        if not self._is_read and not isinstance(error, GeneratorExit):
            is_here = running_loop() is self._loop
            recorded = self._attending if is_here else asyncio.wrap_future(self._recorded)
            await asyncio.wait([recorded], timeout=RECORD_SECONDS)


def _warn_if_unrecorded(attending: "asyncio.Task[Any]") -> None:
    """It has happened, so an exception would invite the caller to do it again."""
    if attending.cancelled():
        log.warning("an action ran, but that was not recorded: the store did not come back")
    elif fault := attending.result():
        log.warning("an action ran, but that was not recorded: %s", Fault._of(fault))
