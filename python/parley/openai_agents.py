"""A guard in front of tools of the OpenAI Agents SDK. It needs the extra `openai-agents`."""

import copy
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial, wraps
from typing import Any, Unpack

import agents.tool
from agents import (
    FunctionTool,
    ModelBehaviorError,
    RunContextWrapper,
    RunState,
    Tool,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
    function_tool,
)
from agents.tool import maybe_invoke_function_tool_failure_error_function
from agents.tool_context import ToolContext
from pydantic_core import to_jsonable_python

from . import _native
from ._admin import User
from ._arguments import Judged, Parameters
from ._call import invoke
from ._errors import BadRequest
from ._plan import Refusal
from ._tool_call import Replayed, ToolCall
from ._toolbox import Chooser, Options, Stopped, Toolbox, advice, as_read, names_in, stopping

__all__ = ["guarded", "question", "reject"]


def guarded(functions: Iterable[Tool | Callable[..., Any]], user: Chooser, **options: Unpack[Options]) -> list[Tool]:
    """Copies of these tools that are judged, and that interrupt the run for approval.

    If `user` is a function, it gets the `RunContextWrapper`.
    """
    toolbox, tools = Toolbox(user, **options), [_function_tool(each) for each in functions]
    toolbox.require_among([tool.qualified_name for tool in tools])
    return [_Gate(toolbox, tool).guarded() for tool in tools]


async def question(user: User, interruption: ToolApprovalItem) -> dict[str, Any] | None:
    """The `request`, `summary` and `reason` for which an interruption has no room. None if Parley does not ask."""
    call = await _call_of(user, interruption)
    return await call.ask() if call else None


async def reject(
    user: User, state: RunState[Any, Any], interruption: ToolApprovalItem, reason: str | None = None
) -> None:
    """`state.reject`, which the SDK tells no tool of, and the signed refusal that takes the request from the inbox."""
    if call := await _call_of(user, interruption):
        await call.answer(False, reason)
    state.reject(interruption, rejection_message=reason)


class _Gate:
    def __init__(self, toolbox: Toolbox, tool: FunctionTool) -> None:
        self._toolbox, self._tool = toolbox, tool
        self._function: Any = getattr(tool, "__wrapped__", None)
        if self._function is None:
            self.declared = toolbox.declare(tool.qualified_name, names_in(tool.params_json_schema))
        else:
            self._parameters = parameters = Parameters(self._function)
            self._reader = _reader(self._function, tool)
            self.declared = toolbox.declare(
                tool.qualified_name, parameters.judged_names, parameters.names, parameters.hints
            )

    def guarded(self) -> FunctionTool:
        tool = copy.copy(self._tool)
        tool.needs_approval, tool.on_invoke_tool = self._needs_approval, self._invoke
        return tool

    async def read(
        self, context: ToolContext[Any]
    ) -> tuple[dict[str, Any], dict[str, Any], Callable[[], Awaitable[Any]]]:
        """The arguments as the function will get them, those of them that are judged, and what then runs it."""
        text = context.tool_arguments
        if self._function is None:
            try:
                named = json.loads(text or "{}")
            except (ValueError, RecursionError):
                named = None
            if not isinstance(named, dict):
                raise ModelBehaviorError(f"Invalid JSON input for tool {self._tool.name}")
            return named, named, partial(self._tool.on_invoke_tool, context, json.dumps(named))
        args, kwargs = await self._reader.on_invoke_tool(context, text)
        named = self._parameters.bind(args, kwargs)
        return named, self._parameters.judged(named), partial(invoke, self._function, *args, **kwargs)

    def facts(self, call_id: str, text: str | None) -> dict[str, Any]:
        """`text` has been read."""
        return {"call_id": call_id, "schema": self._tool.params_json_schema, "sent": json.loads(text or "{}")}

    async def _needs_approval(self, context: RunContextWrapper[Any], given: dict[str, Any], call_id: str) -> bool:
        try:
            named, judged, _ = await self.read(_context(context.context, self._tool.name, call_id, json.dumps(given)))
        except Exception:  # which it raises again when it is invoked
            return bool(self._tool.needs_approval)
        facts = self.facts(call_id, json.dumps(given))
        if await self._toolbox.call(self.declared, context, named, judged, **facts).ask():
            return True
        if not callable(own := self._tool.needs_approval):
            return own
        # As the SDK does, since the tool's own test would be shown other arguments than the function gets.
        if not _is_unchanged(judged, given):
            return True
        needs = own(context, given, call_id)
        return bool(await needs if inspect.isawaitable(needs) else needs)

    async def _invoke(self, context: ToolContext[Any], text: str) -> Any:
        try:
            context.tool_arguments = text
            return await self._run(context)
        except (Stopped, Refusal) as stopped:
            if self._tool.output_json_schema:  # which the SDK waives only for what it takes to be its own errors
                setattr(context, agents.tool._DEFAULT_FAILURE_HANDLED_ATTR, True)
            return advice(stopped)
        except Exception as error:
            told = await maybe_invoke_function_tool_failure_error_function(
                function_tool=self._tool, context=context, error=error
            )
            if told is None:
                raise
            return told

    async def _run(self, context: ToolContext[Any]) -> Any:
        named, judged, run = await self.read(context)
        facts = self.facts(context.tool_call_id, context.tool_arguments)
        call = self._toolbox.call(self.declared, context, named, judged, **facts)
        if _is_approved(context):
            await stopping(call.answer(True))
        if isinstance(running := await stopping(call.begin()), Replayed):
            return running.result
        async with running:
            result = await run()
            running.happened()
            with suppress(ValueError):  # it has no JSON form
                running.keep(to_jsonable_python(result) if self._is_structured(result) else as_read(result))
            return result

    def _is_structured(self, result: object) -> bool:
        parts = result if isinstance(result, list) else [result]
        is_content = any(isinstance(part, ToolOutputText | ToolOutputImage | ToolOutputFileContent) for part in parts)
        return is_content or self._tool.output_json_schema is not None


def _function_tool(tool: Tool | Callable[..., Any]) -> FunctionTool:
    if not isinstance(tool, FunctionTool):
        if not callable(tool):
            raise TypeError(f"a {type(tool).__name__} is not a function tool, so no guard can stand before it")
        return function_tool(tool)
    if tool._is_agent_tool:
        raise TypeError(f"{tool.name} is an agent: guard that agent's own tools")
    return tool


def _reader(function: Any, tool: FunctionTool) -> FunctionTool:
    """A tool that validates as `tool` does, and gives the arguments back."""

    @wraps(function if inspect.isroutine(function) else function.__call__)
    async def give_back(*args: Any, **kwargs: Any) -> Any:
        return args, kwargs

    return function_tool(
        give_back, name_override=tool.name, strict_mode=tool.strict_json_schema, failure_error_function=None
    )


def _is_approved(context: ToolContext[Any]) -> bool:
    """Whether this very call was. `is_tool_approved` also says yes to one that only follows an `always_approve`."""
    call_id = context.tool_call_id
    return any(call_id in record.approved for record in context._approvals.values())


def _is_unchanged(judged: dict[str, Any], given: dict[str, Any]) -> bool:
    try:
        return bool(json.loads(_native.dumps(Judged(judged))) == given)
    except BadRequest:
        return False


def _context(own: object, name: str, call_id: str, text: str) -> ToolContext[Any]:
    return ToolContext(own, tool_name=name, tool_call_id=call_id, tool_arguments=text)


async def _call_of(user: User, interruption: ToolApprovalItem) -> ToolCall | None:
    for tool in interruption.agent.tools:
        if isinstance(tool, FunctionTool) and tool.qualified_name == interruption.qualified_name:
            gate, call_id = getattr(tool.on_invoke_tool, "__self__", None), interruption.call_id
            if isinstance(gate, _Gate) and call_id:
                try:
                    named, judged, _ = await gate.read(_context(None, tool.name, call_id, interruption.arguments or ""))
                except ModelBehaviorError:
                    return None
                return gate.declared.call(user, named, judged, None, **gate.facts(call_id, interruption.arguments))
    return None
