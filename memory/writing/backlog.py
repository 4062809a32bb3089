"""The users whose messages wait for an outage to end, and the task that tries them again."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextvars import Context

FIRST_SECONDS, LONGEST_SECONDS = 5.0, 60.0
AT_ONCE = 4

Drain = Callable[[], Awaitable[bool]]
"""Finishes some of one user's messages, and returns whether it is worth going on at once."""


class Backlog:
    """It is kept in the process. After a restart, a user's next turn or `tidy` finds them again."""

    def __init__(self) -> None:
        self.waiting: dict[str, Drain] = {}
        self.slots = asyncio.Semaphore(AT_ONCE)
        self._task: asyncio.Task[None] | None = None

    def add(self, label: str, drain: Drain) -> None:
        self.waiting[label] = drain
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._run(), context=Context())

    async def close(self) -> None:
        """The messages stay queued."""
        self.waiting.clear()
        if self._task and self._task.cancel():
            await asyncio.wait([self._task])

    async def _run(self) -> None:
        pause = FIRST_SECONDS
        while self.waiting:
            await asyncio.sleep(pause * random.uniform(1, 1.2))  # replicas fall out of step
            pause = min(2 * pause, LONGEST_SECONDS)
            size = 1  # one call finds out whether the outage is over
            while self.waiting and await self._round(size):
                pause, size = FIRST_SECONDS, AT_ONCE

    async def _round(self, size: int) -> bool:
        """A user with more to do is added again, and so goes to the back."""
        drains = [self.waiting.pop(label) for label in list(self.waiting)[:size]]
        return any(await asyncio.gather(*(drain() for drain in drains)))
