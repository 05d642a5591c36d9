import os
from typing import TypeAlias

from .. import _native
from ._base import Store
from ._database import DatabaseStore
from ._memory import MemoryStore

StoreLike: TypeAlias = Store | str | os.PathLike[str]


def open_store(place: StoreLike) -> Store:
    """The store at a `postgres://` URL, in an SQLite file, or for `:memory:` in memory."""
    if isinstance(place, Store):
        return place
    database = _native.Database.named(os.fsdecode(place))
    return MemoryStore() if database is None else DatabaseStore(database)
