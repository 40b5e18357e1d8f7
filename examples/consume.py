#!/usr/bin/env python3
"""Prints a workspace's entries as they are written, until its agent has finished.

    LOGGIA_TOKEN=... examples/consume.py http://127.0.0.1:5644 shop

Needs httpx.
"""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator
from typing import Any

import httpx


async def follow(client: httpx.AsyncClient, workspace: str) -> AsyncIterator[dict[str, Any]]:
    """Yields each entry once and in order, across new sessions and service restarts."""
    cursor = 0
    while True:
        try:
            path = f"/workspaces/{workspace}/transcript"
            response = await client.get(path, params={"since": cursor, "wait": 2})
            if response.is_client_error:
                raise PermissionError(response.json()["detail"])
            page = response.raise_for_status().json()
        except httpx.HTTPError as error:
            print(f"no answer ({type(error).__name__}); trying again", file=sys.stderr)
            await asyncio.sleep(1)
            continue
        for entry in page["lines"]:
            yield entry
        cursor = page["cursor"]
        # Stop when there are no more entries to fetch and the agent has finished.
        if not page["more"] and not page["live"]:
            return


async def main(url: str, workspace: str) -> None:
    headers = {"Authorization": f"Bearer {os.environ['LOGGIA_TOKEN']}"}
    async with httpx.AsyncClient(base_url=url, headers=headers, timeout=30) as client:
        async for entry in follow(client, workspace):
            # Transcript text is untrusted, so remove control characters before printing it.
            text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", entry["content"])
            print(f"{entry['type']}: {text}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 3 or "LOGGIA_TOKEN" not in os.environ:
        sys.exit(__doc__)
    try:
        asyncio.run(main(*sys.argv[1:]))
    except PermissionError as refusal:
        sys.exit(str(refusal))
