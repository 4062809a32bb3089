"""Wait for something that happens in the background, and fail if it takes too long."""

import asyncio
import time
from contextlib import suppress

import httpx


async def wait_until(check, seconds):
    """Call an async check until it returns a true value."""
    async with asyncio.timeout(seconds):
        while not await check():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


def wait_for_server(process, is_ready, seconds, log=None, retry_on=httpx.TransportError):
    """Call `is_ready` until it returns a true value. If the process ends first, show its log."""
    deadline = time.monotonic() + seconds
    while True:
        assert process.poll() is None and time.monotonic() < deadline, log and log.read_text()
        with suppress(retry_on):
            if is_ready():
                return
        time.sleep(0.2)
