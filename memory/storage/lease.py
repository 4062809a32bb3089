"""One turn at a time on a thread.

Two would start from the same checkpoint, and the later one would drop the other from the thread.
Within a process, turns wait in order. Across replicas there is a lease, which is a row rather than
a lock, so that a turn holds no database connection while the model talks.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from ..backends.locks import local_lock
from ..errors import Busy, Erased, describe
from .head import Json
from .scope import key_of
from .user_store import UserStore

LEASE_SECONDS = 15.0
"""How long a killed replica blocks its threads. Replicas' clocks must agree to well within it."""

_PROCESS = secrets.token_hex(8)

log = logging.getLogger("recollect.memory")


@asynccontextmanager
async def in_order(store: UserStore, name: str) -> AsyncIterator[None]:
    """A turn that waits must not outwait an erasure, and so bring the user back."""
    lock = local_lock(name)
    head_before = asyncio.ensure_future(store.head()) if lock.locked() else None
    async with lock:
        head = await head_before if head_before else None
        if head and not await store.in_epoch(head.epoch):
            raise Erased("This user was erased while the message waited its turn.")
        yield


async def live_lease(store: UserStore, thread_id: str) -> Json:
    """Empty if the thread is free."""
    lease = await store.one("leases", key_of(thread_id))
    return lease if lease and lease["until"] > time.time() else {}


async def leased_elsewhere(store: UserStore, thread_id: str) -> bool:
    lease = await live_lease(store, thread_id)
    return bool(lease) and lease.get("process") != _PROCESS


async def ask_to_stop(store: UserStore, thread_id: str) -> bool:
    """Leave word on the lease for its holder. Returns whether there is one."""
    async with store.locked() as held:
        if lease := await live_lease(held, thread_id):
            await held.write({("leases", key_of(thread_id)): {**lease, "stop": True}})
        return bool(lease)


@asynccontextmanager
async def thread_lease(store: UserStore, thread_id: str) -> AsyncIterator[None]:
    key, holder, finished = key_of(thread_id), secrets.token_hex(8), asyncio.Event()

    def fresh() -> Json:
        return {"holder": holder, "process": _PROCESS, "until": time.time() + LEASE_SECONDS}

    async def rewrite(row: Json | None) -> None:
        try:
            # The epoch keeps an erased user erased.
            async with store.locked(epoch, reading=[("leases", key)]) as held:
                lease = await held.one("leases", key)
                if lease and lease["holder"] == holder:
                    await held.write({("leases", key): row and lease | row})
        except Erased:
            pass
        except Exception as error:  # the turn matters more, and the lease will run out
            log.warning("A thread's lease could not be written. %s", describe(error))

    async def keep() -> None:
        while not finished.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(finished.wait(), LEASE_SECONDS / 3)
            if not finished.is_set():
                await rewrite(fresh())
        await rewrite(None)

    async with store.locked(reading=[("leases", key)]) as held:
        lease = await held.one("leases", key)
        if lease and lease["until"] > time.time():
            raise Busy("This thread is in the middle of a turn. Try again when it has ended.")
        await held.write({("leases", key): fresh()})
        epoch = held.current.epoch
    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        finished.set()
        await keeper
