import asyncio
import ssl
from collections.abc import Mapping
from functools import partial
from typing import Any

from ._base import PATIENCE_SECONDS, Rows, Store, StoreError, sql

MAX_CONNECTIONS = 16

# libpq keeps these for the client. asyncpg would send them to the server, which refuses the connection.
_CLIENT_SETTINGS = ("connect_timeout=", "keepalives", "tcp_user_timeout=", "channel_binding=")


class PostgresStore(Store):
    """A database that any number of replicas can share. It needs the extra `postgres`, and serves one event loop."""

    def __init__(self, server: Mapping[str, Any]) -> None:
        try:
            import asyncpg
        except ImportError as error:
            raise ImportError("a PostgreSQL store needs asyncpg: install parley-protocol[postgres]") from error
        self._new_pool = partial(
            asyncpg.create_pool,
            _for_asyncpg(server["url"]),
            ssl=_tls(server["tls"], server["trust"]),
            min_size=0,
            max_size=MAX_CONNECTIONS,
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


def _for_asyncpg(url: str) -> str:
    place, _, query = url.partition("?")
    settings = query.split("&")
    if "channel_binding=require" in settings:
        raise StoreError("asyncpg has no channel binding; replace channel_binding=require with sslmode=verify-full")
    kept = "&".join(setting for setting in settings if not setting.startswith(_CLIENT_SETTINGS))
    return f"{place}?{kept}" if kept else place


def _tls(mode: str, trust: Mapping[str, Any]) -> str | ssl.SSLContext:
    if trust["check"] == "anyone":
        return mode
    try:
        context = ssl.create_default_context(cafile=trust["roots"])
    except OSError as error:
        raise StoreError(f"cannot read sslrootcert: {error}") from error
    context.check_hostname = trust["check"] == "host"
    return context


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
