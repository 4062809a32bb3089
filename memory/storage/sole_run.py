"""One run of a job at a time across processes, by a lease that holds no connection."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import cast

from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from ..backends.locks import locked
from ..record import FORMAT
from .lease import LEASE_SECONDS
from .user_store import ROOT

_JOBS = (ROOT, "jobs")


@asynccontextmanager
async def sole_run(base: BaseStore, job: str) -> AsyncIterator[None]:
    """Waits until an earlier run has ended, or has been dead for LEASE_SECONDS."""
    holder = secrets.token_hex(8)

    async def hold(*, release: bool = False) -> bool:
        async with locked(base, job) as held:
            [item] = cast(list[Item | None], await held.abatch([GetOp(_JOBS, job, False)]))
            lease = item.value if item else {}
            if lease.get("holder") != holder and lease.get("until", 0) > time.time():
                return False
            fresh = {"format": FORMAT, "holder": holder, "until": time.time() + LEASE_SECONDS}
            await held.abatch([PutOp(_JOBS, job, None if release else fresh)])
            return True

    async def renew() -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            with suppress(Exception):  # the job will meet the same fault, and report it
                await hold()

    with suppress(Exception):  # a full disk must not stop the job that frees some of it
        while not await hold():  # noqa: ASYNC110 (the holder is another process)
            await asyncio.sleep(0.2)
    renewing = asyncio.create_task(renew())
    try:
        yield
    finally:
        renewing.cancel()
        await asyncio.wait([renewing])
        with suppress(Exception):
            await hold(release=True)
