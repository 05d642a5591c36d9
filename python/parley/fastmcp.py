"""A guard in front of the tools of a FastMCP server. It needs the extra `fastmcp`."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial, wraps
from typing import Any, Unpack

from fastmcp import FastMCP
from fastmcp.exceptions import ToolError
from fastmcp.server.dependencies import get_context
from fastmcp.server.transforms import GetToolNext, Transform
from fastmcp.tools import FunctionTool, Tool, ToolResult
from fastmcp.tools.base import InputRequiredToolResult
from fastmcp.utilities.versions import VersionSpec
from mcp.types import ContentBlock, InputRequiredResult
from pydantic import TypeAdapter

from ._arguments import Parameters
from ._call import invoke
from ._plan import Refusal
from ._reply import Fault
from ._results import Results
from ._tool_call import Declared, Replayed
from ._toolbox import Chooser, Options, Stopped, Toolbox, advice, names_in, stopping

__all__ = ["guarded"]


def guarded(server: FastMCP[Any], user: Chooser, **options: Unpack[Options]) -> FastMCP[Any]:
    """Guards all of `server`'s tools, those added later too. If `user` is a function, it gets the `Context`.

    A call that needs approval is told so, and runs when it is made again after the application has approved it. The
    client is never asked: it is the party that is being limited.
    """
    server.add_transform(_Guarding(server, Toolbox(user, **options)))
    return server


class _Front(Tool):
    """It is of no other tool's class, which may have ways in beside `run`."""

    _guarded_run: Callable[[dict[str, Any]], Awaitable[ToolResult]]

    async def run(self, arguments: dict[str, Any]) -> ToolResult:
        return await self._guarded_run(arguments)


class _Guarding(Transform):
    """Middleware would see the arguments before they are validated."""

    def __init__(self, server: FastMCP[Any], toolbox: Toolbox) -> None:
        self._server, self._toolbox, self._earlier = server, toolbox, server.transforms
        self._is_checked = False
        # FastMCP keeps a validator for each function that it has seen.
        self._functions: dict[tuple[str, Callable[..., Any]], Callable[..., Any]] = {}

    async def list_tools(self, tools: Sequence[Tool]) -> Sequence[Tool]:
        await self._check_names()
        return [self._guarded(tool) for tool in tools]

    async def get_tool(self, name: str, call_next: GetToolNext, *, version: VersionSpec | None = None) -> Tool | None:
        await self._check_names()
        tool = await call_next(name, version=version)
        return tool and self._guarded(tool)

    async def _check_names(self) -> None:
        if not self._is_checked:
            tools: Sequence[Tool] = [
                tool for provider in self._server.providers for tool in await provider.list_tools()
            ]
            for transform in self._earlier:
                tools = await transform.list_tools(tools)
            self._toolbox.require_among([tool.name for tool in tools])
            self._is_checked = True

    def _guarded(self, tool: Tool) -> Tool:
        if type(tool) is FunctionTool:
            if (tool.name, tool.fn) not in self._functions:
                self._functions[tool.name, tool.fn] = self._guarded_function(tool)
            return tool.model_copy(update={"fn": self._functions[tool.name, tool.fn]})
        declared = self._toolbox.declare(tool.name, names_in(tool.parameters))

        async def run(arguments: dict[str, Any]) -> ToolResult:
            result = await self._run(tool, declared, arguments, arguments, partial(tool.run, arguments))
            return result if isinstance(result, ToolResult) else _replayed(result)

        front = _Front.model_construct(**{name: getattr(tool, name) for name in Tool.model_fields})
        front._guarded_run = run
        return front

    def _guarded_function(self, tool: FunctionTool) -> Callable[..., Any]:
        parameters = Parameters(tool.fn)
        declared = self._toolbox.declare(tool.name, parameters.judged_names, parameters.names, parameters.hints)

        @wraps(tool.fn)
        async def function(*args: Any, **kwargs: Any) -> Any:
            named = parameters.bind(args, kwargs)
            return await self._run(tool, declared, named, parameters.judged(named), partial(_whole, tool, args, kwargs))

        return function

    async def _run(
        self,
        tool: Tool,
        declared: Declared,
        named: Mapping[str, Any],
        judged: Mapping[str, Any],
        run: Callable[[], Awaitable[Any]],
    ) -> Any:
        call = self._toolbox.call(declared, get_context(), named, judged, schema=tool.parameters)
        results = Results(tool.fn) if type(tool) is FunctionTool else None
        try:
            if isinstance(running := await stopping(call.begin()), Replayed):
                return _restored(results, running.result) if results else running.result
            async with running:
                result = await run()
                running.happened()
                if call.has_key and isinstance(result, InputRequiredResult | InputRequiredToolResult):
                    running.suspend()
                elif call.has_key:
                    running.keep(result if results else result.model_dump(mode="json", by_alias=True), results)
                return result
        except (Stopped, Refusal) as stopped:
            raise ToolError(advice(stopped), log_level=logging.INFO) from stopped


def _restored(results: Results, kept: object) -> Any:
    try:
        return results.restored(kept)
    except Fault as fault:
        raise Stopped(fault.advice) from fault


def _replayed(kept: Mapping[str, Any]) -> ToolResult:
    content = TypeAdapter(list[ContentBlock]).validate_python(kept["content"])
    return ToolResult(content, kept["structured_content"], kept["meta"], kept["is_error"])


async def _whole(tool: FunctionTool, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Runs it to its end, as FastMCP would."""

    def call() -> Any:
        result = tool.fn(*args, **kwargs)
        return list(result) if inspect.isgenerator(result) else result

    async def call_here() -> Any:
        return call()

    result = await invoke(call if tool.run_in_thread and not inspect.iscoroutinefunction(tool.fn) else call_here)
    if inspect.isgenerator(result):
        return list(result)
    return [item async for item in result] if inspect.isasyncgen(result) else result
