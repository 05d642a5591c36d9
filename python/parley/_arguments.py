"""What of a function's arguments is judged, and as what JSON. Frameworks are known by name, and never imported."""

import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from datetime import time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints
from uuid import UUID

from . import _native
from ._errors import BadRequest
from ._json import simplify

_SUPPLIED = {
    "agents.RunContextWrapper",
    "fastmcp.Context",
    "fastmcp.UserSession",
    "langchain_core.BaseCallbackManager",
    "langchain_core.BaseRunManager",
    "langchain_core.InjectedToolArg",
    "langchain_core.RunnableConfig",
    "langchain_core._DirectlyInjectedToolArg",
    "langgraph.Runtime",
    "mcp.Context",
    "pydantic_ai.RunContext",
    "uncalled_for.Dependency",
}
"""The types and the marks of parameters that a framework fills in, and a model cannot."""

_TEXTS = {"ipaddress._IPAddressBase", "pydantic._BaseUrl", "pydantic_core.Url"}
_LARGEST_EXPONENT = 400
"""Past any double's. Written out, `1E+999999999` would take a gigabyte."""


class Parameters:
    """Those of one function."""

    def __init__(self, function: Callable[..., Any], ignore: Iterable[str] = ()) -> None:
        self._signature = inspect.signature(function)
        every = self._signature.parameters
        self._rest = next((name for name, each in every.items() if each.kind is each.VAR_KEYWORD), None)
        self._skipped = {*ignore, *({"self", "cls"} & set(list(every)[:1]))}
        self.first = next(iter(every), None)
        hints = {name: resolved(function, each.annotation) for name, each in every.items()}
        self._skipped |= {name for name, each in every.items() if is_supplied(hints[name]) or _is_mark(each.default)}
        self.hints = {name: hint for name, hint in hints.items() if name != self._rest}

    @property
    def names(self) -> list[str] | None:
        """None if it takes any."""
        return None if self._rest else list(self._signature.parameters)

    @property
    def judged_names(self) -> list[str] | None:
        return None if self.names is None else [name for name in self.names if name not in self._skipped]

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any], *, partly: bool = False) -> dict[str, Any]:
        """Every argument by name, defaults too. It is bound `partly` if a framework has yet to add its own."""
        bound = (self._signature.bind_partial if partly else self._signature.bind)(*args, **kwargs)
        bound.apply_defaults()
        named = dict(bound.arguments)
        more = named.pop(self._rest) if self._rest else {}
        if twice := named.keys() & more.keys():
            raise TypeError(f"the argument {min(twice)} is given twice")
        return named | more

    def judged(self, named: Mapping[str, Any]) -> dict[str, Any]:
        # A context shows by its value where its annotation is missing, or was imported only for type checkers.
        return {name: value for name, value in named.items() if name not in self._skipped and not _is_mark(value)}


def by_name(option: Any, names: Collection[str] | None, what: str) -> Callable[[Mapping[str, Any]], Any]:
    """The value of an option for a call's arguments. If it is a function, it gets those that it names."""
    if not callable(option):
        return lambda _: option
    wanted = inspect.signature(option).parameters.values()
    for each in wanted:
        if each.kind in (each.POSITIONAL_ONLY, each.VAR_POSITIONAL):
            raise TypeError(f"{what} is given arguments by name, so it cannot take {each}")
        if (
            each.kind is not each.VAR_KEYWORD
            and each.default is each.empty
            and names is not None
            and each.name not in names
        ):
            raise TypeError(f"{what} takes {each.name}, which is not one of the function's parameters")
    if any(each.kind is each.VAR_KEYWORD for each in wanted):
        return lambda named: option(**named)
    return lambda named: option(**{each.name: named[each.name] for each in wanted if each.name in named})


def is_supplied(hint: Any) -> bool:
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return is_supplied(inner[0]) or any(is_supplied(mark) or _is_mark(mark) for mark in inner[1:])
    if origin in (Union, UnionType):
        return all(is_supplied(each) for each in inner if each is not NoneType)
    return isinstance(kind := origin or hint, type) and descends(kind, _SUPPLIED)


def _is_mark(value: object) -> bool:
    return descends(type(value), _SUPPLIED)


def descends(kind: type, names: Collection[str]) -> bool:
    return any(f"{str(base.__module__).partition('.')[0]}.{base.__name__}" in names for base in kind.__mro__)


def resolved(function: Callable[..., Any], annotation: Any) -> Any:
    """Each is resolved alone, so that one that cannot be does not hide the others."""
    if isinstance(annotation, str):
        with suppress(Exception):
            alone = SimpleNamespace(__annotations__={"hint": annotation})
            return get_type_hints(alone, getattr(inspect.unwrap(function), "__globals__", {}), None, True)["hint"]
    return annotation


class Judged:
    """A value on its way to JSON. The native reader opens it a level at a time, and so bounds its size and depth."""

    def __init__(self, value: object) -> None:
        self._value = value

    def _json(self) -> object:
        value = _opened(self._value)
        if isinstance(value, dict):
            entries = {_key(key): Judged(inner) for key, inner in value.items()}
            if len(entries) < len(value):
                raise BadRequest("two keys of an argument are the same as text")
            return entries
        return list(map(Judged, value)) if isinstance(value, list | tuple) else value


def _opened(value: Any) -> object:
    if isinstance(value, Enum):
        return _opened(value.value)
    if value is None or isinstance(value, str | int | float | dict | list | tuple):
        return value
    if isinstance(value, Decimal):
        if not value.is_finite() or abs(value.adjusted()) > _LARGEST_EXPONENT:
            raise BadRequest(f"the number {value:.3} cannot be judged")
        return f"{value:f}"
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, UUID) or descends(type(value), _TEXTS):
        return str(value)
    if isinstance(value, time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Set):
        return sorted(value, key=lambda item: item if isinstance(item, str) else _native.dumps(Judged(item)))
    if descends(type(value), {"pydantic.RootModel"}):
        return _opened(value.root)
    if descends(type(value), {"pydantic.BaseModel"}):
        # Its attributes are what the function reads. A dump may rename them, change them or leave them out.
        return dict(_attributes(value))
    return simplify(value)


def _attributes(model: Any) -> Iterable[tuple[str, object]]:
    """Its class may have an `__iter__` of its own."""
    fields = getattr(type(model), "model_fields", None)
    yield from ((name, value) for name, value in vars(model).items() if fields is None or name in fields)
    yield from (getattr(model, "__pydantic_extra__", None) or {}).items()


def _key(key: object) -> object:
    opened = _opened(key)
    return str(opened) if type(opened) is int else opened if isinstance(opened, str) else key
