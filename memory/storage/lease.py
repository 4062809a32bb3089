"""Leases, which give one holder at a time a thread, a queued message or a job.

A lease is a row with an expiry time, which its holder renews. Unlike a lock it holds no database
connection, so it can be kept during a model call.
"""

import asyncio
import logging
import os
import secrets
import socket
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from langgraph.store.base import BaseStore
from msgspec.structs import replace

from ..errors import Busy, describe
from .rows import LEASES, LeaseRow
from .scope import Scope, key_of
from .transaction import Transaction
from .user_store import UserStore

LEASE_SECONDS = 15.0
"""How long a killed replica's leases last. Replicas' clocks must agree to well within it."""

# Containers can share a host name without sharing their process ids.
_PID_NAMESPACE = Path("/proc/self/ns/pid")
_HOST = key_of(socket.gethostname(), str(_PID_NAMESPACE.exists() and _PID_NAMESPACE.readlink()))
_PROCESS = secrets.token_hex(8)

_in_use = Counter[tuple[str, str]]()
"""The leases that some task in this process is keeping, by the user's label and the key."""

log = logging.getLogger("recollect.memory")


class Lease:
    """The row says which process holds the lease, and the process knows if it is still in use."""

    def __init__(self, store: UserStore, key: str) -> None:
        self._store, self._key, self._name = store, key, (store.label, key)

    def held_here(self, row: LeaseRow | None) -> bool:
        return _is_ours(row) and self._name in _in_use

    def held_elsewhere(self, row: LeaseRow | None) -> bool:
        """Whether another process holds it. A kill on another host shows only when it expires."""
        if row is None or _is_ours(row) or row.until < time.time():
            return False
        return row.host != _HOST or _is_running(row.pid)

    def is_fresh(self, row: LeaseRow | None) -> bool:
        """Whether this process can `keep` it without writing the row again first."""
        return row is not None and _is_ours(row) and row.until - time.time() > LEASE_SECONDS / 2

    async def read(self) -> LeaseRow | None:
        """Return the row if someone holds the lease."""
        row = await self._store.read(LEASES, self._key)
        return row if self.held_here(row) or self.held_elsewhere(row) else None

    async def is_held_elsewhere(self) -> bool:
        return self.held_elsewhere(await self._store.read(LEASES, self._key))

    def grant(self, tx: Transaction) -> None:
        """Give the lease to this process, as part of another write."""
        tx.put(LEASES, self._key, LeaseRow(_expiry(), _HOST, os.getpid(), _PROCESS))

    @asynccontextmanager
    async def keep(self) -> AsyncIterator[None]:
        """Mark the lease as in use in this process, and renew it, until the block ends."""
        _in_use[self._name] += 1
        renewing = asyncio.create_task(self._renew())
        try:
            yield
        finally:
            _in_use[self._name] -= 1
            if not _in_use[self._name]:
                del _in_use[self._name]
            renewing.cancel()
            await asyncio.wait([renewing])

    @asynccontextmanager
    async def hold_when_free(self) -> AsyncIterator[None]:
        """Wait until nobody has the lease, and then hold it."""
        async with AsyncExitStack() as stack:
            while True:
                try:
                    await stack.enter_async_context(self.hold())
                    break
                except Busy:
                    await asyncio.sleep(0.2)
            yield

    @asynccontextmanager
    async def hold(self) -> AsyncIterator[None]:
        """Take the lease for the length of the block, or raise Busy."""
        async with AsyncExitStack() as stack:
            async with self._store.transaction(reading=[LEASES.at(self._key)]) as tx:
                row = await tx.read(LEASES, self._key)
                if self.held_here(row) or self.held_elsewhere(row):
                    raise Busy("This thread is in the middle of a turn. Try again when it ends.")
                self.grant(tx)
                await stack.enter_async_context(self.keep())
            try:
                yield
            finally:
                await self._update(release=True)

    async def ask_to_stop(self) -> bool:
        """Leave a request to stop for the holder. Returns whether there is a holder."""
        async with self._store.transaction() as tx:
            row = await tx.read(LEASES, self._key)
            if row and (self.held_here(row) or self.held_elsewhere(row)):
                tx.put(LEASES, self._key, replace(row, stop=True))
                return True
            return False

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 3)
            await self._update(release=False)

    async def _update(self, *, release: bool) -> None:
        """Renew or release the lease, unless it has been deleted or another process has it."""
        try:
            async with self._store.during(None).transaction(reading=[LEASES.at(self._key)]) as tx:
                row = await tx.read(LEASES, self._key)
                if row and _is_ours(row) and release:
                    tx.delete(LEASES, self._key)
                elif row and _is_ours(row):
                    tx.put(LEASES, self._key, replace(row, until=_expiry()))
        except Exception as error:  # the work matters more, and the lease will expire
            log.warning("A lease could not be written. %s", describe(error))


@asynccontextmanager
async def job_lease(base: BaseStore, job: str) -> AsyncIterator[None]:
    """Wait until no process is running the job, and then hold its lease."""
    lease = Lease(UserStore(base, Scope()), job)
    async with AsyncExitStack() as stack:
        with suppress(Exception):  # a full disk must not stop the job that frees some of it
            await stack.enter_async_context(lease.hold_when_free())
        yield


def _expiry() -> float:
    return time.time() + LEASE_SECONDS


def _is_ours(row: LeaseRow | None) -> bool:
    return row is not None and (row.process, row.pid) == (_PROCESS, os.getpid())


def _is_running(pid: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
