"""Serving one frame a line, over TCP, TLS or stdio."""

import asyncio
import os
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from typing import Self, TypeAlias

from . import _limits
from ._lines import CHUNK_BYTES, lines

Answer: TypeAlias = Callable[[str, bytes, Callable[[str], None]], Coroutine[None, None, str]]
"""Runs one of a service's ops on its input, passing on its events, and returns the final reply."""


class Connection:
    """One peer. A request that has been read is worked on to its end, even if the peer goes."""

    def __init__(
        self, answer: Answer, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, *, may_idle: bool = False
    ) -> None:
        self._answer, self._reader, self._writer, self._may_idle = answer, reader, writer, may_idle
        self._requests: set[asyncio.Task[None]] = set()
        self._places = asyncio.Semaphore(_limits.MAX_IN_FLIGHT_PER_CONNECTION)
        self._reading = asyncio.create_task(self._read_requests())

    def stop_reading(self) -> None:
        self._reading.cancel()

    async def serve(self) -> None:
        try:
            await asyncio.wait([self._reading])
            if self._requests:
                await asyncio.wait(self._requests)
            self._writer.close()
            with suppress(OSError):
                await asyncio.wait_for(self._writer.wait_closed(), _limits.TRANSFER_SECONDS)
                return
        except asyncio.CancelledError:
            self._reading.cancel()
            self._writer.transport.abort()
            raise
        self._writer.transport.abort()

    async def _read_requests(self) -> None:
        with suppress(OSError):  # which includes timeouts
            async with aclosing(lines(self._read)) as frames:
                async for frame in frames:
                    await self._places.acquire()
                    request = asyncio.create_task(self._respond(frame))
                    self._requests.add(request)
                    request.add_done_callback(self._requests.discard)

    async def _read(self) -> bytes:
        while True:
            was_busy = bool(self._requests)
            try:
                async with asyncio.timeout(_limits.IDLE_SECONDS) as silence:
                    return await self._reader.read(CHUNK_BYTES)
            except TimeoutError:
                if not silence.expired() or not (was_busy or self._may_idle):
                    raise

    async def _respond(self, frame: bytes | None) -> None:
        try:
            self._write(await self._answer("oversized" if frame is None else "handle", frame or b"", self._emit))
            async with asyncio.timeout(_limits.TRANSFER_SECONDS):
                await self._writer.drain()
        except OSError:
            self._writer.transport.abort()
            self.stop_reading()
        finally:
            self._places.release()

    def _emit(self, event: str) -> None:
        # A peer that is not reading must hold up no commit, and fill no memory.
        if self._writer.transport.get_write_buffer_size() < _limits.MAX_FRAME_BYTES:
            self._write(event)

    def _write(self, line: str) -> None:
        if not self._writer.is_closing():
            self._writer.write(line.encode() + b"\n")


class Listener:
    """A service that is taking connections."""

    url: str
    """Where it listens, with the port that it got."""
    _server: asyncio.Server

    def __init__(self, answer: Answer) -> None:
        self._answer = answer
        self._connections: dict[asyncio.Task[None], Connection] = {}

    async def _open(self, host: str, port: int, tls: ssl.SSLContext | None) -> Self:
        patience = _limits.TRANSFER_SECONDS if tls else None
        self._server = await asyncio.start_server(
            self._accept, host, port, ssl=tls, ssl_handshake_timeout=patience, backlog=_limits.MAX_CONNECTIONS
        )
        port = self._server.sockets[0].getsockname()[1]
        self.url = f"{'parleys' if tls else 'parley'}://{f'[{host}]' if ':' in host else host}:{port}"
        return self

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= _limits.MAX_CONNECTIONS or not self._server.is_serving():
            writer.transport.abort()
            return
        connection = Connection(self._answer, reader, writer)
        serving = asyncio.create_task(connection.serve())
        self._connections[serving] = connection
        serving.add_done_callback(self._connections.pop)

    async def aclose(self) -> None:
        """Takes no more requests, and answers those that it has."""
        self._server.close()
        for connection in self._connections.values():
            connection.stop_reading()
        if self._connections:
            await asyncio.wait(self._connections)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def __repr__(self) -> str:
        return f"<Listener {self.url}>"


async def serve_stdio(answer: Answer) -> None:
    # asyncio cannot wait on a file, so threads copy between the standard streams and a socket.
    ours, theirs = socket.socketpair()
    sys.stdout.flush()
    output = os.dup(1)
    os.dup2(2, 1)  # A handler's print() must not land among the frames.
    threading.Thread(target=_copy_input, args=(theirs,), daemon=True).start()
    copying = threading.Thread(target=_copy_output, args=(theirs, output), daemon=True)
    copying.start()

    connection = Connection(answer, *await asyncio.open_connection(sock=ours), may_idle=True)
    serving = asyncio.create_task(connection.serve())
    try:
        await asyncio.shield(serving)
    finally:
        connection.stop_reading()
        await serving
        await asyncio.to_thread(copying.join, _limits.TRANSFER_SECONDS)


def _copy_input(to: socket.socket) -> None:
    with suppress(OSError):
        while chunk := os.read(0, CHUNK_BYTES):
            to.sendall(chunk)
        to.shutdown(socket.SHUT_WR)


def _copy_output(source: socket.socket, to: int) -> None:
    with suppress(OSError), source, open(to, "wb") as output:
        while chunk := source.recv(CHUNK_BYTES):
            output.write(chunk)
            output.flush()
