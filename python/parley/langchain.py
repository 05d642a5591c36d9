"""A guard in front of LangChain's tools, in `create_agent` or a `ToolNode`. It needs the extra `langchain`."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from typing import Any, NoReturn, Unpack

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool
from langchain_core.tools import tool as as_tool
from langchain_core.tools.base import get_all_basemodel_annotations
from langgraph.errors import GraphBubbleUp, GraphInterrupt
from langgraph.runtime import get_runtime
from langgraph.types import interrupt

from ._arguments import Parameters, is_supplied
from ._blocking import sync
from ._job import log
from ._plan import Refusal
from ._running import Running
from ._tool_call import Replayed, ToolCall, Waiting
from ._toolbox import Chooser, Options, Stopped, Toolbox, advice, as_read, stopping
from ._words import ErrorCode

__all__ = ["guarded"]

_call_id: ContextVar[str | None] = ContextVar("call_id", default=None)
_sent: ContextVar[object] = ContextVar("sent", default=None)

_interrupting = threading.Lock()
"""The calls in one `ToolNode` share its list of answers, and `interrupt` is not safe between their threads."""


def guarded(
    functions: Iterable[BaseTool | Callable[..., Any]], user: Chooser, **options: Unpack[Options]
) -> list[BaseTool]:
    """Copies of these tools that are judged, and that interrupt the graph for approval.

    If `user` is a function, it gets LangGraph's `Runtime`, or None outside a graph. Answer an interrupt with
    `Command(resume={"call": interrupt.value["call"], "approve": True})`; a refusal may have a `reason`.
    """
    toolbox = Toolbox(user, **options)
    tools = [each if isinstance(each, BaseTool) else as_tool(each) for each in functions]
    toolbox.require_among([tool.name for tool in tools])
    return [_Gate(toolbox, tool).guarded() for tool in tools]


class _Gate:
    """It stands at `_run` and `_arun`, which get the arguments after validation and injection."""

    def __init__(self, toolbox: Toolbox, tool: BaseTool) -> None:
        for way_in in ("invoke", "ainvoke", "run", "arun"):
            if not getattr(tool, way_in).__module__.startswith(("langchain_core.", __name__)):
                raise TypeError(f"{tool.name} has its own {way_in}, which could go round the guard")
        self._toolbox, self._tool = toolbox, tool
        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
        self._for_run = {"config", "run_manager"} if function else set()
        hints = get_all_basemodel_annotations(tool.args_schema) if isinstance(tool.args_schema, type) else {}
        supplied = [name for name, hint in hints.items() if is_supplied(hint)]
        self._parameters = Parameters(function or tool._run, supplied)
        self._schema = {"properties": tool.args}
        names = self._parameters.judged_names
        self._declared = toolbox.declare(
            tool.name, list(tool.args) if names is None else names, self._parameters.names, self._parameters.hints
        )

    def guarded(self) -> BaseTool:
        tool, kind = self._tool, type(self._tool)

        def run(copy: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
            with _calling(kwargs.get("tool_call_id"), self._as_sent(tool_input)):
                return kind.run(copy, tool_input, *args, **kwargs)

        async def arun(copy: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
            with _calling(kwargs.get("tool_call_id"), self._as_sent(tool_input)):
                return await kind.arun(copy, tool_input, *args, **kwargs)

        @wraps(kind._run)
        def _run(_: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
            if getattr(tool, "func", True) is None:  # it only raises, and must not be counted
                return tool._run(*args, **kwargs)
            try:
                if isinstance(running := sync(stopping(self._begin(self._call(args, kwargs)))), Replayed):
                    return self._replay(running)
                with running, _suspending(running):
                    return self._keep(running, tool._run(*args, **kwargs))
            except (Stopped, Refusal) as stopped:
                return self._tell(stopped)

        @wraps(kind._arun)
        async def _arun(_: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
            try:
                if isinstance(running := await stopping(self._begin(self._call(args, kwargs))), Replayed):
                    return self._replay(running)
                async with running:
                    with _suspending(running):
                        return self._keep(running, await tool._arun(*args, **kwargs))
            except (Stopped, Refusal) as stopped:
                return self._tell(stopped)

        # The default `_arun` calls `_run` in a thread.
        own_async = {} if kind._arun is BaseTool._arun else {"_arun": _arun}
        # The copy is still of its class, at which a `ToolNode` looks for what to inject.
        methods = {"__module__": kind.__module__, "run": run, "arun": arun, "_run": _run, **own_async}
        guarded = tool.model_copy()
        object.__setattr__(guarded, "__class__", type(kind.__name__, (kind,), methods))
        return guarded

    def _as_sent(self, tool_input: object) -> object:
        """A `ToolNode` has added what it injects."""
        return self._parameters.judged(tool_input) if isinstance(tool_input, Mapping) else tool_input

    def _call(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> ToolCall:
        given = {name: value for name, value in kwargs.items() if name not in self._for_run}
        named, settings = self._parameters.bind(args, given, partly=True), _settings()
        call_id = _call_id.get() and f"{settings.get('thread_id', '')} {_call_id.get()}"
        runtime: Any = get_runtime() if settings else None
        judged = self._parameters.judged(named)
        facts = {"call_id": call_id or None, "schema": self._schema, "sent": _sent.get()}
        return self._toolbox.call(self._declared, runtime, named, judged, **facts)

    async def _begin(self, call: ToolCall) -> Running | Replayed:
        call_id, settings = _call_id.get(), _settings()
        # Without a checkpointer an interrupt could never be resumed.
        if call_id and settings.get("__pregel_checkpointer"):
            if answer := _answer_to(name := call.digest(), settings["__pregel_scratchpad"]):
                await call.answer(answer["approve"], answer.get("reason"))
                if not answer["approve"]:
                    reason = f": {answer['reason']}" if answer.get("reason") else ""
                    raise Refusal(ErrorCode.FORBIDDEN, f"the person refused this{reason}")
            else:
                try:
                    return await call.begin(may_ask=True)
                except Waiting as waiting:
                    _ask({"call": name, "tool": self._tool.name, "tool_call_id": call_id, **waiting.question})
        return await call.begin()

    def _keep(self, running: Running, result: Any) -> Any:
        running.happened()
        parts = list(result) if self._has_artifact and isinstance(result, tuple) else [result]
        if not any(isinstance(part, ToolOutputMixin) for part in parts):
            running.keep([as_read(part) for part in parts] if self._has_artifact else as_read(result))
        return result

    def _replay(self, replayed: Replayed) -> Any:
        return tuple(replayed.result) if self._has_artifact else replayed.result

    def _tell(self, stopped: Stopped | Refusal) -> Any:
        text, call_id = advice(stopped), _call_id.get()
        told = ToolMessage(text, tool_call_id=call_id, name=self._tool.name, status="error") if call_id else text
        return (told, None) if self._has_artifact else told

    @property
    def _has_artifact(self) -> bool:
        return self._tool.response_format == "content_and_artifact"


@contextmanager
def _calling(call_id: str | None, sent: object) -> Iterator[None]:
    id_token, sent_token = _call_id.set(call_id), _sent.set(sent)
    try:
        yield
    finally:
        _call_id.reset(id_token)
        _sent.reset(sent_token)


@contextmanager
def _suspending(running: Running) -> Iterator[None]:
    try:
        yield
    except GraphInterrupt:
        running.suspend()
        raise
    except GraphBubbleUp:  # such as a command to the parent graph
        running.happened()
        raise


def _settings() -> dict[str, Any]:
    return ensure_config().get("configurable", {})


def _answer_to(call: str, scratchpad: Any) -> Mapping[str, Any] | None:
    """The answer that names this call.

    LangGraph hands out a node's answers in order, to whoever asks. When a node runs again its calls ask in another
    order, or not at all, so by position one call's yes would approve the next.
    """
    with _interrupting:
        answers = [*scratchpad.resume, scratchpad.get_null_resume(False)]
        mine = [each for each in answers if _is_answer(each) and each["call"] == call]
        # Taken, so that an interrupt of the tool's own does not get it.
        with suppress(GraphInterrupt):
            while mine and interrupt(None) is not mine[-1]:
                pass
    return mine[-1] if mine else None


def _ask(question: dict[str, Any]) -> NoReturn:
    properties = {"call": {"const": question["call"]}, "approve": {"type": "boolean"}, "reason": {"type": "string"}}
    schema = {"type": "object", "properties": properties, "required": ["call", "approve"]}
    with _interrupting:
        while True:
            if not _is_answer(interrupt(question, response_schema=schema)):
                log.warning('an answer must name its call: Command(resume={"call": …, "approve": True})')


def _is_answer(value: object) -> bool:
    return isinstance(value, Mapping) and "call" in value and isinstance(value.get("approve"), bool)
