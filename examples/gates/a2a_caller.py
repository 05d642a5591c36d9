"""Sends the desk at the URL in its argument one message, as the agent in PARLEY_HOME."""

import asyncio
import sys

import parley.a2a
from a2a.client import create_client
from a2a.helpers import get_stream_response_text, new_data_part, new_message, new_raw_part, new_text_part
from a2a.types import Role, SendMessageRequest
from parley import Guard


async def main(url: str) -> None:
    parts = [
        new_text_part("A table for two, s'il vous plaît"),
        new_data_part({"guests": 2, "hours": 1.5}),
        new_raw_part(b"\x00\xff"),
    ]
    async with Guard() as guard:
        client = await create_client(url, interceptors=[parley.a2a.Interceptor(guard, to="desk.example")])
        async for reply in client.send_message(SendMessageRequest(message=new_message(parts, role=Role.ROLE_USER))):
            print(get_stream_response_text(reply))
        await client.close()


asyncio.run(main(sys.argv[1]))
