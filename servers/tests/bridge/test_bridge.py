"""The bridge, as the official Python client sees it. PARLEY names the program."""

import json
import os
import re
import subprocess
from contextlib import contextmanager

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

PARLEY = os.environ["PARLEY"]


@contextmanager
def shop(env, port="0"):
    command = [PARLEY, "examples", "shop", "--json", "--port", port]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())[0]["url"]
        finally:
            server.kill()


@pytest.mark.asyncio
@pytest.mark.parametrize(("mode", "revision"), [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
async def test_read_preview_commit_approval_and_restart(tmp_path, mode, revision):
    env = {"PARLEY_HOME": str(tmp_path)}
    subprocess.run([PARLEY, "init", "--no-passphrase"], env=env, check=True)
    bridge = stdio_client(StdioServerParameters(command=PARLEY, args=["mcp"], env=env))
    async with Client(bridge, mode=mode) as client:

        async def call(tool, *, fails=False, **arguments):
            result = await client.call_tool(f"parley_{tool}", {"service": "shop.example", **arguments})
            assert result.is_error == fails, result.content[0].text
            return result.content[0].text

        async def preview(**params):
            return re.search(r"\[(p_.+?)\]", await call("intent", capability="shop.order", params=params))[1]

        assert client.protocol_version == revision
        assert (await client.list_tools()).tools[0].name == "parley_search"
        with shop(env) as url:
            subprocess.run([PARLEY, "add", url], env=env, check=True)
            assert "s1,Assam 50 g,4.50 USD" in await call("ask", capability="shop.search")
            assert "shop_order" in [tool.name for tool in (await client.list_tools()).tools]
            assert (await client.call_tool("shop_order", {"sku": "s2"})).content[0].text.startswith("✓ Order 1")
            small, large = await preview(sku="s1"), await preview(sku="s7", quantity=4)
            assert (await call("commit", proposal=small)).startswith("✓ Order 1")
            command = re.search(r"`parley (approve \w+)`", await call("commit", proposal=large, fails=True))[1]

        assert "unavailable" in await call("ask", capability="shop.search", fails=True)
        subprocess.run([PARLEY, *command.split(), "--yes"], env=env, check=True)
        with shop(env, port=url.rsplit(":", 1)[1]):
            assert (await call("commit", proposal=large)).startswith("✓ Order 4")
