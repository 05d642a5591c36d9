"""A handler's type annotations, as a capability's declared parameters."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from ._call import Call


@dataclass(frozen=True)
class Shape:
    """How a type is declared, and how a value that the service has checked against that becomes one."""

    declared: Any
    read: Callable[[Any], Any] = lambda value: value


_SCALARS: dict[object, Shape] = {
    str: Shape("string"),
    int: Shape("int"),
    float: Shape("number", float),
    bool: Shape("bool"),
    date: Shape("date", date.fromisoformat),
    datetime: Shape("datetime", lambda text: datetime.fromisoformat(text.upper())),
    Any: Shape("any"),
}


class Signature:
    """Calls `handler` with a request's parameters as keyword arguments. One annotated `Call` gets the call."""

    def __init__(self, handler: Callable[..., Any], declared: Mapping[str, Any] | None) -> None:
        hints = get_type_hints(handler, include_extras=True)
        self._calls = [name for name, hint in hints.items() if hint is Call]
        self._shape = Shape(declared)
        if declared is None:
            parameters = [
                each for each in inspect.signature(handler).parameters.values() if each.name not in self._calls
            ]
            for each in parameters:
                if each.name not in hints or each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                    raise TypeError(f"{each} must be a named parameter with a type, unless you give params=")
            self._shape = _object({each.name: (hints[each.name], each.default is each.empty) for each in parameters})

    @property
    def declared(self) -> Any:
        return self._shape.declared

    def arguments(self, call: Call) -> dict[str, Any]:
        return {**self._shape.read(call.params), **dict.fromkeys(self._calls, call)}


def _object(fields: Mapping[str, tuple[Any, bool]]) -> Shape:
    """`fields` has each one's type, and whether Python needs a value for it."""
    shapes = {name: _shape(hint) for name, (hint, _) in fields.items()}
    nones = {name: None for name, (hint, is_needed) in fields.items() if is_needed and _admits_none(hint)}
    required = {name for name, (_, is_needed) in fields.items() if is_needed and name not in nones}

    def read(given: Mapping[str, Any]) -> dict[str, Any]:
        present = ((name, value) for name, value in given.items() if value is not None or name in required)
        return nones | {name: shapes[name].read(value) for name, value in present}

    return Shape({name if name in required else f"{name}?": shape.declared for name, shape in shapes.items()}, read)


def _admits_none(hint: Any) -> bool:
    if get_origin(hint) is Annotated:
        return _admits_none(get_args(hint)[0])
    return get_origin(hint) in (Union, UnionType) and NoneType in get_args(hint)


def _shape(hint: Any) -> Shape:
    origin, inner = get_origin(hint), [argument for argument in get_args(hint) if argument is not NoneType]
    if origin is Annotated:
        shape, words = _shape(inner[0]), [note for note in inner[1:] if isinstance(note, str)]
        return (
            Shape(f"{shape.declared} — {words[0]}", shape.read) if words and isinstance(shape.declared, str) else shape
        )
    if origin in (Union, UnionType) and len(inner) == 1:
        return _shape(inner[0])
    if origin in (list, Sequence):
        item = _shape(inner[0])
        is_word = isinstance(item.declared, str) and " — " not in item.declared and not item.declared.endswith("[]")
        return Shape(f"{item.declared}[]" if is_word else [item.declared], lambda items: list(map(item.read, items)))
    if origin is Literal:
        return Shape(_one_of(inner))
    if isinstance(hint, type) and issubclass(hint, StrEnum):
        return Shape(_one_of(list(hint)), hint)
    if is_typeddict(hint):
        return _object({name: (field, name in hint.__required_keys__) for name, field in get_type_hints(hint).items()})
    if hint in _SCALARS:
        return _SCALARS[hint]
    raise TypeError(f"{hint!r} is not a type that a capability can declare")


def _one_of(words: Sequence[Any]) -> str:
    if not all(isinstance(word, str) and word and word == word.strip() and "|" not in word for word in words):
        raise TypeError(f"the choices {words!r} must be plain words")
    return "|".join(words) + ("|" if len(words) == 1 else "")
