"""A guard in front of a function."""

import inspect
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from decimal import Decimal
from functools import wraps
from typing import Any, TypedDict, TypeVar, cast

from . import _native
from ._blocking import blocking
from ._disk import local_disk
from ._guard import Guard
from ._json import Duration, seconds
from ._plan import Refusal
from ._words import Class, ErrorCode, Risk

F = TypeVar("F", bound=Callable[..., Any])

Tool = TypedDict(
    "Tool",
    {
        "class": Class | str | Sequence[Class | str],
        "resources": str | Sequence[str],
        "trees": str | Sequence[str],
        "contacts": str | Sequence[str],
        "urls": str | Sequence[str],
        "price": str | Mapping[str, Any],
        "risk": Risk | str,
        "category": str,
        "country": str,
    },
    total=False,
)
"""One entry of a tools file."""


def gated(
    guard: Guard,
    service: str,
    capability: str | None = None,
    *,
    class_: Class | str | Sequence[Class | str] | None = None,
    resources: str | Sequence[str] | None = None,
    trees: str | Sequence[str] | None = None,
    contacts: str | Sequence[str] | None = None,
    urls: str | Sequence[str] | None = None,
    price: str | Mapping[str, Any] | None = None,
    risk: Risk | str | None = None,
    category: str | None = None,
    country: str | None = None,
    wait: Duration = 0,
    ignore: str | Sequence[str] = (),
) -> Callable[[F], F]:
    """Puts a function, sync or async, behind `guard`. A call that is not allowed raises `Fault` or `ConsentRequired`.

    `capability` is the function's name unless given. From `class_` to `country`, the keywords are those of a tools
    file. Every argument is judged, defaults too, but for a method's `self` or `cls` and those that `ignore` names. It
    must be JSON, a path or a `Decimal`.
    """
    tool = {"class": class_, "resources": resources, "contacts": contacts, "price": price, "risk": risk}
    tool |= {"trees": trees, "urls": urls, "category": category, "country": country}

    def decorate(function: F) -> F:
        signature = inspect.signature(function)
        call = {"service": service, "capability": capability or function.__name__, "tool": tool, "wait": seconds(wait)}
        ignored = {ignore} if isinstance(ignore, str) else set(ignore)
        ignored |= {"self", "cls"} & set(list(signature.parameters)[:1])

        def subject(args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
            given = _by_name(signature.bind(*args, **kwargs))
            return call | {"arguments": {name: _plain(value) for name, value in given.items() if name not in ignored}}

        @asynccontextmanager
        async def around(args: Sequence[Any], kwargs: Mapping[str, Any]) -> AsyncIterator[None]:
            judged = subject(args, kwargs)
            before = _native.dumps(judged)
            async with guard._around("tool", judged, local_disk()):
                # Other tasks have been free to change them while the store answered.
                if _native.dumps(subject(args, kwargs)) != before:
                    raise Refusal(ErrorCode.CONFLICT, "the arguments changed while they were being judged")
                yield

        @wraps(function)
        async def run_async(*args: Any, **kwargs: Any) -> Any:
            async with around(args, kwargs):
                return await function(*args, **kwargs)

        @wraps(function)
        def run_sync(*args: Any, **kwargs: Any) -> Any:
            with blocking(around(args, kwargs)):
                return function(*args, **kwargs)

        return cast(F, run_async if inspect.iscoroutinefunction(function) else run_sync)

    return decorate


def _by_name(bound: inspect.BoundArguments) -> dict[str, Any]:
    bound.apply_defaults()
    named = dict(bound.arguments)
    for each in bound.signature.parameters.values():
        if each.kind is each.VAR_KEYWORD:
            more = named.pop(each.name)
            if twice := named.keys() & more.keys():
                raise TypeError(f"the argument {min(twice)} is given twice")
            named |= more
    return named


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return f"{value:f}"
    return os.fspath(value) if isinstance(value, os.PathLike) else value
