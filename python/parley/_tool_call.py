"""One call of a described function, as `gated` and the frameworks' adapters bring it to a guard."""

import inspect
import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, TypeAlias

from . import _native
from ._admin import User
from ._arguments import Judged, by_name
from ._decision import Decision
from ._disk import local_disk
from ._engine import rule
from ._errors import BadRequest
from ._fields import require_fields
from ._guard import Guard
from ._json import Duration, seconds
from ._plan import Refusal
from ._reply import ConsentRequired, Fault
from ._running import Running
from ._words import ErrorCode, Outcome

Actor: TypeAlias = Guard | User


@dataclass(frozen=True)
class Replayed:
    """The result of a call that has run before."""

    result: Any


class Declared:
    """A function's description, which has been checked against the names of its parameters where those are known."""

    def __init__(
        self,
        service: str,
        capability: str,
        tool: Mapping[str, Any],
        judged: Collection[str] | None,
        names: Collection[str] | None,
        hints: Mapping[str, Any] | None = None,
        wait: Duration = 0,
    ) -> None:
        described = dict(tool)
        try:
            for key in ("summary", "idempotency_key"):
                if not ((given := tool.get(key)) is None or callable(given) or (isinstance(given, str) and given)):
                    raise BadRequest(f"{key}: must be some text, or a function that gives it", key)
            self._options = {
                key: by_name(described.pop(key, None), names, key) for key in ("summary", "idempotency_key")
            }
            rule("tool_declaration", {"tool": described, "arguments": judged})
            require_fields(described, hints or {})
        except BadRequest as error:
            raise BadRequest(f"{capability}: {error}", error.field) from None
        for key, name in {"service": service, "capability": capability}.items():
            if not (isinstance(name, str) and name):
                raise BadRequest(f"{key}: must be a name", key)
        if type(wait := seconds(wait)) not in (int, float) or not 0 <= wait < 2**32 or wait % 1:
            raise BadRequest("wait: must be a timedelta or whole seconds, from 0 to 136 years", "wait")
        self._fixed = {"service": service, "capability": capability, "tool": described, "wait": wait}

    def call(
        self,
        actor: object,
        named: Mapping[str, Any],
        judged: Mapping[str, Any],
        labels: object,
        *,
        sent: object = None,
        **more: object,
    ) -> "ToolCall":
        """`actor` may have to be awaited. `judged` is that part of the `named` arguments which a model can choose.

        `sent` is what the model wrote. A default may be new each time, and must not make a replay another call.
        """
        options = {key: value_for(named) for key, value_for in self._options.items()}
        subject = self._fixed | options | more | {"arguments": Judged(judged), "labels": labels}
        return ToolCall(actor, subject | {"sent": _readable(sent)})


def _readable(sent: object) -> object:
    """A schema may drop or coerce what the core would refuse, such as a huge number or half a surrogate pair."""
    with suppress(BadRequest):
        return json.loads(_native.dumps([Judged(sent)]))[0]
    with suppress(TypeError, ValueError, RecursionError):
        return sha256(json.dumps(sent, sort_keys=True).encode()).hexdigest()
    return None  # no model wrote it, so the core makes a key of what is judged


def require_labels(labels: object) -> None:
    is_text = isinstance(labels, Mapping) and all(isinstance(each, str) for pair in labels.items() for each in pair)
    if not (labels is None or callable(labels) or is_text):
        raise BadRequest("labels: must map text to text, or be a function that gives such a map", "labels")


class Waiting(Exception):
    """A call has filed a request, and its framework can ask this `question`."""

    def __init__(self, question: dict[str, Any]) -> None:
        self.question = question


class ToolCall:
    def __init__(self, actor: object, subject: dict[str, Any]) -> None:
        self._actor, self._subject = actor, subject

    @property
    def has_key(self) -> bool:
        return any(self._subject.get(key) is not None for key in ("idempotency_key", "call_id"))

    def digest(self) -> str:
        """A name for exactly this call, since a provider may give one id to several."""
        return _digest([self._subject[key] for key in ("call_id", "capability", "arguments")])

    async def check(self) -> Decision:
        afresh = self._subject | {"idempotency_key": None, "sent": None}
        return await (await self._guard())._check("tool_check", afresh, local_disk())

    async def ask(self) -> dict[str, Any] | None:
        """If it needs approval, files the request and says what to ask. Every other fault is left for `begin`."""
        guard = await self._guard()
        try:
            await guard._reserve("tool_ask", self._subject, local_disk())
        except Fault as fault:
            return _question(fault)
        except BadRequest:
            pass
        return None

    async def answer(self, approve: bool, reason: str | None = None) -> None:
        """Signs the answer to the request that this call filed, if there is one. A bare guard can sign nothing."""
        await self._guard()
        if isinstance(self._actor, User):
            await self._actor._do("answer_call", call=self._subject, approve=approve, reason=reason)

    async def begin(self, *, may_ask: bool = False) -> Running | Replayed:
        """If it `may_ask`, a need for approval raises `Waiting`. No parallel call can come between, as after `ask`."""
        guard, judged = await self._guard(), _native.dumps(self._subject)
        try:
            reserved = await guard._reserve("tool", json.loads(judged), local_disk())
        except Fault as fault:
            if may_ask and (question := _question(fault)):
                raise Waiting(question) from None
            raise
        if replayed := reserved.get("replayed"):
            return Replayed(replayed["result"])
        # Other tasks have been free to change them while the store answered.
        if not self._is_still(judged):
            await guard.settle(reserved["ticket"], Outcome.DID_NOT_HAPPEN)
            raise Refusal(ErrorCode.CONFLICT, "the arguments changed while they were being judged")
        return guard._attend(reserved, has_key=self.has_key)

    def _is_still(self, judged: str) -> bool:
        try:
            return _native.dumps(self._subject) == judged
        except BadRequest:
            return False

    async def _guard(self) -> Guard:
        if inspect.isawaitable(self._actor):
            self._actor = await self._actor
        if not isinstance(self._actor, Actor):
            raise TypeError(f"a call must be given a Guard or a User, not {type(self._actor).__name__}")
        return self._actor.guard if isinstance(self._actor, User) else self._actor


def _question(fault: Fault) -> dict[str, Any] | None:
    if not (isinstance(fault, ConsentRequired) and fault.approval):
        return None
    frame = fault.reply.frame
    return {"request": fault.approval.id, "summary": frame["consent"]["summary"], "reason": frame["message"]}


def _digest(value: object) -> str:
    return sha256(json.dumps(json.loads(_native.dumps(value)), sort_keys=True).encode()).hexdigest()
