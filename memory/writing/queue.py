"""One user's messages that wait to become memories. Whatever fails stays queued, so none is lost.

A message joins the queue in the transaction that logs it (turn/log.py), and leaves in the one that
stores its memories (writer.py).
"""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from ..backends.locks import local_lock
from ..errors import Busy, Erased, NotFound, Rejected, Unavailable, command, describe
from ..language.text import clean
from ..proposals import Proposals
from ..storage import lease as leases
from ..storage.audit import Call
from ..storage.counts import COUNTS
from ..storage.head import Json, Place
from ..storage.pending import PendingMessage
from ..storage.reader import Reader
from ..storage.rows import LEASES, PENDING, LeaseRow
from ..storage.scope import key_of
from ..storage.user_store import UserStore
from .batching import SUSPECT_AFTER, Batch, batches, can_wait, share_out
from .extractor import Unreadable
from .reconcile import Change
from .writer import Reworded, Writer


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

    async def propose(self, message: PendingMessage, *, may_wait: bool = True) -> Json | None:
        """Ask the extractor about a message and its batch, and return JSON to pass to `write`.

        Returns None if the message waits for more, or someone else has finished it.
        """
        batch = await self._batch_of(message, may_wait=may_wait)
        if not batch:
            return None
        proposals, shown, calls = await self._writer.propose(self._store, batch)
        proposed = proposals.model_dump(mode="json", exclude_defaults=True)
        earlier = {"earlier": [each.id for each in batch[:-1]]} if batch[1:] else {}
        proposed["calls"] = msgspec.to_builtins(calls)
        return {**proposed, **earlier, "shown": shown, "read": _fingerprint(batch)}

    async def write(self, message: PendingMessage, proposed: Json) -> list[Change]:
        """Check and store what `propose` returned, and take its messages off the queue."""
        batch = [message]
        if self._store.epoch:
            ids = [*proposed.get("earlier", ()), message.id]
            queued = await self._store.read_many(PENDING, ids)
            batch = [queued[id_] for id_ in ids if id_ in queued]
        if batch and proposed.get("read") in {None, _fingerprint(batch)}:
            proposals = Proposals.model_validate(proposed)
            calls = msgspec.convert(proposed.get("calls", []), list[Call])
            return await self._apply(batch, proposals, proposed.get("shown", []), calls)
        return await self._extract(batch)

    async def catch_up(
        self, *, thread: str = "", exclude_id: str = "", limit: int | None = None
    ) -> Outcome:
        """Finish the oldest batches now, unless this process is already working on the queue.

        One message that met an outage is retried here. A longer backlog is left to the worker.
        The batch that has `exclude_id` is left, and so is one of `thread` that waits for more.
        """
        if self._lock.locked():
            return Outcome(held_up=True)
        async with self._lock:
            queue = await self._in_present_epoch()
            due = await queue._due(thread, exclude_id)
            return await queue._finish_all(due[:limit], wait_for_lease=False)

    async def drain(self, *, thread: str = "") -> Outcome:
        """Do as `catch_up` does, but wait for anyone else who is working on the queue."""
        async with self._lock:
            queue = await self._in_present_epoch()
            return await queue._finish_all(await queue._due(thread), wait_for_lease=True)

    async def finish(
        self, messages: list[PendingMessage], *, wait_for_lease: bool = False
    ) -> Outcome:
        """Finish these queued messages, whatever has delayed them before."""
        async with self._lock:
            due = batches(messages, self._writer.batch_size)
            return await self._finish_all(due, wait_for_lease=wait_for_lease)

    def ready(self, messages: list[PendingMessage], limit: int) -> list[PendingMessage]:
        """Return the messages of the first `limit` batches, without one that waits for more."""
        due = batches(messages, self._writer.batch_size)
        if due and self._can_wait(due[-1]):
            due.pop()
        return [message for batch in due[:limit] for message in batch]

    async def retry(self, id_: str | None = None) -> Outcome:
        """Try one queued message again now, or all of them, however often they have failed."""
        queue = await self._in_present_epoch()
        chosen = [[message] for message in await queue.pending() if id_ in {None, message.id}]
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
                next_step = f"See {command('memories failed')}."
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

    async def _batches(self, own_id: str) -> list[Batch]:
        """Group the messages that a turn may finish. A backlog from an outage is the worker's."""
        due = [message for message in await self.pending() if not message.failed]
        if sum(message.outages for message in due if message.id != own_id) > 1:
            due = [message for message in due if message.id == own_id or not message.outages]
        return batches(due, self._writer.batch_size)

    async def _due(self, thread: str, exclude_id: str = "") -> list[Batch]:
        every = await self._batches(exclude_id)
        due = [batch for batch in every if all(message.id != exclude_id for message in batch)]
        is_in_thread = thread and due and due[-1] is every[-1] and due[-1][0].thread == thread
        if is_in_thread and self._can_wait(due[-1]):
            await self._leave_waiting(due.pop())
        return due

    async def _batch_of(self, message: PendingMessage, *, may_wait: bool) -> Batch:
        """Return the queued messages to read with a turn's own, which is last. Empty to wait."""
        can_share = self._writer.batch_size > 1 and self._store.epoch
        every = await self._batches(message.id) if can_share else []
        batch = next((batch for batch in every if batch[-1].id == message.id), None)
        if batch is None:
            return await self._queued_copy(message)
        if may_wait and batch is every[-1] and self._can_wait(batch):
            await self._leave_waiting(batch)
            return []
        _, rows = await self._read(self._store, batch[:-1])
        held = [(self._lease(id_), row) for id_, row in rows.items()]
        is_taken = any(lease.held_here(row) or lease.held_elsewhere(row) for lease, row in held)
        return batch[-1:] if is_taken else batch

    def _can_wait(self, batch: Batch) -> bool:
        return can_wait(batch, self._writer.batch_size, self._writer.searcher.clock())

    async def _leave_waiting(self, batch: Batch) -> None:
        """Give up this process's leases on a batch, since any replica may get the next message."""
        ids = [message.id for message in batch]
        async with self._store.transaction(reading=list(map(LEASES.at, ids))) as tx:
            for id_, row in (await tx.read_many(LEASES, ids)).items():
                if not self._lease(id_).held_elsewhere(row):
                    tx.delete(LEASES, id_)

    async def _finish_all(
        self, due: Sequence[Batch], *, wait_for_lease: bool, ignore_lease: bool = False
    ) -> Outcome:
        """Finish batches one by one, so that each sees what the one before it wrote."""
        outcome, left = Outcome(), deque(due)
        while left and not outcome.held_up:
            batch = left.popleft()
            try:
                if ignore_lease:
                    queued = await self._queued_copy(batch[0])
                else:
                    queued = await self._take(batch, wait=wait_for_lease)
                if queued:
                    async with self._lease(queued[-1].id).keep():
                        outcome.changes += await self._extract_or_blame(queued)
                    outcome.finished += len(queued)
            except Busy:
                outcome.held_up = True
            except Exception as error:
                outcome.held_up = is_outage(error) or isinstance(error, Erased)
                if outcome.held_up or len(batch) == 1:
                    outcome.warnings.append(await self.note_failure(batch[0], error))
                else:  # try them one at a time, so that only the cause spends an attempt
                    left.extendleft([message] for message in reversed(batch))
        return outcome

    async def _take(self, batch: Batch, *, wait: bool) -> Batch:
        """Return what is still queued of a batch, and take the lease of its last message.

        Returns nothing if the turn of one of them is running in this process. Raises Busy if
        another process has the lease of one.
        """
        give_up = time.monotonic() + (2 * leases.LEASE_SECONDS if wait else 0)
        while True:
            queued, rows = await self._read(self._store, batch)
            if not queued or any(self._lease(id_).held_here(row) for id_, row in rows.items()):
                return []
            lease = self._lease(queued[-1].id)
            if any(map(lease.held_elsewhere, rows.values())):
                if time.monotonic() >= give_up:
                    raise Busy
                await asyncio.sleep(0.2)
            elif lease.is_fresh(rows.get(queued[-1].id)):
                return queued
            else:
                async with self._store.transaction(reading=_places(batch)) as tx:
                    queued, rows = await self._read(tx, batch)
                    if queued and not any(map(lease.held_elsewhere, rows.values())):
                        self._lease(queued[-1].id).grant(tx)
                        return queued

    def _lease(self, id_: str) -> leases.Lease:
        return leases.Lease(self._store, id_)

    async def _read(self, store: Reader, batch: Batch) -> tuple[Batch, dict[str, LeaseRow]]:
        """Read the queue's copies of some messages, and their leases, in one round trip."""
        ids, rows = [message.id for message in batch], await store.rows(_places(batch))
        queued = store.decode(PENDING, dict(zip(ids, rows[::2], strict=True)))
        return list(queued.values()), store.decode(LEASES, dict(zip(ids, rows[1::2], strict=True)))

    async def _extract_or_blame(self, batch: Batch) -> list[Change]:
        """Extract from a batch, and find out if a lone message is the cause of its outages.

        Such a message must use up its attempts, or it would block the user's later ones for ever.
        """
        try:
            return await self._extract(batch)
        except Exception as error:
            suspect = is_outage(error) and batch[0].outages >= SUSPECT_AFTER
            if not (suspect and await self._writer.extractor.is_up()):
                raise
        try:
            return await self._extract(await self._queued_copy(batch[0]))
        except Unavailable as error:
            raise _FailsAlone(str(error)) from None

    async def _extract(self, batch: Batch) -> list[Change]:
        if not batch:
            return []
        return await self._apply(batch, *await self._writer.propose(self._store, batch))

    async def _apply(
        self, batch: Batch, proposals: Proposals, shown: list[str], calls: list[Call]
    ) -> list[Change]:
        """Store each message's share of the proposals, in a transaction of its own.

        A message is read again alone if its words have changed, and so are those after it. The
        same goes for a request to forget, which could not name what the earlier ones have added.
        """
        changes, outdated, dequeue = list[Change](), False, bool(self._store.epoch)
        for message, own in zip(batch, share_out(proposals, batch), strict=True):
            if not (outdated or (own.forget and message is not batch[0])):
                with suppress(Reworded):
                    changes += await self._writer.apply(
                        self._store,
                        message,
                        own,
                        shown,
                        dequeue=dequeue,
                        calls=calls,
                        count_calls=message is batch[0],
                    )
                    continue
            outdated = True
            changes += await self._extract(await self._queued_copy(message))
        return changes

    async def _queued_copy(self, message: PendingMessage) -> Batch:
        """Read the queue's copy, which has the true timestamp and lacks any forgotten words."""
        if not self._store.epoch:  # it was never logged, as when a node is used on its own
            return [message]
        return list((await self._store.read_many(PENDING, [message.id])).values())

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


def _places(batch: Batch) -> list[Place]:
    return [table.at(message.id) for message in batch for table in (PENDING, LEASES)]


def _fingerprint(batch: Batch) -> str:
    return key_of(*(message.text for message in batch))
