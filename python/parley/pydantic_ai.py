"""A guard in front of a Pydantic AI toolset. It needs the extra `pydantic-ai`."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Unpack

from pydantic import ValidationError
from pydantic_ai import ApprovalRequired, CallDeferred, FunctionToolset, RunContext, Tool, ToolReturn
from pydantic_ai.exceptions import ToolFailed
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool, WrapperToolset
from pydantic_core import to_jsonable_python

from ._arguments import Parameters
from ._plan import Refusal
from ._tool_call import Declared, Replayed, ToolCall, Waiting
from ._toolbox import Chooser, Options, Stopped, Toolbox, advice, names_in, stopping

__all__ = ["guarded"]


def guarded(
    toolset: AbstractToolset[Any] | Iterable[Tool[Any] | Callable[..., Any]], user: Chooser, **options: Unpack[Options]
) -> AbstractToolset[Any]:
    """A toolset whose calls are judged, and deferred for approval. A function as `user` gets the `RunContext`."""
    if isinstance(toolset, AbstractToolset):
        return _Guarded(toolset, Toolbox(user, **options))
    wrapper = _Guarded(FunctionToolset(list(toolset)), Toolbox(user, **options))
    wrapper.declare({})
    return wrapper


@dataclass
class _Guarded(WrapperToolset[Any]):
    toolbox: Toolbox
    declared: dict[str, Declared] = field(default_factory=dict)

    def declare(self, tools: dict[str, ToolsetTool[Any]]) -> None:
        """A toolset may show other tools at each step, so those that it hides count too."""
        functions: dict[str, Callable[..., Any]] = {}

        def collect(leaf: AbstractToolset[Any]) -> None:
            if isinstance(leaf, FunctionToolset):
                functions.update((name, tool.function) for name, tool in leaf.tools.items())

        self.wrapped.apply(collect)
        self.toolbox.require_among({*tools, *functions, *self.declared})
        for name in {*tools, *functions} - self.declared.keys():
            function = functions.get(getattr(tools.get(name), "original_name", None) or name)
            parameters = Parameters(function) if function else None
            names = parameters.judged_names if parameters else None
            if names is None and not function and not functions:
                names = names_in(tools[name].tool_def.parameters_json_schema)
            self.declared[name] = self.toolbox.declare(name, names, names, parameters.hints if parameters else None)

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await super().get_tools(ctx)
        self.declare(tools)
        await self._record_denials(ctx, tools)
        return tools

    async def call_tool(
        self, name: str, tool_args: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> Any:
        call = self._call(name, tool_args, ctx, tool, ctx.tool_call_id)
        try:
            if ctx.tool_call_approved:
                await stopping(call.answer(True))
            if isinstance(running := await stopping(call.begin(may_ask=not ctx.tool_call_approved)), Replayed):
                return running.result
            async with running:
                try:
                    result = await super().call_tool(name, tool_args, ctx, tool)
                except ApprovalRequired:
                    running.suspend()
                    raise
                except CallDeferred:  # its result will come from elsewhere, and it is not called again
                    running.happened()
                    raise
                running.happened()
                with suppress(ValueError):  # it has no JSON form
                    running.keep(to_jsonable_python(result.return_value if isinstance(result, ToolReturn) else result))
                return result
        except Waiting as waiting:
            raise ApprovalRequired(waiting.question) from None
        except (Stopped, Refusal) as stopped:
            raise ToolFailed(advice(stopped)) from stopped

    def _call(
        self, name: str, arguments: dict[str, Any], ctx: RunContext[Any], tool: ToolsetTool[Any], call_id: str | None
    ) -> ToolCall:
        """The conversation's id is no part of the key: a first turn that is tried again gets a new one."""
        schema = tool.tool_def.parameters_json_schema
        facts = {"call_id": call_id, "schema": schema, "sent": _sent(ctx, call_id, tool, arguments)}
        return self.toolbox.call(self.declared[name], ctx, arguments, arguments, **facts)

    async def _record_denials(self, ctx: RunContext[Any], tools: dict[str, ToolsetTool[Any]]) -> None:
        """A call that was denied reaches no toolset, so it is found in the step that has just ended."""
        parts: list[object] = []
        for message in reversed(ctx.messages):
            parts += message.parts
            if isinstance(message, ModelResponse):
                break
        denied = {
            part.tool_call_id: part for part in parts if isinstance(part, ToolReturnPart) and part.outcome == "denied"
        }
        for part in parts:
            if isinstance(part, ToolCallPart) and part.tool_call_id in denied and (tool := tools.get(part.tool_name)):
                with suppress(ValidationError, Stopped):
                    arguments = tool.args_validator.validate_json(
                        part.args_as_json_str(), context=ctx.validation_context
                    )
                    call = self._call(part.tool_name, arguments, ctx, tool, part.tool_call_id)
                    await stopping(call.answer(False, str(denied[part.tool_call_id].content)))


def _sent(ctx: RunContext[Any], call_id: str | None, tool: ToolsetTool[Any], arguments: dict[str, Any]) -> object:
    """The arguments as the model wrote them, if just one call of its last reply has this id and nobody edited it."""
    reply = next((message.parts for message in reversed(ctx.messages) if isinstance(message, ModelResponse)), ())
    calls = [part for part in reply if isinstance(part, ToolCallPart) and part.tool_call_id == call_id]
    if len(calls) != 1:
        return None
    if ctx.tool_call_approved:
        # `override_args` leaves no mark. It shows as a difference that two readings of the call do not have.
        read = partial(tool.args_validator.validate_json, calls[0].args_as_json_str(), context=ctx.validation_context)
        with suppress(ValidationError):
            if arguments != read() == read():
                return None
    return calls[0].args_as_dict()
