"""Any REST API as a service, from its OpenAPI document. The mapping is Rust's; this carries its requests."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path
from typing import Any

from . import _native
from ._errors import BadRequest
from ._gated import Tool
from ._job import News, log
from ._json import Duration, seconds, unwrap
from ._outbound import Outbound
from ._service import Service
from ._words import Risk
from .stores import StoreLike

__all__ = ["Spec", "from_openapi", "load_openapi", "load_preset"]


class Spec:
    """What `load_openapi` and `load_preset` give, for `from_openapi`."""

    def __init__(self, session: _native.OpenApi, contents: dict[str, Any]) -> None:
        self._session = session
        self._routes: list[tuple[str, str]] = [(method, path) for method, path in contents["routes"]]
        self._variables: list[str] = contents["variables"]
        self._variable_prefix: str = contents["variable_prefix"]


def load_openapi(spec: str | os.PathLike[str]) -> Spec:
    """Reads the spec at a path or an HTTP(S) URL, in JSON or YAML, and the documents that it refers to. It blocks."""
    return _load(_native.OpenApi(), {"spec": _locate(spec)})


def load_preset(preset: str | os.PathLike[str], spec: str | os.PathLike[str] | None = None) -> Spec:
    """Reads a preset, by its name or its path, and its spec or the one that is given. It blocks."""
    session = _native.OpenApi()
    is_shipped = preset in _call(session, "presets", None)
    return _load(session, {"preset": preset if is_shipped else _locate(preset), "spec": spec and _locate(spec)})


def from_openapi(
    spec: Spec | Mapping[str, Any],
    *,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    id: str | None = None,
    prefix: str | None = None,
    timeout: Duration | None = None,
    tools: Mapping[str, Tool] | None = None,
    risk: Callable[[str, str], Risk | str | None] | None = None,
    include: Callable[[str, str], bool] | None = None,
    trust: Sequence[str] | None = None,
    store: StoreLike | None = None,
) -> Service:
    """The API as a service. `spec` is a loaded one, or a whole document, such as a FastAPI app's `openapi()`.

    `headers` go with every request, and the model never sees them. `tools` says what operations do, by their ids: a
    write that nothing describes asks, and its cost is unknown. `risk` and `include` get an operation's method, in upper
    case, and its path template. Missing credentials, and each operation that cannot be mapped, are logged as warnings.
    """
    if isinstance(spec, Mapping):
        parsed = _native.OpenApi()
        spec = Spec(parsed, _call(parsed, "parse", None, _native.dumps(spec).encode()))
    if not isinstance(spec, Spec):
        raise BadRequest("spec: expected a document, or what load_openapi gives", "spec")
    names = [*spec._variables, *(name for name in os.environ if name.startswith(spec._variable_prefix))]
    options = {
        "base_url": base_url,
        "headers": list((headers or {}).items()),
        "id": id,
        "prefix": prefix,
        "timeout": None if timeout is None else seconds(timeout),
        "tools": tools,
        "variables": {name: os.environ[name] for name in names if name in os.environ},
        "exclude": [route for route in spec._routes if include and not include(*route)],
        "risks": [(*route, chosen) for route in spec._routes if risk and (chosen := risk(*route))],
    }
    session = spec._session.fork()
    adapted = _call(session, "adapt", options)
    for line in adapted["skipped"]:
        log.warning("skipped %s", line)
    for line in adapted["lacking"]:
        log.warning("%s", line)
    return _Adapted(session, adapted["config"], trust, store)


class _Adapted(Service):
    def __init__(
        self, session: _native.OpenApi, config: dict[str, Any], trust: Sequence[str] | None, store: StoreLike | None
    ) -> None:
        super().__init__(config["id"], config["name"], trust=trust, store=store)
        self._machine = _native.Machine("service", {**config, "trust": self._config["trust"]})
        self._session, self._outbound = session, _outbound(session)

    async def _call(self, asked: dict[str, Any], news: News) -> str:
        turn = _call(self._session, "begin", {**asked, "now": int(time.time())})
        while "send" in turn:
            outcome, body = await self._outbound.send(turn["send"])
            resumed = {"state": turn["state"], "outcome": outcome, "now": int(time.time())}
            turn = _call(self._session, "resume", resumed, body)
        return str(turn["answer"])

    async def aclose(self) -> None:
        await self._outbound.aclose()
        await super().aclose()


def _load(session: _native.OpenApi, source: dict[str, Any]) -> Spec:
    async def gather() -> Spec:
        async with aclosing(_outbound(session)) as outbound:
            step = _call(session, "load", source)
            while "send" in step:
                outcome, body = await outbound.send(step["send"])
                step = _call(session, "loaded", {"outcome": outcome}, body)
            return Spec(session, step)

    # In a thread, so that it works whether or not the caller's has an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, gather()).result()


def _call(session: _native.OpenApi, op: str, input: object, body: bytes = b"") -> Any:
    return unwrap(session.call(op, input, body))


def _outbound(session: _native.OpenApi) -> Outbound:
    return Outbound(lambda addresses: _call(session, "check_addresses", addresses))


def _locate(place: str | os.PathLike[str]) -> str:
    return place if isinstance(place, str) and "://" in place else Path(place).absolute().as_uri()
