"""A function's result on its way to the store, and back for a repeat of its idempotency key."""

import inspect
import json
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from . import _native
from ._arguments import Judged, resolved
from ._errors import BadRequest
from ._reply import Fault
from ._words import ErrorCode

_TYPED = "parley:typed"
"""The only key of a kept object whose text is to be read as the function's return type."""


class Results:
    """Those of one function. A type comes only from its annotation, and never from the store."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def to_keep(self, result: object) -> object:
        """JSON that `restored` makes an equal value of, or else something that is not JSON."""
        # The action has happened, so nothing that its types raise may pass for its failure.
        with suppress(Exception):
            # This refuses an iterator, which pydantic would use up.
            facts = _native.dumps(Judged(result))
            if _is_typed(result) or repr(json.loads(facts)) != repr(result):
                text = self._adapter.dump_json(result, by_alias=True, round_trip=True, warnings=False).decode()
                again = self._adapter.validate_json(text)
                if type(again) is type(result) and again == result and _native.dumps(Judged(again)) == facts:
                    return {_TYPED: text}
        return object() if _is_typed(result) else result

    def restored(self, kept: Any) -> Any:
        try:
            return self._adapter.validate_json(kept[_TYPED]) if _is_typed(kept) else kept
        except Exception as error:
            message = "this has already run, and its result does not fit the function's return type"
            raise conflict(message, "take it as done, and do not do it again") from error

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import TypeAdapter

        return TypeAdapter(resolved(self._function, inspect.signature(self._function).return_annotation))


def conflict(message: str, say: str) -> Fault:
    return Fault._of({"code": ErrorCode.CONFLICT.value, "message": message, "fix": [{"say": say}]})


def is_json(value: object) -> bool:
    """Whether `value` is equal to what its JSON is read as."""
    try:
        return bool(json.loads(_native.dumps(value)) == value)
    except (BadRequest, RecursionError):
        return False


def _is_typed(kept: object) -> bool:
    return isinstance(kept, dict) and kept.keys() == {_TYPED}
