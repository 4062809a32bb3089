"""Keeps uploads from slowing the turns that the same process is serving."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

from ..backends.locks import local_lock

T = TypeVar("T")

_SLICE_SECONDS = 0.001


class FullSpeed:
    """How a command or a script runs an import."""

    async def collect(self, items: Iterable[T]) -> list[T]:
        """Run a generator that needs the CPU, off the event loop."""
        return await asyncio.to_thread(list, items)

    @asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        """Wrap one batch of embedding and writing."""
        yield


class Throttled(FullSpeed):
    """All uploads of a process take turns, and together use at most half of its time.

    A thread that never pauses holds the interpreter lock for 5 ms whenever the event loop lets
    go of it, which a turn does hundreds of times.
    """

    _resumed = 0.0

    async def collect(self, items: Iterable[T]) -> list[T]:
        async with local_lock("uploads: check"):
            return await asyncio.to_thread(self._collect_with_pauses, items)

    def pause(self, *progress: int) -> None:
        """Rest for as long as this thread has worked. Only code inside `collect` may call it."""
        if (worked := time.thread_time() - self._resumed) > _SLICE_SECONDS:
            time.sleep(worked)
            self._resumed = time.thread_time()

    @asynccontextmanager
    async def step(self) -> AsyncIterator[None]:
        async with local_lock("uploads: store"):
            began = time.monotonic()  # not CPU time: turns also wait for the database and embedder
            yield
            await asyncio.sleep(time.monotonic() - began)

    def _collect_with_pauses(self, items: Iterable[T]) -> list[T]:
        collected, self._resumed = [], time.thread_time()
        for item in items:
            collected.append(item)
            self.pause()
        return collected
