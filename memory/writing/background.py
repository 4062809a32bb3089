"""Work that goes on after its caller has been answered, and that shutdown waits for."""

import asyncio
import logging
from collections.abc import Coroutine
from contextvars import Context
from typing import Any, TypeVar

from ..errors import describe

T = TypeVar("T")

log = logging.getLogger("recollect.memory")


class Background:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        # In a context of its own, so that its model calls are not streamed into the caller's run.
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def flush(self) -> None:
        """Wait for all that was started, and for whatever that starts."""
        while self._tasks:
            await asyncio.wait(set(self._tasks))

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("Work in the background failed. %s", describe(error))
