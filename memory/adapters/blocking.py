"""The engine for code that is not async, such as a Django or Flask view."""

import inspect
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack
from typing import Any, Self

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ..admin.playbooks import Playbooks
from ..engine import MemoryEngine, open_memory
from ..storage.threads import Threads
from ..user import UserMemory
from ..writing.queue import WriteQueue


class Blocking:
    """Stands for the engine, or for a part of it. Each call waits for its result."""

    def __init__(self, wrapped: Any, portal: BlockingPortal) -> None:
        self.wrapped, self._portal = wrapped, portal

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.wrapped, name)
        if not inspect.ismethod(found):
            return self._blocking(found)

        async def call(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            result = found(*args, **kwargs)
            if isinstance(result, AsyncIterator):
                return [item async for item in result]
            return await result if inspect.isawaitable(result) else result

        return lambda *args, **kwargs: self._blocking(self._portal.call(call, args, kwargs))

    def _blocking(self, value: Any) -> Any:
        is_async = isinstance(value, MemoryEngine | UserMemory | Threads | WriteQueue | Playbooks)
        return Blocking(value, self._portal) if is_async else value


class BlockingMemory(Blocking):
    """Takes the arguments of `open_memory`, and runs the engine on a thread of its own.

    Any thread may call it. Make one in each worker process: its thread does not survive a fork.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        with ExitStack() as stack:
            portal = stack.enter_context(start_blocking_portal())
            opening = portal.wrap_async_context_manager(open_memory(*args, **kwargs))
            super().__init__(stack.enter_context(opening), portal)
            self._stack = stack.pop_all()
        # `atexit` is too late: Python has by then stopped the threads that a last write needs.
        threading._register_atexit(self.close)  # type: ignore[attr-defined]

    def close(self) -> None:
        """Finish the writes in the background, and close the database."""
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
