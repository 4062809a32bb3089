"""One user's messages that wait to become memories. Whatever fails stays queued, so none is lost.

A message joins the queue in the transaction that logs it (turn/log.py), and leaves in the one that
stores its memories (writer.py).
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from ..backends.locks import local_lock
from ..errors import Busy, Erased, NotFound, Rejected, Unavailable, describe
from ..language.text import clean
from ..proposals import Proposals
from ..storage import lease as leases
from ..storage.counts import COUNTS
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.rows import LEASES, PENDING, LeaseRow
from ..storage.scope import key_of
from ..storage.user_store import UserStore
from .extractor import Unreadable
from .reconcile import Change
from .writer import Reworded, Writer

_SUSPECT_AFTER = 3  # outages, after which the message itself may be their cause


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished: int = 0
    held_up: bool = False
    """Whether an outage, or someone else's work on the queue, stopped it early."""


class _FailsAlone(Unavailable):
    """The extractor fails on this message, though it answers others."""


def is_outage(error: Exception) -> bool:
    """Whether any other message would have failed too. A wrong API key counts as an outage."""
    about_the_message = isinstance(error, Unreadable | Rejected | _FailsAlone)
    return isinstance(error, Unavailable | OSError) and not about_the_message


class WriteQueue:
    def __init__(self, writer: Writer, store: UserStore) -> None:
        self._writer, self._store = writer, store

    async def pending(self) -> list[PendingMessage]:
        """List the queued messages, failed ones included, in the order that they were sent."""
        return await self._store.pending()

    async def propose(self, message: PendingMessage) -> Json | None:
        """Ask the extractor about one message, and return JSON to pass to `write`.

        Returns None if the message has left the queue, because someone else finished it.
        """
        queued = await self._queued_copy(message)
        if queued is None:
            return None
        proposals, shown = await self._writer.propose(self._store, queued)
        proposed = proposals.model_dump(mode="json", exclude_defaults=True)
        return {**proposed, "shown": shown, "read": key_of(queued.text)}

    async def write(self, message: PendingMessage, proposed: Json) -> list[Change]:
        """Check and store what `propose` returned, and take the message off the queue."""
        queued = await self._queued_copy(message)
        if queued is None:
            return []
        proposals, shown = Proposals.model_validate(proposed), proposed.get("shown", [])
        if proposed.get("read") in {None, key_of(queued.text)}:
            with suppress(Reworded):
                return await self._writer.apply(
                    self._store, queued, proposals, shown, dequeue=bool(self._store.epoch)
                )
        return await self._extract(await self._queued_copy(message))

    async def catch_up(self, *, exclude_id: str = "", limit: int | None = None) -> Outcome:
        """Finish the oldest messages now, unless this process is already working on the queue.

        One message that met an outage is retried here. A longer backlog is left to the worker.
        """
        if self._lock.locked():
            return Outcome(held_up=True)
        async with self._lock:
            queue = await self._in_present_epoch()
            due = [m for m in await queue.pending() if not m.failed and m.id != exclude_id]
            return await queue._finish_all(_without_backlog(due)[:limit], wait_for_lease=False)

    async def drain(self) -> Outcome:
        """Do as `catch_up` does, but wait for anyone else who is working on the queue."""
        async with self._lock:
            queue = await self._in_present_epoch()
            due = [message for message in await queue.pending() if not message.failed]
            return await queue._finish_all(_without_backlog(due), wait_for_lease=True)

    async def finish(
        self, messages: list[PendingMessage], *, wait_for_lease: bool = False
    ) -> Outcome:
        """Finish these queued messages, whatever has delayed them before."""
        async with self._lock:
            return await self._finish_all(messages, wait_for_lease=wait_for_lease)

    async def retry(self, id_: str | None = None) -> Outcome:
        """Try one queued message again now, or all of them, however often they have failed."""
        queue = await self._in_present_epoch()
        chosen = [message for message in await queue.pending() if id_ in {None, message.id}]
        if id_ and not chosen:
            raise NotFound(f"There is no failed write with the id {id_[:40]!r}.")
        return await queue._finish_all(chosen, wait_for_lease=False, ignore_lease=True)

    async def note_failure(self, message: PendingMessage, error: Exception) -> str:
        """Record a failure on the queued message, and return a warning. This never raises."""
        if isinstance(error, Erased):
            return str(error)
        COUNTS["write_failures", "outage" if is_outage(error) else "message"] += 1
        cause = clean(describe(error).rstrip(".") + ".")
        if not self._store.epoch:
            return f"This message is not remembered, and is not queued. {cause}"
        next_step = "It will be tried again."
        with suppress(Exception):  # if the store is what failed, the message stays as it was
            if is_outage(error):
                await self._note_outage(message.id, cause)
            elif await self._spend_attempt(message.id, cause):
                next_step = "See `recollect memories failed`."
        return f"A message is not remembered yet. {cause} {next_step}"

    async def note_no_reply(self, ids: list[str]) -> None:
        """Record that these messages' turn failed, so that they are listed. This never raises."""
        with suppress(Exception):
            async with self._store.transaction() as tx:
                for message in (await tx.read_many(PENDING, ids)).values():
                    tx.put_pending(replace(message, error=message.error or "Its reply failed."))
                    tx.delete(LEASES, message.id)

    @property
    def _lock(self) -> asyncio.Lock:
        return local_lock(f"queue {self._store.label}")

    async def _in_present_epoch(self) -> "WriteQueue":
        """Return a queue that notices if the user is erased from now on."""
        store = self._store if self._store.epoch else await self._store.in_present_epoch()
        return WriteQueue(self._writer, store)

    async def _finish_all(
        self, messages: list[PendingMessage], *, wait_for_lease: bool, ignore_lease: bool = False
    ) -> Outcome:
        """Finish messages one by one, so that each sees what the one before it wrote."""
        outcome = Outcome()
        for message in messages:
            lease = leases.Lease(self._store, message.id)
            try:
                if ignore_lease:
                    queued = await self._queued_copy(message)
                else:
                    queued = await self._take(lease, message.id, wait=wait_for_lease)
                if queued:
                    async with lease.keep():
                        outcome.changes += await self._extract_or_blame(queued)
                    outcome.finished += 1
            except Busy:
                outcome.held_up = True
            except Exception as error:
                outcome.warnings.append(await self.note_failure(message, error))
                outcome.held_up = is_outage(error) or isinstance(error, Erased)
            if outcome.held_up:
                break
        return outcome

    async def _take(self, lease: leases.Lease, id_: str, *, wait: bool) -> PendingMessage | None:
        """Take a message's lease and return the message. Raises Busy if another process has it.

        Returns None if the message has left the queue, or its own turn is running in this process.
        """
        places = [PENDING.at(id_), LEASES.at(id_)]
        give_up = time.monotonic() + (2 * leases.LEASE_SECONDS if wait else 0)
        while True:
            message, row = self._decode(id_, await self._store.rows(places))
            if message is None or lease.held_here(row):
                return None
            if lease.is_fresh(row):
                return message
            if not lease.held_elsewhere(row):
                async with self._store.transaction(reading=places) as tx:
                    message, row = self._decode(id_, await tx.rows(places))
                    if message and not lease.held_elsewhere(row):
                        lease.grant(tx)
                        return message
            elif time.monotonic() < give_up:
                await asyncio.sleep(0.2)
            else:
                raise Busy

    def _decode(self, id_: str, rows: list[Json]) -> tuple[PendingMessage | None, LeaseRow | None]:
        message = self._store.decode(PENDING, {id_: rows[0]}).get(id_)
        return message, self._store.decode(LEASES, {id_: rows[1]}).get(id_)

    async def _extract_or_blame(self, message: PendingMessage) -> list[Change]:
        """Extract from a message, and find out if it is the cause of its repeated outages.

        Such a message must use up its attempts, or it would block the user's later ones for ever.
        """
        try:
            return await self._extract(message)
        except Exception as error:
            suspect = is_outage(error) and message.outages >= _SUSPECT_AFTER
            if not (suspect and await self._writer.extractor.is_up()):
                raise
        try:
            return await self._extract(await self._queued_copy(message))
        except Unavailable as error:
            raise _FailsAlone(str(error)) from None

    async def _extract(self, message: PendingMessage | None) -> list[Change]:
        """Extract from a queued message, and again if its words change in the meantime."""
        while message:
            proposals, shown = await self._writer.propose(self._store, message)
            with suppress(Reworded):
                return await self._writer.apply(
                    self._store, message, proposals, shown, dequeue=True
                )
            message = await self._queued_copy(message)
        return []

    async def _queued_copy(self, message: PendingMessage) -> PendingMessage | None:
        """Read the queue's copy, which has the true timestamp and lacks any forgotten words."""
        if not self._store.epoch:  # it was never logged, as when a node is used on its own
            return message
        return await self._store.read(PENDING, message.id)

    async def _spend_attempt(self, id_: str, cause: str) -> bool:
        """Count a failed attempt. Returns whether it was the message's last."""
        async with self._store.transaction() as tx:
            message = await tx.read(PENDING, id_)
            if message is None:
                return False
            attempts = message.attempts + 1
            failed = attempts >= self._writer.searcher.limits.write_attempts
            tx.put_pending(replace(message, attempts=attempts, error=cause, failed=failed))
            tx.delete(LEASES, id_)
            return failed

    async def _note_outage(self, id_: str, cause: str) -> None:
        """Record an outage on a message, and on those behind it that have met none yet."""
        async with self._store.transaction() as tx:
            order = list(tx.current.queued)
            behind = set(order[order.index(id_) :] if id_ in order else ())
            for message in await tx.pending():
                if message.id == id_ or (message.id in behind and not message.outages):
                    tx.put_pending(replace(message, outages=message.outages + 1, error=cause))
            if id_ in order:
                tx.delete(LEASES, id_)


def _without_backlog(due: list[PendingMessage]) -> list[PendingMessage]:
    if sum(message.outages for message in due) < 2:
        return due
    return [message for message in due if not message.outages]
