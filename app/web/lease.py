"""One turn at a time on a thread, across replicas.

Two would start from the same checkpoint, and the later one would drop the other from the thread.
A lease is a row rather than a lock, so a turn holds no database connection while the model talks.
"""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import HTTPException

from errors import Erased, describe
from memory.storage.user_store import Json, UserStore, key_of

LEASE_SECONDS = 15.0
"""How long a killed replica blocks its threads. Replicas' clocks must agree to well within it."""

log = logging.getLogger("recollect.web")


@asynccontextmanager
async def thread_lease(shelf: UserStore, thread: str) -> AsyncIterator[None]:
    key, holder, finished = key_of(thread), secrets.token_hex(8), asyncio.Event()

    def fresh() -> Json:
        return {"holder": holder, "until": time.time() + LEASE_SECONDS}

    async def rewrite(row: Json | None) -> None:
        try:
            async with shelf.locked(epoch) as held:  # the epoch keeps an erased user erased
                if (await held.get("leases", [key])).get(key, {}).get("holder") == holder:
                    await held.write({("leases", key): row})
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

    async with shelf.locked() as held:
        if (await held.get("leases", [key])).get(key, {}).get("until", 0) > time.time():
            detail = "This thread is in the middle of a turn. Try again when it has ended."
            raise HTTPException(409, detail, {"Retry-After": "1"})
        await held.write({("leases", key): fresh()})
        epoch = held.current.epoch
    keeper = asyncio.create_task(keep())
    try:
        yield
    finally:
        finished.set()
        await keeper
