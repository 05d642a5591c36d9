from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from .. import _native
from .._errors import BadRequest, ParleyError
from .._json import unwrap

Rows = list[dict[str, str]]

PATIENCE_SECONDS = 15
"""How long a database may keep one read or batch waiting."""


class StoreError(ParleyError):
    """The store is down, full or not ours. A batch that fails may or may not have been applied."""


class Store(ABC):
    """Reads rows, and applies batches of guarded writes. It connects when first used, and again after a failure."""

    @abstractmethod
    async def read(self, read: Mapping[str, Any]) -> Rows: ...

    @abstractmethod
    async def apply(self, batch: Mapping[str, Any]) -> bool:
        """Applies all of `batch` durably, or none of it because a guard does not hold."""

    @abstractmethod
    async def aclose(self) -> None:
        """Closes its connections."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def sql(op: str, dialect: str, **subject: object) -> Any:
    """The statements that open a connection, read or apply."""
    try:
        return unwrap(_native.sql(op, _native.dumps({"dialect": dialect, **subject})))
    except BadRequest as error:
        raise StoreError(str(error)) from None
