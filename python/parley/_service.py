"""A service: declarations and handlers, for the Rust machine to call."""

import asyncio
import inspect
import signal
import ssl
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, ParamSpec, Self, TypeVar

from . import _limits, _native
from ._asgi import App, AsgiApp
from ._call import Call, invoke
from ._courier import Courier
from ._errors import BadRequest
from ._home import Home
from ._job import News, failed, log, run_job
from ._json import Duration, seconds
from ._plan import Refusal
from ._server import Listener, serve_stdio
from ._signature import Signature
from ._words import Risk
from .stores import StoreLike, open_store

P = ParamSpec("P")
R = TypeVar("R")
Handler = TypeVar("Handler", bound=Callable[..., Any])
CallHandler = TypeVar("CallHandler", bound=Callable[[Call], Any])


class _Capability:
    def __init__(self, handler: Callable[..., Any], params: Mapping[str, Any] | None, **declared: Any) -> None:
        self.signature = Signature(handler, params)
        self.handlers = {"ask" if declared["kind"] == "ask" else "plan": handler}
        summary = declared["summary"] or (inspect.getdoc(handler) or "").partition("\n")[0] or None
        self._declared = {**declared, "summary": summary, "params": self.signature.declared}

    def _json(self) -> dict[str, Any]:
        return {**self._declared, "undo": "undo" in self.handlers}


class Intent(Generic[P, R]):
    """A function that plans. Give it a `commit`, and an `undo` if it can be undone."""

    def __init__(self, plan: Callable[P, R], add: Callable[[str, Callable[[Call], Any]], None]) -> None:
        self._plan, self._add = plan, add

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self._plan(*args, **kwargs)

    def commit(self, handler: CallHandler) -> CallHandler:
        """Declares what carries out a plan. It runs at most once a proposal, and returns the receipt's result."""
        self._add("commit", handler)
        return handler

    def undo(self, handler: CallHandler) -> CallHandler:
        """Declares what reverses a commit."""
        self._add("undo", handler)
        return handler


class Service:
    """What agents can ask for and intend. All that it remembers is in its store, so replicas can share one.

    A handler is an `async def`, or a plain function, which runs in a thread.
    """

    def __init__(
        self,
        id: str,
        name: str,
        summary: str = "",
        *,
        trust: Sequence[str] | None = None,
        store: StoreLike | None = None,
        require_grant: bool = False,
        timeout: Duration | None = None,
    ) -> None:
        """`id` is what grants call it: a domain name of yours is a good one.

        `trust` lists the principals whose grants count. It and `store` are the user's `Home`'s by default. With
        `require_grant`, reading and planning need a grant too. A handler may take `timeout`, a minute by default.
        """
        self.id = id
        self._capabilities: dict[str, _Capability] = {}
        self._config = {
            "id": id,
            "name": name,
            "summary": summary,
            "trust": Home().trust() if trust is None else trust,
            "require_grant": require_grant,
            "timeout": None if timeout is None else seconds(timeout),
        }
        _native.Machine("service", self._config)
        self._store = open_store(Home().store if store is None else store)
        self._courier = Courier(self._store)
        self._owns_store = self._store is not store
        self._machine: _native.Machine | None = None

    def ask(
        self,
        name: str,
        *,
        summary: str | None = None,
        params: Mapping[str, Any] | None = None,
        resources: Sequence[str] | None = None,
    ) -> Callable[[Handler], Handler]:
        """Declares a read. Its parameters are the function's, and its summary is the docstring's first line.

        `resources` lists the parameters that name what is read, for grants that limit that.
        """
        _require_name("ask", name)

        def declare(handler: Handler) -> Handler:
            self._declare(
                name, _Capability(handler, params, name=name, kind="ask", summary=summary, resources=resources)
            )
            return handler

        return declare

    def intent(
        self,
        name: str,
        *,
        summary: str | None = None,
        params: Mapping[str, Any] | None = None,
        risk: Risk | None = None,
    ) -> Callable[[Callable[P, R]], Intent[P, R]]:
        """Declares an action. The function changes nothing: it returns a `Plan`, a list of them, or a `Clarify`."""
        _require_name("intent", name)

        def declare(plan: Callable[P, R]) -> Intent[P, R]:
            capability = _Capability(plan, params, name=name, kind="intent", summary=summary, risk=risk)
            self._declare(name, capability)

            def add(step: str, handler: Callable[[Call], Any]) -> None:
                self._require_unstarted()
                # Otherwise the mistake would show only as a commit in doubt.
                try:
                    inspect.signature(handler).bind(None)
                except TypeError:
                    raise TypeError(f"the {step} of {name} must take one argument, a Call") from None
                capability.handlers[step] = handler

            return Intent(plan, add)

        return declare

    def _declare(self, name: str, capability: _Capability) -> None:
        self._require_unstarted()
        if name in self._capabilities:
            raise BadRequest(f"{name}: is declared twice", name)
        _native.Machine("service", {**self._config, "capabilities": [capability]})
        self._capabilities[name] = capability

    def _require_unstarted(self) -> None:
        if self._machine:
            raise RuntimeError(f"{self.id} is already answering, so its capabilities are fixed")

    async def listen(
        self, host: str = "127.0.0.1", port: int | None = None, *, tls: ssl.SSLContext | None = None
    ) -> Listener:
        """Starts to serve `parley://`, or with `tls`, `parleys://`. Port 0 is any that is free."""
        await self._start()
        default_port = _limits.TLS_PORT if tls else _limits.TCP_PORT
        return await Listener(self._answer)._open(host, default_port if port is None else port, tls)

    async def serve_stdio(self) -> None:
        """Serves this process's standard input and output until the input ends. What is printed goes to stderr."""
        await self._start()
        await serve_stdio(self._answer)

    def asgi(self, fallback: App | None = None, *, path: str = _limits.HTTP_PATH) -> App:
        """An ASGI app that answers at `path` and at `/.well-known/parley`, and passes all else to `fallback`."""
        return AsgiApp(self._answer, self.aclose, path, fallback)

    def run(
        self,
        host: str = "127.0.0.1",
        port: int | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        stdio: bool = False,
    ) -> None:
        """Serves until SIGINT or SIGTERM, and then answers the requests that it has."""

        async def serve() -> None:
            if main := asyncio.current_task():
                with suppress(NotImplementedError):  # on Windows
                    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, main.cancel)
            async with self:
                if stdio:
                    return await self.serve_stdio()
                async with await self.listen(host, port, tls=tls) as listener:
                    print(f"{self.id} is listening on {listener.url}", file=sys.stderr)
                    await asyncio.Future()

        with suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(serve())

    async def _start(self) -> None:
        """Fails now, and not at the first request, if a declaration or the store is wrong."""
        self._started()
        await self._store.read({"keys": []})

    def _started(self) -> _native.Machine:
        if not self._machine:
            for name, capability in self._capabilities.items():
                if "plan" in capability.handlers and "commit" not in capability.handlers:
                    raise BadRequest(f"{name}: needs a function decorated with its .commit", name)
            self._machine = _native.Machine("service", {**self._config, "capabilities": [*self._capabilities.values()]})
        return self._machine

    async def _answer(self, op: str, input: bytes, emit: Callable[[str], None]) -> str:
        return str(
            await run_job(
                self._started(),
                op,
                input,
                self._store,
                self._call,
                lambda event: emit(event["frame"]),
                courier=self._courier,
                must_answer=True,
            )
        )

    async def _call(self, asked: dict[str, Any], news: News) -> str:
        step, call = asked["handler"], Call._of(asked, news)
        try:
            capability = self._capabilities[call.capability]
            if step in ("ask", "plan"):
                result = await invoke(capability.handlers[step], **capability.signature.arguments(call))
            else:
                result = await invoke(capability.handlers[step], call)
            return _native.dumps({"returned": result})
        except Refusal as refusal:
            return _native.dumps({"refused": refusal})
        except (Exception, SystemExit) as error:
            log.exception("the %s handler of %s failed", step, call.capability)
            return failed(error)

    async def aclose(self) -> None:
        """Closes its store, unless that was given as a `Store`."""
        await self._courier.aclose()
        if self._owns_store:
            await self._store.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Service {self.id}: {', '.join(self._capabilities)}>"


def _require_name(decorator: str, name: object) -> None:
    """A decorator without its brackets would otherwise declare nothing, and say nothing."""
    if not isinstance(name, str):
        raise TypeError(f'give the capability a name, as in @service.{decorator}("shop.order")')
