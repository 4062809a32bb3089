"""The engine for code that is not async, such as a Django or Flask view."""

import inspect
import os
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack
from functools import cache
from typing import Any, Self

from anyio.from_thread import BlockingPortal, start_blocking_portal

from ..engine import open_memory
from ..errors import BadInput

_PACKAGE = __name__.removesuffix("adapters.blocking")


class Blocking:
    """Wraps the engine, or a part of it, so that each async call waits for its result."""

    def __init__(self, wrapped: Any, portal: BlockingPortal) -> None:
        self._wrapped, self._portal, self._pid = wrapped, portal, os.getpid()

    @property
    def wrapped(self) -> Any:
        """The async object. After a fork its thread is gone, and any call would wait for ever."""
        if os.getpid() != self._pid:
            raise BadInput(
                "This BlockingMemory was made before the process forked. "
                "Make one in each worker process, after the fork."
            )
        return self._wrapped

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.wrapped, name)
        if not inspect.ismethod(found):
            return self._blocking(found)

        async def run(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            result = found(*map(_unwrapped, args), **{k: _unwrapped(v) for k, v in kwargs.items()})
            if isinstance(result, AsyncIterator):
                return [item async for item in result]
            return await result if inspect.isawaitable(result) else result

        return lambda *args, **kwargs: self._blocking(self._portal.call(run, args, kwargs))

    def _blocking(self, value: Any) -> Any:
        kind: type = type(value)
        return Blocking(value, self._portal) if _is_async_part(kind) else value


def _unwrapped(value: Any) -> Any:
    return value.wrapped if isinstance(value, Blocking) else value


@cache
def _is_async_part(kind: type) -> bool:
    """Whether this is one of the engine's classes, and has async methods.

    The store and the checkpointer are left as they are, because callers pass them to LangGraph.
    """
    module = kind.__module__
    ours = module.startswith(_PACKAGE) and not module.startswith(f"{_PACKAGE}backends.")
    return ours and bool(inspect.getmembers(kind, inspect.iscoroutinefunction))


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
        if os.getpid() == self._pid:  # in a forked child, the connections are the parent's
            self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
