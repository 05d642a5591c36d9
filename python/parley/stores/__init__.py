"""Where a service, a client or a `Guard` keeps its ledger. The schema and the SQL are the same in every language."""

from ._base import Store, StoreError
from ._open import StoreLike, open_store

__all__ = ["Store", "StoreError", "StoreLike", "open_store"]
