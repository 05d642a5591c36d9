import os
from typing import TypeAlias

from .. import _native
from .._errors import BadRequest
from .._json import unwrap
from ._base import Store
from ._memory import MemoryStore
from ._postgres import PostgresStore
from ._sqlite import SqliteStore

StoreLike: TypeAlias = Store | str | os.PathLike[str]


def open_store(place: StoreLike) -> Store:
    """The store at a `postgres://` URL, in an SQLite file, or for `:memory:` in memory."""
    if isinstance(place, Store):
        return place
    environment = {"sslmode": os.environ.get("PGSSLMODE"), "sslrootcert": os.environ.get("PGSSLROOTCERT")}
    # A file's name need not be UTF-8.
    name = os.fsencode(place).decode(errors="replace")
    try:
        found = unwrap(_native.sql("place", _native.dumps([name, environment])))
    except BadRequest as error:
        raise BadRequest(f"store: {error}", "store") from None
    if found["store"] == "postgres":
        return PostgresStore(found)
    return MemoryStore() if found["store"] == "memory" else SqliteStore(place)
