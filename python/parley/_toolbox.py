"""What the frameworks' adapters share."""

import os
from collections.abc import Awaitable, Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Required, TypeAlias, TypedDict, TypeVar, Unpack

from ._engine import rule
from ._errors import BadRequest
from ._gated import Tool
from ._plan import Refusal
from ._reply import Fault
from ._results import is_json
from ._tool_call import Actor, Declared, ToolCall, require_labels
from ._words import ErrorCode

T = TypeVar("T")

Chooser: TypeAlias = Actor | Callable[[Any], Actor | Awaitable[Actor]]
"""A `User`, a `Guard`, or a function of the framework's context that gives one."""


class Options(TypedDict, total=False):
    service: Required[str]
    """What grants call the place where these tools act."""
    tools: Mapping[str, Tool] | os.PathLike[str]
    """Each tool's description by name, or the path of a tools file. A tool that has none is undescribed."""
    labels: Mapping[str, str] | Callable[[Any], Mapping[str, str]]
    """For the log. It may be a function of the framework's context."""


class Stopped(Exception):
    """A call that did not run. Its text is for the model."""


class Toolbox:
    def __init__(self, user: Chooser, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__:
            raise TypeError(f"there is no option {min(unknown)}")
        if "service" not in options:
            raise TypeError("the option service is required")
        if not callable(user) and not isinstance(user, Actor):
            raise TypeError(f"expected a User, a Guard or a function that gives one, not {type(user).__name__}")
        tools = options.get("tools", {})
        self._tools = tools if isinstance(tools, Mapping) else rule("tools_file", Path(tools).read_text("utf-8"))
        self._user, self._service, self._labels = user, options["service"], options.get("labels")
        require_labels(self._labels)
        for name in self._tools:
            self.declare(name, None)

    def require_among(self, names: Collection[str]) -> None:
        if unknown := self._tools.keys() - set(names):
            raise BadRequest(f"tools: there is no tool {min(unknown)}, only {', '.join(sorted(names))}", "tools")

    def declare(
        self,
        name: str,
        judged: Collection[str] | None,
        names: Collection[str] | None = None,
        hints: Mapping[str, Any] | None = None,
    ) -> Declared:
        return Declared(self._service, name, self._tools.get(name, {}), judged, names, hints)

    def call(
        self, declared: Declared, context: object, named: Mapping[str, Any], judged: Mapping[str, Any], **more: object
    ) -> ToolCall:
        user = self._user(context) if callable(self._user) else self._user
        labels = self._labels(context) if callable(self._labels) else self._labels
        return declared.call(user, named, judged, labels, **more)


async def stopping(step: Awaitable[T]) -> T:
    """A step of the guard's, whose faults are for the model."""
    try:
        return await step
    except Fault as fault:
        raise Stopped(fault.advice) from fault
    except Refusal as refusal:
        raise Stopped(advice(refusal)) from refusal
    except BadRequest as error:
        raise Stopped(advice(Refusal(ErrorCode.INVALID_PARAMS, str(error)))) from error


def advice(stopped: Stopped | Refusal) -> str:
    if isinstance(stopped, Stopped):
        return str(stopped)
    return str(rule("advice", {name: value for name, value in stopped._json().items() if value}))


def as_read(result: object) -> object:
    """What a model reads of a result, in the frameworks that show it whatever is not JSON as text."""
    return result if is_json(result) else str(result)


def names_in(schema: Mapping[str, Any]) -> list[str] | None:
    """The arguments that a JSON Schema names, unless it leaves them open."""
    return list(schema["properties"]) if "properties" in schema and not schema.get("additionalProperties") else None
