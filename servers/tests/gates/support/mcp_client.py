"""Calls tools with the official Python client. Its arguments are the gate's command and the calls, as JSON."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def main(gate, calls):
    async with Client(
        StdioServerParameters(command=gate["command"], args=gate["args"], env=dict(os.environ))
    ) as client:
        print(json.dumps([(await client.call_tool(*call)).content[0].text for call in calls]))


asyncio.run(main(*map(json.loads, sys.argv[1:])))
