"""A named lock: the one thing that memory needs of a backend beyond LangGraph's store."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Protocol, runtime_checkable
from weakref import WeakValueDictionary

from langgraph.store.base import BaseStore, GetOp

LOCK_SECONDS = 60
"""How long to wait for a lock, and the longest that a frozen holder may keep it."""

_locks: WeakValueDictionary[tuple[int, str], asyncio.Lock] = WeakValueDictionary()


@runtime_checkable
class SharedStore(Protocol):
    """A store that several processes can open."""

    def exclusive(
        self, name: str, ahead: Sequence[GetOp] = ()
    ) -> AbstractAsyncContextManager[BaseStore]:
        """Hold `name` against other processes, and yield the store to use meanwhile.

        The lock must be free as soon as its holder is killed. `ahead` names rows that will
        be read first, which a store may fetch in the round trip that takes the lock.
        """


def local_lock(name: str) -> asyncio.Lock:
    """Return this event loop's lock of that name. It is discarded when nobody refers to it."""
    return _locks.setdefault((id(asyncio.get_running_loop()), name), asyncio.Lock())


@asynccontextmanager
async def locked(
    store: BaseStore, name: str, ahead: Sequence[GetOp] = ()
) -> AsyncIterator[BaseStore]:
    """Hold `name` against other tasks and processes, and yield the store to use meanwhile.

    Tasks wait for the local lock first, so only one in each process waits in the database.
    """
    async with local_lock(name):
        if isinstance(store, SharedStore):
            async with store.exclusive(name, ahead) as held:
                yield held
        else:
            yield store
