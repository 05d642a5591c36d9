"""A client's way to its services: a shared connection or child process for each, or HTTP."""

from __future__ import annotations

import asyncio
import json
import ssl
from collections import defaultdict
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING, Any

from . import _limits, _native
from ._job import News
from ._lines import CHUNK_BYTES, lines
from ._loops import PerLoop
from ._plan import Refusal
from ._words import ErrorCode

if TYPE_CHECKING:
    import httpx

_readers: set[asyncio.Task[None]] = set()
"""The loop holds tasks weakly, and that of a client which was never closed must still end in order."""


class Transports:
    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._connections = PerLoop(lambda: _Connections(tls))

    async def send(self, exchange: dict[str, Any], news: News) -> str:
        return await self._connections.get().send(exchange, news)

    async def aclose(self) -> None:
        await self._connections.each(_Connections.aclose)


class _Connections:
    def __init__(self, tls: ssl.SSLContext | None) -> None:
        self._tls = tls
        self._links: dict[str, Link] = {}
        self._opening: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._http: httpx.AsyncClient | None = None

    async def send(self, exchange: dict[str, Any], news: News) -> str:
        address, frame = exchange["address"], exchange["frame"].encode()
        try:
            if address["transport"] == "http":
                return await self._post(address["url"], frame, news)
            return await (await self._link(address)).exchange(exchange["id"], frame, news)
        except Refusal as unsent:
            return _native.dumps({"refused": unsent})

    async def _link(self, address: dict[str, Any]) -> Link:
        name = address["command"][0] if "command" in address else f"{address['host']}:{address['port']}"
        key = repr(address)
        async with self._opening[key]:
            if key in self._links and not self._links[key].is_open:
                await self._links.pop(key).aclose()
            if key not in self._links:
                try:
                    async with asyncio.timeout(_limits.TRANSFER_SECONDS):
                        self._links[key] = await self._open(address)
                except OSError as error:
                    raise _unreachable(name, error) from error
            return self._links[key]

    async def _open(self, address: dict[str, Any]) -> Link:
        if address["transport"] == "tcp":
            tls = self._context() if address["tls"] else None
            return Link(*await asyncio.open_connection(address["host"], address["port"], ssl=tls))
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(*address["command"], stdin=pipe, stdout=pipe)
        assert child.stdout and child.stdin
        return Link(child.stdout, child.stdin, child)

    def _context(self) -> ssl.SSLContext:
        self._tls = self._tls or ssl.create_default_context()
        return self._tls

    async def _post(self, url: str, frame: bytes, news: News) -> str:
        import httpx  # which takes longer to import than all of this package

        timeout = httpx.Timeout(None, connect=_limits.TRANSFER_SECONDS)
        # A service's id is pinned to its address, so frames go there and to no proxy.
        self._http = self._http or httpx.AsyncClient(verify=self._context(), timeout=timeout, trust_env=False)
        headers = {"content-type": "application/json", "accept": "application/x-ndjson", "accept-encoding": "identity"}
        try:
            async with self._http.stream("POST", url, content=frame, headers=headers) as response:
                if response.status_code not in (200, 413):
                    raise ConnectionError(f"the answer has HTTP status {response.status_code}")
                chunks = response.aiter_raw()
                async with aclosing(lines(lambda: anext(chunks, b""))) as replies:
                    async for line in replies:
                        _, is_event, answer = _read_reply(line)
                        if not is_event:
                            await _finish(chunks)
                            return answer
                        news.offer(answer)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise _unreachable(url, error) from error
        raise ConnectionError("the answer ended before its final reply")

    async def aclose(self) -> None:
        links, http, self._links, self._http = self._links, self._http, {}, None
        for link in links.values():
            await link.aclose()
        if http:
            await http.aclose()


async def _finish(chunks: Any) -> None:
    """Reads a body's end, without which its connection cannot be used again."""
    with suppress(Exception):
        await asyncio.wait_for(anext(chunks, b""), 0.1)


class Link:
    """A stream on which many requests are in flight at once."""

    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        child: asyncio.subprocess.Process | None = None,
    ) -> None:
        self._writer, self._child = writer, child
        self._waiting: dict[str, tuple[News, asyncio.Future[str]]] = {}
        self._reading = asyncio.create_task(self._read_replies(reader))
        _readers.add(self._reading)
        self._reading.add_done_callback(_readers.discard)

    @property
    def is_open(self) -> bool:
        return not self._reading.done() and not self._writer.is_closing()

    async def exchange(self, id: str, frame: bytes, news: News) -> str:
        final = asyncio.get_running_loop().create_future()
        self._waiting[id] = (news, final)
        try:
            if not self.is_open:
                raise ConnectionError("the connection closed")
            self._writer.write(frame + b"\n")
            await self._writer.drain()
            return str(await final)
        finally:
            if not final.cancel() and not final.cancelled():
                final.exception()  # so that asyncio does not report it as unseen
            del self._waiting[id]

    async def _read_replies(self, reader: asyncio.StreamReader) -> None:
        problem = "the connection closed"
        try:
            async with aclosing(lines(lambda: reader.read(CHUNK_BYTES))) as replies:
                async for line in replies:
                    self._deliver(*_read_reply(line))
        except OSError as error:
            problem = str(error) or "a reply took too long to arrive"
        finally:
            self._writer.close()
            for _, final in self._waiting.values():
                if not final.done():
                    final.set_exception(ConnectionError(problem))

    def _deliver(self, re: str, is_event: bool, answer: str) -> None:
        if re == "?" and len(self._waiting) == 1:
            [re] = self._waiting
        news, final = self._waiting.get(re, (None, None))
        if news and is_event:
            news.offer(answer)
        elif final and not final.done():
            final.set_result(answer)

    async def aclose(self) -> None:
        self._writer.close()
        if self._child:
            try:
                await asyncio.wait_for(self._child.wait(), _limits.TRANSFER_SECONDS)
            except TimeoutError:
                with suppress(ProcessLookupError):
                    self._child.kill()
                await self._child.wait()
        else:
            try:
                await asyncio.wait_for(self._writer.wait_closed(), 1)
            except OSError:
                self._writer.transport.abort()
        self._reading.cancel()
        await asyncio.wait([self._reading])


def _read_reply(line: bytes | None) -> tuple[str, bool, str]:
    """Which request it answers, whether it is an event, and the answer for that job, which checks all the rest."""
    if line is None:
        raise ConnectionError("a reply is longer than a frame may be")
    try:
        text = line.decode()
        frame = json.loads(text)
        return str(frame.get("re")), frame.get("kind") == "EVENT", _native.dumps({"frame": text})
    except (ValueError, AttributeError, RecursionError):
        raise ConnectionError("a reply is not a Parley frame") from None


def _unreachable(name: str, error: Exception) -> Refusal:
    return Refusal(ErrorCode.UNAVAILABLE, f"cannot reach {name}: {str(error) or 'no answer in time'}")
