import asyncio
import ssl
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlencode

from .._errors import BadRequest
from ._base import PATIENCE_SECONDS, Rows, Store, StoreError, sql


class PostgresStore(Store):
    """A database that any number of replicas can share. It needs the extra `postgres`, and serves one event loop."""

    def __init__(self, url: str, *, max_connections: int = 16) -> None:
        try:
            import asyncpg
        except ImportError as error:
            raise ImportError("a PostgreSQL store needs asyncpg: install parley-protocol[postgres]") from error
        self._new_pool = partial(
            asyncpg.create_pool,
            **_read_url(url),
            min_size=0,
            max_size=max_connections,
            init=_set_up,
            reset=_keep_settings,
        )
        self._pool: Any = None
        self._opening = asyncio.Lock()

    async def read(self, read: Mapping[str, Any]) -> Rows:
        return [{"key": key, "value": value} for key, value in await self._fetch(sql("read", "postgres", read=read))]

    async def apply(self, batch: Mapping[str, Any]) -> bool:
        [statement] = sql("apply", "postgres", batch=batch)["guards"]
        return bool(await self._fetch(statement))

    async def _fetch(self, statement: dict[str, Any]) -> Any:
        try:
            async with asyncio.timeout(PATIENCE_SECONDS):
                async with self._opening:
                    self._pool = self._pool or await self._new_pool()
                return await self._pool.fetch(statement["sql"], *statement["params"])
        except Exception as error:
            raise StoreError(f"PostgreSQL: {str(error) or 'no answer in time'}") from error

    async def aclose(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            await pool.close()

    def __repr__(self) -> str:
        return "<PostgresStore>"


def _read_url(url: str) -> dict[str, Any]:
    """asyncpg's arguments. Left to itself, it would ignore `sslrootcert` unless the mode is strict."""
    if any(mark in url.partition("://")[2].rpartition("@")[0] for mark in "@/?"):
        # Part of the password would be taken for the host, and shown in errors.
        raise BadRequest("store: in a user name, password or parameter, write @ as %40, / as %2F and ? as %3F", "store")
    place, _, query = url.partition("?")
    options = dict(parse_qsl(query))
    roots, mode = (
        options.get("sslrootcert"),
        options.get("sslmode", "verify-full" if "sslrootcert" in options else None),
    )
    if mode == "verify-full" and roots in (None, "system"):
        options.pop("sslrootcert", None)
        return {"dsn": f"{place}?{urlencode(options)}", "ssl": ssl.create_default_context()}
    return {"dsn": url, "ssl": "verify-ca" if roots and mode in ("allow", "prefer", "require") else mode}


async def _set_up(connection: Any) -> None:
    row = None
    while True:
        step = sql("open", "postgres", row=row)
        for statement in step["run"]:
            await connection.execute(statement)
        if step["query"] is None:
            return
        key, value = await connection.fetchrow(step["query"])
        row = {"key": key, "value": value}


async def _keep_settings(connection: Any) -> None:
    """The pool's own reset would undo the settings that `_set_up` makes, and cost a round trip."""
