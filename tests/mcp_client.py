"""Calls every tool with the official client, over HTTP and then through `loggia mcp`."""

import asyncio
import os
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared._httpx_utils import create_mcp_http_client

loggia, url, work_item = sys.argv[1:]


async def drive(transport):
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        assert len((await session.list_tools()).tools) == 7

        async def call(name, **arguments):
            return (await session.call_tool(name, arguments)).structured_content

        summary = (await call("list_transcripts"))["transcripts"][0]
        print(
            summary["state"],
            (await call("read_transcript", id=summary["id"], types="agent"))["lines"][0]["content"],
            (await call("wait_for", id=summary["id"], state="idle"))["matched"],
            (await call("search_transcripts", q="zebra"))["hits"][0]["n"],
            (await call("file_history", path=summary["cwd"]))["edits"],
            "ok" if await call("list_sessions") else "refused",
            "ok" if await call("session_transcript", ref=work_item) else "refused",
        )


async def main():
    bearer = {"Authorization": f"Bearer {os.environ['LOGGIA_TOKEN']}"}
    async with create_mcp_http_client(bearer) as http:
        await drive(streamable_http_client(f"{url}/mcp", http_client=http))
    relay = StdioServerParameters(command=loggia, args=["mcp", "--url", url], env=dict(os.environ))
    await drive(stdio_client(relay))


asyncio.run(main())
