"""Python values on their way to the core, and its answers on their way back."""

import dataclasses
import json
import time
from collections.abc import Callable, Mapping, Sequence, Set
from datetime import date, datetime, timedelta
from enum import Enum
from typing import Any, TypeAlias

from ._errors import BadRequest

Time: TypeAlias = int | datetime
"""Unix seconds, or a datetime that has a time zone."""

Duration: TypeAlias = int | timedelta
"""Seconds, or a timedelta."""

Clock: TypeAlias = Callable[[], float]
"""Gives the time in unix seconds."""


def simplify(value: Any) -> object:
    """A value of a built-in JSON type that stands for `value`, if there is one. The native reader calls this."""
    if own_form := getattr(type(value), "_json", None):
        return own_form(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set) and all(isinstance(item, str) for item in value):
        return sorted(value)
    if isinstance(value, Sequence) and not isinstance(value, bytes | bytearray | memoryview):
        return list(value)
    return value


class Record:
    """A dataclass whose JSON is its attributes."""

    def _json(self) -> dict[str, Any]:
        return self.__dict__


def unix_seconds(moment: Time | None) -> int:
    """`moment` in unix seconds. None is now."""
    if moment is None:
        return int(time.time())
    if not isinstance(moment, datetime):
        return moment
    if moment.utcoffset() is None:
        raise BadRequest(f"{moment} has no time zone, so it names no one moment")
    return int(moment.timestamp())


def seconds(duration: Duration) -> int:
    return int(duration.total_seconds()) if isinstance(duration, timedelta) else duration


def utf8(text: str | bytes) -> bytes:
    """A lone surrogate becomes invalid UTF-8, which the core refuses in its own words."""
    return text.encode("utf-8", "surrogatepass") if isinstance(text, str) else text


def unwrap(answer: str) -> Any:
    """The `ok` of one of the core's answers."""
    parsed = json.loads(answer)
    if "error" in parsed:
        raise BadRequest(parsed["error"]["message"])
    return parsed["ok"]
