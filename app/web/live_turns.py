"""The turns that this process is running, so that another request can watch one or stop it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from memory import Threads

POLL_SECONDS = 1.0
"""How soon a turn notices a Stop that reached another replica."""


@dataclass
class LiveTurn:
    tokens: list[str] = field(default_factory=list)
    stop: asyncio.Event = field(default_factory=asyncio.Event)


class LiveTurns:
    def __init__(self) -> None:
        self._turns: dict[str, LiveTurn] = {}

    @asynccontextmanager
    async def running(self, threads: Threads, thread: str, turn: LiveTurn) -> AsyncIterator[None]:
        """Take the thread's lease for a turn, or raise Busy."""
        key, lease, ended = threads.checkpoint_id(thread), threads.lease(thread), asyncio.Event()

        async def listen() -> None:
            while True:
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), POLL_SECONDS)
                    return
                with suppress(Exception):  # the turn goes on while the database is away
                    if (row := await lease.read()) and row.stop:
                        turn.stop.set()

        async with lease.hold():
            self._turns[key] = turn
            listener = asyncio.create_task(listen())
            try:
                yield
            finally:
                del self._turns[key]
                ended.set()
                await listener

    def said(self, threads: Threads, thread: str) -> str:
        """The reply so far. It is empty if another replica has the turn."""
        turn = self._turns.get(threads.checkpoint_id(thread))
        return "".join(turn.tokens) if turn else ""

    async def stop(self, threads: Threads, thread: str) -> bool:
        """Returns whether there was a turn to stop."""
        if turn := self._turns.get(threads.checkpoint_id(thread)):
            turn.stop.set()
            return True
        return await threads.lease(thread).ask_to_stop()
