import json
from collections.abc import Mapping
from typing import Any

from .. import _native
from .._errors import BadRequest
from ._base import Rows, Store, StoreError


class MemoryStore(Store):
    """For tests: what it holds is lost with the process."""

    def __init__(self) -> None:
        self._memory = _native.Memory()

    async def read(self, read: Mapping[str, Any]) -> Rows:
        return list(json.loads(self._memory.read(read)))

    async def apply(self, batch: Mapping[str, Any]) -> bool:
        try:
            return self._memory.apply(batch)
        except BadRequest as error:
            raise StoreError(str(error)) from None

    async def aclose(self) -> None:
        pass

    def __repr__(self) -> str:
        return "MemoryStore()"
