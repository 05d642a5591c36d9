"""A guard in front of a function."""

import asyncio
import concurrent.futures
import inspect
import weakref
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping, Sequence
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Protocol, Self, TypedDict, TypeVar, cast, overload

from ._arguments import Parameters, by_name
from ._blocking import sync
from ._errors import BadRequest
from ._json import Duration
from ._method import Method
from ._results import Results
from ._running import Running
from ._tool_call import Actor, Declared, Replayed, ToolCall, require_labels
from ._words import Class, Risk

P = ParamSpec("P")
Q = ParamSpec("Q")
R = TypeVar("R", covariant=True)
T = TypeVar("T")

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
        "summary": str | Callable[..., str],
        "idempotency_key": Callable[..., str | None],
    },
    total=False,
)
"""One entry of a tools file. In code it may have a `summary` and an `idempotency_key` too, as in `gated`."""


class Gated(Protocol[P, R]):
    """A function behind a guard."""

    __name__: str

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def check(self, *args: Any, **kwargs: Any) -> Any:
        """The `Decision` on such a call, awaitable if the function is async."""

    @overload
    def __get__(self, instance: None, owner: type, /) -> Self: ...
    @overload
    def __get__(self: "Gated[Concatenate[Any, Q], T]", instance: object, owner: type, /) -> "Gated[Q, T]": ...


def gated(
    guard: Actor | Callable[..., Actor | Awaitable[Actor]],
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
    summary: str | Callable[..., str] | None = None,
    labels: Mapping[str, str] | Callable[..., Mapping[str, str]] | None = None,
    idempotency_key: str | Callable[..., str | None] | None = None,
    wait: Duration = 0,
    ignore: str | Sequence[str] = (),
) -> "_Decorator":
    """Puts a function or a generator, sync or async, behind a guard. A call that is not allowed raises `Fault`.

    `capability` is the function's name unless given. From `class_` to `country`, the keywords are those of a tools
    file. Every argument is judged, defaults too, but for `self`, `cls`, a framework's context and those in `ignore`.

    `guard`, `summary`, `labels` and `idempotency_key` may each be a function, which gets the arguments that it names.
    """
    tool: dict[str, Any] = {"class": class_, "resources": resources, "contacts": contacts, "price": price, "risk": risk}
    tool |= {"trees": trees, "urls": urls, "category": category, "country": country}
    tool |= {"summary": summary, "idempotency_key": idempotency_key}
    ignored = [ignore] if isinstance(ignore, str) else ignore
    if not callable(guard) and not isinstance(guard, Actor):
        raise TypeError(f"gated takes a Guard, a User or a function that gives one, not {type(guard).__name__}")

    def decorate(function: Callable[P, T]) -> Gated[P, T]:
        name, parameters = capability or getattr(function, "__name__", None), Parameters(function, ignored)
        if name is None:
            raise BadRequest(f"capability: is required, since {function!r} has no name", "capability")
        if unknown := set(ignored) - set(ignored if parameters.names is None else parameters.names):
            raise BadRequest(f"ignore: {name} has no parameter {min(unknown)}", "ignore")
        declared = Declared(service, name, tool, parameters.judged_names, parameters.names, parameters.hints, wait)
        require_labels(labels)
        guard_for, labels_for = by_name(guard, parameters.names, "guard"), by_name(labels, parameters.names, "labels")

        def call_of(args: Sequence[Any], kwargs: Mapping[str, Any]) -> ToolCall:
            """It runs in the caller's thread, where a web framework keeps its request."""
            named = parameters.bind(args, kwargs)
            return declared.call(guard_for(named), named, parameters.judged(named), labels_for(named))

        wrapper: Any = wraps(function)(_wrapper(function, call_of))

        def check(*args: Any, **kwargs: Any) -> Any:
            if parameters.first == "cls" and not (args and isinstance(args[0], type)):
                args = (None, *args)  # `classmethod` tells its function's attributes nothing
            checking = call_of(args, kwargs).check()
            return (
                checking
                if inspect.iscoroutinefunction(wrapper) or inspect.isasyncgenfunction(wrapper)
                else sync(checking)
            )

        wrapper.check = check
        return cast(Gated[P, T], Method(wrapper) if parameters.first == "self" else wrapper)

    return decorate


class _Decorator(Protocol):
    def __call__(self, function: Callable[P, T]) -> Gated[P, T]: ...


def _wrapper(
    function: Callable[..., Any], call_of: Callable[[Sequence[Any], Mapping[str, Any]], ToolCall]
) -> Callable[..., Any]:
    """A function of the same kind, since frameworks ask which that is. A generator is judged at its first item."""
    results = Results(function)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        if isinstance(running := await call_of(args, kwargs).begin(), Replayed):
            return results.restored(running.result)
        return await _awaiting(running, partial(function, *args, **kwargs), results)

    def plain(*args: Any, **kwargs: Any) -> Any:
        if isinstance(running := sync(call_of(args, kwargs).begin()), Replayed):
            return results.restored(running.result)
        try:
            result = function(*args, **kwargs)
        except BaseException:
            with running:
                raise
        if (rest := _following(running, result, inspect.isawaitable)) is not None:
            return rest
        with running:
            return running.keep(result, results)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        running = _not_replayed(sync(call_of(args, kwargs).begin()))
        return (yield from _iterating(running, function(*args, **kwargs)))

    async def begin(*args: Any, **kwargs: Any) -> tuple[Running, AsyncGenerator[Any, Any]]:
        return _not_replayed(await call_of(args, kwargs).begin()), function(*args, **kwargs)

    def is_(kind: Callable[[object], bool]) -> bool:
        return kind(function) or kind(type(function).__call__)

    if is_(inspect.isasyncgenfunction):
        return _async_iterating(begin)
    return generator if is_(inspect.isgeneratorfunction) else coroutine if is_(inspect.iscoroutinefunction) else plain


def _following(running: Running, result: Any, is_work: Callable[[object], bool]) -> Any:
    """If `result` is work that has yet to end, what stands in for it and ends `running` with it."""
    rest: Any

    async def begun() -> tuple[Running, AsyncGenerator[Any, Any]]:
        return running, result

    if asyncio.isfuture(result) or isinstance(result, concurrent.futures.Future):
        result.add_done_callback(
            lambda done: running.end(asyncio.CancelledError() if done.cancelled() else done.exception())
        )
        return result
    if is_work(result):
        rest = _awaiting(running, lambda: result, None)
    elif inspect.isgenerator(result):
        rest = _iterating(running, result)
    elif inspect.isasyncgen(result):
        rest = _async_iterating(begun)()
    else:
        return None
    weakref.finalize(rest, running.end, RuntimeError("what the function returned was dropped before it ran"))
    return rest


async def _awaiting(running: Running, start: Callable[[], Awaitable[Any]], results: Results | None) -> Any:
    """Only an async function's own result is kept: a repeat of a plain one would give what cannot be awaited."""
    try:
        result = await start()
    except BaseException:
        async with running:
            raise
    # What has been awaited may be awaitable only as a courtesy, as some ORMs' rows are.
    if (rest := _following(running, result, inspect.iscoroutine)) is not None:
        return rest
    async with running:
        return running.keep(result, results) if results else result


def _iterating(running: Running, items: Generator[Any, Any, T]) -> Generator[Any, Any, T]:
    with running:
        try:
            return (yield from items)
        except GeneratorExit:  # its reader has had enough
            running.happened()
            raise


def _async_iterating(
    begin: Callable[..., Awaitable[tuple[Running, AsyncGenerator[Any, Any]]]],
) -> Callable[..., AsyncGenerator[Any, Any]]:
    async def iterate(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        running, items = await begin(*args, **kwargs)
        async with running:
            step = items.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = items.asend((yield item))
                except GeneratorExit:
                    await items.aclose()
                    running.happened()
                    return
                except BaseException as error:
                    step = items.athrow(error)

    return iterate


def _not_replayed(begun: Running | Replayed) -> Running:
    if isinstance(begun, Replayed):
        raise BadRequest("idempotency_key: has been used by a function that is no generator", "idempotency_key")
    return begun
