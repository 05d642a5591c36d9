"""Serving over HTTP, in any ASGI server that runs on asyncio."""

import asyncio
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import suppress
from typing import Any, TypeAlias
from urllib.parse import quote

from . import _limits, _native
from ._engine import rule
from ._job import News
from ._server import Answer

Message: TypeAlias = MutableMapping[str, Any]
Receive: TypeAlias = Callable[[], Awaitable[Message]]
Send: TypeAlias = Callable[[Message], Awaitable[None]]
App: TypeAlias = Callable[[Message, Receive, Send], Awaitable[None]]

NDJSON = "application/x-ndjson"


class AsgiApp:
    """Answers at `path` and at `/.well-known/parley`, and leaves all else to `fallback`."""

    def __init__(self, answer: Answer, close: Callable[[], Awaitable[None]], path: str, fallback: App | None) -> None:
        self._answer, self._close, self._path, self._fallback = answer, close, path, fallback
        self._requests: set[asyncio.Task[str]] = set()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._live(scope, receive, send)
        route = self._route(scope) if scope["type"] == "http" else None
        if self._fallback and (route is None or route.get("status") == 404):
            return await self._fallback(scope, receive, send)
        if route is None:
            return await send({"type": "websocket.close"})
        # Some servers raise once the client has gone, and so does a client that is too slow to read.
        with suppress(OSError):
            await self._follow(route, scope, receive, send)

    def _route(self, scope: Message) -> Any:
        path, root = scope["path"], scope.get("root_path", "")
        path = path.removeprefix(root) if f"{path}/".startswith(f"{root}/") else path
        head = {
            "method": scope["method"],
            "target": f"{quote(path, errors='replace')}?{scope['query_string'].decode('latin-1')}",
            "content_type": dict(scope["headers"]).get(b"content-type", b"").decode("latin-1"),
            "endpoint": quote(self._path),
        }
        return rule("route", head)

    async def _follow(self, route: dict[str, Any], scope: Message, receive: Receive, send: Send) -> None:
        if route["route"] == "refuse":
            headers = {"allow": route["allow"]} if route["allow"] else {}
            return await _send_whole(send, route["status"], "text/plain; charset=utf-8", route["text"], **headers)
        if route["route"] == "discover":
            asked = {"budget": route["budget"], "endpoint": quote(scope.get("root_path", "") + self._path)}
            brief = await self._answer("discover", _native.dumps(asked).encode(), _ignore)
            return await _send_whole(send, 200, "application/json", brief)
        try:
            async with asyncio.timeout(_limits.TRANSFER_SECONDS):
                frame = await _read_body(receive)
        except TimeoutError:
            return await _send_whole(send, 408, "text/plain; charset=utf-8", "request timeout", connection="close")
        if frame is None:
            return await _send_whole(send, 413, NDJSON, await self._answer("oversized", b"", _ignore))
        await self._stream(frame, send)

    async def _stream(self, frame: bytes, send: Send) -> None:
        # A task of its own, which ends properly even if the client goes or the server cancels this one.
        events = News()
        request = asyncio.create_task(self._answer("handle", frame, events.offer))
        self._requests.add(request)
        request.add_done_callback(self._requests.discard)
        request.add_done_callback(lambda _: events.put(""))

        if not (event := await events.take()):
            return await _send_whole(send, 200, NDJSON, request.result())
        await _start(send, 200, NDJSON)
        while event:
            await _send_line(send, event, more=True)
            event = await events.take()
        await _send_line(send, request.result())

    async def _live(self, scope: Message, receive: Receive, send: Send) -> None:
        async def receive_and_close() -> Message:
            message = await receive()
            if message["type"] == "lifespan.shutdown":
                if self._requests:
                    await asyncio.wait(self._requests)
                await self._close()
            return message

        if self._fallback:
            return await self._fallback(scope, receive_and_close, send)
        for stage in ("startup", "shutdown"):
            await receive_and_close()
            await send({"type": f"lifespan.{stage}.complete"})


async def _read_body(receive: Receive) -> bytes | None:
    """None if it is too long."""
    body = bytearray()
    while True:
        message = await receive()
        if message["type"] != "http.request":
            raise ConnectionResetError
        body += message.get("body", b"")
        line_end = 2 if body.endswith(b"\r\n") else body.endswith((b"\r", b"\n"))
        if len(body) - line_end > _limits.MAX_FRAME_BYTES:
            return None
        if not message.get("more_body"):
            return bytes(body).rstrip(b"\r\n")


async def _start(send: Send, status: int, media_type: str, **others: str) -> None:
    headers = {"content-type": media_type, "cache-control": "no-store", "x-content-type-options": "nosniff", **others}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": status, "headers": encoded})


async def _send_line(send: Send, line: str, *, more: bool = False) -> None:
    async with asyncio.timeout(_limits.TRANSFER_SECONDS):
        await send({"type": "http.response.body", "body": line.encode() + b"\n", "more_body": more})


async def _send_whole(send: Send, status: int, media_type: str, line: str, **headers: str) -> None:
    await _start(send, status, media_type, **headers, **{"content-length": str(len(line.encode()) + 1)})
    await _send_line(send, line)


def _ignore(event: str) -> None:
    pass
