import asyncio
import os
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ._base import PATIENCE_SECONDS, Rows, Store, StoreError, sql

T = TypeVar("T")
Plan = dict[str, list[dict[str, Any]]]

_creating = threading.Lock()


class SqliteStore(Store):
    """A file that processes on one machine can share. Batches that arrive together share one sync."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(path).expanduser().absolute()
        # Two connections, so that no read waits for a sync.
        self._reader, self._writer = _Worker(self._path), _Worker(self._path)
        self._waiting: deque[tuple[Plan, Future[bool]]] = deque()

    async def read(self, read: Mapping[str, Any]) -> Rows:
        statement = sql("read", "sqlite", read=read)
        rows = await self._reader.run(lambda db: db.execute(statement["sql"], statement["params"]).fetchall())
        return [{"key": key, "value": value} for key, value in rows]

    async def apply(self, batch: Mapping[str, Any]) -> bool:
        outcome: Future[bool] = Future()
        self._waiting.append((sql("apply", "sqlite", batch=batch), outcome))
        self._writer.thread.submit(self._apply_waiting)
        return await asyncio.wrap_future(outcome)

    def _apply_waiting(self) -> None:
        group = [self._waiting.popleft() for _ in range(len(self._waiting))]
        group = [(plan, outcome) for plan, outcome in group if outcome.set_running_or_notify_cancel()]
        if not group:
            return
        try:
            results = self._writer.use(lambda db: _apply_together(db, [plan for plan, _ in group]))
        except Exception as error:
            results = [error] * len(group)
        for (_, outcome), result in zip(group, results, strict=True):
            if isinstance(result, Exception):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)

    async def aclose(self) -> None:
        for worker in (self._reader, self._writer):
            await asyncio.wrap_future(worker.thread.submit(worker.close))

    def __repr__(self) -> str:
        return f"SqliteStore({str(self._path)!r})"


def _apply_together(db: sqlite3.Connection, plans: list[Plan]) -> list[bool | Exception]:
    db.execute("BEGIN IMMEDIATE")
    results = [_apply(db, plan) for plan in plans]
    db.execute("COMMIT")
    return results


def _apply(db: sqlite3.Connection, plan: Plan) -> bool | Exception:
    if not all(db.execute(guard["sql"], guard["params"]).fetchall() for guard in plan["guards"]):
        return False
    db.execute("SAVEPOINT batch")
    result: bool | Exception = True
    try:
        for write in plan["writes"]:
            db.execute(write["sql"], write["params"])
    except sqlite3.IntegrityError as error:
        # This batch broke a rule of the schema, which is no fault of the others.
        db.execute("ROLLBACK TO batch")
        result = StoreError(str(error))
    db.execute("RELEASE batch")
    return result


class _Worker:
    """A connection and the one thread that uses it. Neither exists until it is needed, so a server may fork first."""

    def __init__(self, path: Path) -> None:
        self.thread = ThreadPoolExecutor(1, "parley-sqlite")
        self._path = path
        self._db: sqlite3.Connection | None = None

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        return await asyncio.wrap_future(self.thread.submit(self.use, work))

    def use(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return work(self._db or self._open())
        except (sqlite3.Error, OSError, StoreError) as error:
            self.close()  # which rolls back
            raise StoreError(f"{self._path}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        # Only if it is new: closing a second descriptor of a database drops this process's locks on it.
        with _creating, suppress(FileExistsError):
            os.close(os.open(self._path, os.O_CREAT | os.O_EXCL, 0o600))
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            self._db = sqlite3.connect(
                self._path, timeout=PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                _set_up(self._db)
                return self._db
            except sqlite3.OperationalError as error:
                # SQLite does not wait for others while a new file changes to WAL.
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            self.close()
            time.sleep(0.01)

    def close(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()


def _set_up(db: sqlite3.Connection) -> None:
    row = None
    while True:
        step = sql("open", "sqlite", row=row)
        for statement in step["run"]:
            db.execute(statement).fetchall()
        if step["query"] is None:
            return
        [(key, value)] = db.execute(step["query"]).fetchall()
        row = {"key": key, "value": value}
