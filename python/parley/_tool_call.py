"""One call of a described function, as `gated` and the frameworks' adapters bring it to a guard."""

import inspect
import json
from collections.abc import Collection, Mapping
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
from ._guard import Guard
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
        wait: int = 0,
    ) -> None:
        described = dict(tool)
        try:
            self._options = {
                key: by_name(described.pop(key, None), names, key) for key in ("summary", "idempotency_key")
            }
            rule("tool_declaration", {"tool": described, "arguments": judged})
        except BadRequest as error:
            raise BadRequest(f"{capability}: {error}", error.field) from None
        if not (isinstance(service, str) and service):
            raise BadRequest("service: must be a name", "service")
        self._fixed = {"service": service, "capability": capability, "tool": described, "wait": wait}

    def call(
        self, actor: object, named: Mapping[str, Any], judged: Mapping[str, Any], labels: object, **more: object
    ) -> "ToolCall":
        """`actor` may have to be awaited. `judged` is that part of the `named` arguments which a model can choose."""
        options = {key: value_for(named) for key, value_for in self._options.items()}
        return ToolCall(actor, self._fixed | options | more | {"arguments": Judged(judged), "labels": labels})


class ToolCall:
    def __init__(self, actor: object, subject: dict[str, Any]) -> None:
        self._actor, self._subject = actor, subject

    @property
    def has_key(self) -> bool:
        return any(self._subject.get(key) is not None for key in ("idempotency_key", "call_id"))

    def digest(self) -> str:
        """A name for exactly this call, since a provider may give one id to several."""
        named = [self._subject[key] for key in ("call_id", "capability", "arguments")]
        return sha256(json.dumps(json.loads(_native.dumps(named)), sort_keys=True).encode()).hexdigest()

    async def check(self) -> Decision:
        return await (await self._guard())._check("tool_check", self._subject | {"idempotency_key": None}, local_disk())

    async def ask(self) -> dict[str, Any] | None:
        """If it needs approval, files the request and says what to ask. Every other fault is left for `begin`."""
        guard = await self._guard()
        try:
            await guard._reserve("tool_ask", self._subject, local_disk())
        except ConsentRequired as fault:
            if fault.approval:
                frame = fault.reply.frame
                return {
                    "request": fault.approval.id,
                    "summary": frame["consent"]["summary"],
                    "reason": frame["message"],
                }
        except (Fault, BadRequest):
            pass
        return None

    async def answer(self, approve: bool, reason: str | None = None) -> None:
        """Signs the answer to the request that this call filed, if there is one. A bare guard can sign nothing."""
        await self._guard()
        if isinstance(self._actor, User):
            await self._actor._do("answer_call", call=self._subject, approve=approve, reason=reason)

    async def begin(self) -> Running | Replayed:
        guard, judged = await self._guard(), _native.dumps(self._subject)
        reserved = await guard._reserve("tool", json.loads(judged), local_disk())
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
