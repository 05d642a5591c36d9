"""Carries the OpenAPI mapping's requests to files and servers. It follows no redirect and repeats nothing."""

import asyncio
import socket
from base64 import b64decode
from collections.abc import Awaitable, Callable, Iterable
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpcore

from . import _limits

Trace = Callable[[str, object], Awaitable[None]]
Refusal = Callable[[list[str]], str | None]
"""Says why a guarded request may not go to these addresses, if it may not."""


class Outbound:
    def __init__(self, refusal: Refusal) -> None:
        # Apart, so that a guarded request never gets a connection that was not judged.
        self._open = httpcore.AsyncConnectionPool(max_connections=None)
        self._guarded = httpcore.AsyncConnectionPool(max_connections=None, network_backend=_PublicOnly(refusal))

    async def send(self, request: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        """The outcome, and the body."""
        is_sent = False

        async def trace(event: str, _: object) -> None:
            nonlocal is_sent
            is_sent |= event == "http11.send_request_headers.started"

        try:
            if request["url"].startswith("file:"):
                return {"response": {"status": 200}}, await asyncio.to_thread(_read_file, request)
            async with asyncio.timeout(request["timeout"]):
                return await self._exchange(request, trace)
        except (OSError, httpcore.NetworkError, httpcore.ProtocolError, httpcore.TimeoutException) as error:
            return {"failure": {"interrupted" if is_sent else "not_sent": _why(error)}}, b""

    async def _exchange(self, request: dict[str, Any], trace: Trace) -> tuple[dict[str, Any], bytes]:
        method, url = request["method"], urlsplit(request["url"])
        # Given in parts, since httpcore's own parser drops what follows a `;` in the last segment.
        target = url.path + (f"?{url.query}" if url.query else "")
        # It holds for TCP and again for TLS, and must come first: a handshake that is cancelled leaves its socket open.
        connect = min(_limits.API_CONNECT_SECONDS, request["timeout"] / 3)
        async with (self._guarded if request["public_only"] else self._open).stream(
            method,
            httpcore.URL(scheme=url.scheme, host=url.hostname or "", port=url.port, target=target),
            headers=[("Host", url.netloc), *map(tuple, request["headers"])],
            content=None if method == "GET" else b64decode(request["body"] or ""),
            extensions={"timeout": {"connect": connect}, "trace": trace},
        ) as response:
            peer = response.extensions["network_stream"].get_extra_info("server_addr")
            headers = [[part.decode(errors="replace") for part in header] for header in response.headers]
            body = bytearray()
            async with aclosing(response.aiter_stream()) as chunks:  # type: ignore[type-var]
                async for chunk in chunks:
                    body += chunk
                    if len(body) > request["max_bytes"]:
                        break
        head = {"status": response.status, "headers": headers, "peer": peer and _without_zone(peer[0])}
        return {"response": head}, bytes(body)

    async def aclose(self) -> None:
        await self._open.aclose()
        await self._guarded.aclose()


class _PublicOnly(httpcore.AsyncNetworkBackend):
    """The addresses that are judged are the ones that are connected to, so a name cannot change in between."""

    def __init__(self, refusal: Refusal) -> None:
        self._refusal = refusal

    async def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[Any] | None = None,
    ) -> httpcore.AsyncNetworkStream:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except OSError as error:
            raise httpcore.ConnectError(error) from error
        addresses = [_without_zone(str(address[0])) for *_, address in found]
        if why := self._refusal(addresses):
            raise httpcore.ConnectError(why)
        for address in addresses[:-1]:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await httpcore.AnyIOBackend().connect_tcp(address, port, timeout)
        return await httpcore.AnyIOBackend().connect_tcp(addresses[-1], port, timeout)


def _read_file(request: dict[str, Any]) -> bytes:
    with open(url2pathname(urlsplit(request["url"]).path), "rb") as file:
        return file.read(request["max_bytes"] + 1)


def _why(error: Exception) -> str:
    return (str(error) or type(error).__name__).encode(errors="replace").decode()


def _without_zone(address: str) -> str:
    return address.partition("%")[0]
