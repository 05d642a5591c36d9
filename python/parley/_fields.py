"""Finds a misspelt field in a description's paths, where the parameters' annotations leave no doubt of it."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence, Set
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from ._arguments import descends
from ._errors import BadRequest


def require_fields(tool: Mapping[str, Any], hints: Mapping[str, Any]) -> None:
    """The core has found `tool` well formed."""
    for path in _paths(tool):
        if path.startswith("/"):
            name, *steps = path.removesuffix("?")[1:].split("/")
            if lack := _lack(hints.get(name), steps):
                raise BadRequest(f"tool: names {path}, but {lack}", "tool")


def _paths(tool: Mapping[str, Any]) -> Iterator[str]:
    named = [tool.get(key) for key in ("resources", "trees", "contacts", "urls")]
    if isinstance(price := tool.get("price"), Mapping):
        named += [price.get("argument"), price.get("currency_argument")]
    for each in named:
        yield from [each] if isinstance(each, str) else each or ()


def _lack(hint: Any, steps: Sequence[str]) -> str | None:
    """Why no value of this type has such a path, if that is certain."""
    origin, inner = get_origin(hint), [each for each in get_args(hint) if each not in (NoneType, ...)]
    if not steps:
        return None
    if origin is Annotated:
        return _lack(inner[0], steps)
    if origin in (list, tuple, set, frozenset, Sequence, Set) and steps[0].isdigit():
        return None
    if origin in (Union, UnionType, list, tuple, set, frozenset, Sequence, Set):
        lacks = [_lack(each, steps) for each in inner]
    elif isinstance(hint, type) and (fields := _fields(hint)) is not None:
        own = f"{hint.__name__} has only {', '.join(fields) or 'no fields'}"
        lacks = [_lack(fields[steps[0]], steps[1:]) if steps[0] in fields else own]
        lacks += [_lack(kind, steps) for kind in _subclasses(hint)]
    else:
        return None
    return lacks[0] if lacks and all(lacks) else None


def _subclasses(kind: type) -> list[type]:
    return type.__subclasses__(kind)


def _fields(kind: Any) -> dict[str, Any] | None:
    """Their types by name, unless a value may be judged to have others."""
    if descends(kind, {"pydantic.RootModel"}) or hasattr(kind, "_json"):
        return None
    if descends(kind, {"pydantic.BaseModel"}) and hasattr(kind, "model_config"):
        is_open = kind.model_config.get("extra") == "allow" or not kind.model_fields
        return None if is_open else {name: field.annotation for name, field in kind.model_fields.items()}
    if not dataclasses.is_dataclass(kind):
        return None
    try:
        hints = get_type_hints(kind)
    except Exception:  # a name that only type checkers know
        hints = {}
    return {field.name: hints.get(field.name) for field in dataclasses.fields(kind)}
