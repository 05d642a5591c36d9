"""Grants in A2A messages. It needs the extra `a2a`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from a2a.client import ClientCallContext, ClientCallInterceptor
from a2a.client.interceptors import AfterArgs, BeforeArgs
from a2a.client.service_parameters import ServiceParametersFactory, with_a2a_extensions
from a2a.types import AgentExtension, Message
from google.protobuf.json_format import MessageToDict

from ._guard import Guard
from ._json import Duration, seconds
from ._words import Outcome

__all__ = ["EXTENSION", "Authority", "Interceptor", "check", "extension"]

EXTENSION = "urn:parley:a2a:authority:1"
"""The extension's URI, which is also the context's key in a message's metadata."""


@dataclass(frozen=True)
class Authority:
    """For whom a message's sender acts."""

    principal: str
    agent: str
    verified: bool | None
    """Whether one of your `authorities` has verified the person, or vouches for them. `None` if none was heard."""
    scope: list[str]
    """What the grant permits, in words."""
    expires: int | None
    grant: str
    """With `statements`, and `agent` as the holder, this lets `Guard.run_for` judge what the message asks for."""
    statements: list[str]


def extension(id: str, *, required: bool = True) -> AgentExtension:
    """The entry for an agent card's `capabilities.extensions`."""
    return AgentExtension(
        uri=EXTENSION, description="Says for whom the sender acts", required=required, params={"id": id}
    )


class Interceptor(ClientCallInterceptor):
    """Judges a client's messages and webhooks, and attaches the context. Put it after any that edits parts."""

    def __init__(self, guard: Guard, to: str, *, read: bool = False, wait: Duration = 0) -> None:
        """`to` is the receiver's id. It is never taken from a card, which could claim another agent's.

        A message is a `send`, unless `read` says that the receiver only answers questions.
        """
        self._guard, self._sender = guard, {"to": to, "read": read, "wait": seconds(wait)}

    async def before(self, args: BeforeArgs) -> None:
        if args.method in ("send_message", "send_message_streaming"):
            await self._attach(args)
        elif args.method == "create_task_push_notification_config":
            await self._judge({"webhook": args.input.url})
        # These only end something, which a stopped agent may do too.
        elif args.method not in ("cancel_task", "delete_task_push_notification_config"):
            await self._guard._reserve("a2a_follow", self._sender)

    async def _judge(self, sent: dict[str, Any]) -> dict[str, Any]:
        judged = await self._guard._reserve("a2a_attach", {"sender": self._sender, **sent})
        self._guard._settle(judged["ticket"], Outcome.HAPPENED)
        return judged

    async def _attach(self, args: BeforeArgs) -> None:
        message, webhook = args.input.message, args.input.configuration.task_push_notification_config.url
        attached = await self._judge({"message": _json(message), "webhook": webhook})
        message.metadata[EXTENSION] = attached["context"]
        if EXTENSION not in message.extensions:
            message.extensions.append(EXTENSION)
        context = args.context or ClientCallContext()
        headers = ServiceParametersFactory.create_from(context.service_parameters, [with_a2a_extensions([EXTENSION])])
        args.context = context.model_copy(update={"service_parameters": headers})

    async def after(self, args: AfterArgs) -> None:
        pass


async def check(guard: Guard, message: Message | None, id: str, *, authorities: Sequence[str] = ()) -> Authority:
    """Checks a message's context, and raises `Fault` if it is missing, moved, replayed or no longer in force.

    A person whose grant one of the `authorities` checks need not be in the guard's `trust`.
    """
    fields = _json(message or Message())
    context = fields.pop("metadata", {}).get(EXTENSION)
    subject = {"receiver": {"id": id, "authorities": authorities}, "message": fields, "context": context}
    return Authority(**(await guard._reserve("a2a_check", subject))["authority"])


def _json(message: Message) -> dict[str, Any]:
    return dict(MessageToDict(message))
