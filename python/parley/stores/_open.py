import os
from typing import TypeAlias

from .._errors import BadRequest
from ._base import Store
from ._memory import MemoryStore
from ._postgres import PostgresStore
from ._sqlite import SqliteStore

StoreLike: TypeAlias = Store | str | os.PathLike[str]


def open_store(place: StoreLike) -> Store:
    """The store at a `postgres://` URL, in an SQLite file, or for `:memory:` in memory."""
    if isinstance(place, Store):
        return place
    text = os.fspath(place).strip()
    if text == ":memory:":
        return MemoryStore()
    if text.startswith(("postgres://", "postgresql://")):
        return PostgresStore(text)
    # The other form of a connection string would become the name of a file, password and all.
    if not text or any(mark in text for mark in ("://", "host=", "dbname=", "password=")):
        raise BadRequest("store: expected the path of a file, or a URL that starts with postgres://", "store")
    return SqliteStore(place)
