"""Where a service, a client or a `Guard` keeps its ledger. The schema and the SQL are the same in every language."""

from ._base import Store, StoreError
from ._memory import MemoryStore
from ._open import StoreLike, open_store
from ._postgres import PostgresStore
from ._sqlite import SqliteStore

__all__ = ["MemoryStore", "PostgresStore", "SqliteStore", "Store", "StoreError", "StoreLike", "open_store"]
