from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

from .._errors import ParleyError

Rows = list[dict[str, str]]


class StoreError(ParleyError):
    """The store is down, full or not ours. A batch that fails may or may not have been applied."""


class Misused(StoreError):
    """The store is up, and cannot be used from this process or event loop. To try again would not help."""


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
