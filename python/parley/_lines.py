"""Frames from a stream of bytes."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable

from . import _limits

CHUNK_BYTES = 64 << 10


async def lines(read: Callable[[], Awaitable[bytes]]) -> AsyncGenerator[bytes | None]:
    """Each line that is not blank, or None for one that is too long to keep. `read` gives nothing at the end.

    Raises `TimeoutError` if a line that has begun takes too long to end.
    """
    line, is_skipping, deadline = bytearray(), False, None
    while True:
        async with asyncio.timeout_at(deadline):
            chunk = await read()
        *ends, start = (chunk or b"\n").split(b"\n")
        for end in ends:
            line += end
            if not is_skipping and line.strip():
                yield None if _is_too_long(line) else bytes(line.removesuffix(b"\r"))
            line, is_skipping, deadline = bytearray(), False, None
        if not chunk:
            return
        if not is_skipping:
            line += start
        if _is_too_long(line):
            line, is_skipping = bytearray(), True
            yield None
        if start and deadline is None:
            deadline = asyncio.get_running_loop().time() + _limits.TRANSFER_SECONDS


def _is_too_long(line: bytearray) -> bool:
    return len(line) - line.endswith(b"\r") > _limits.MAX_FRAME_BYTES
