"""One user's messages that wait to become memories. Whatever fails stays queued, so none is lost.

A message joins the queue in the write that logs it (storage/threads.py), and leaves in the write
that stores its memories (commit.py).
"""

import asyncio
import logging
from collections.abc import Collection
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

import msgspec

from ..backends.locks import local_lock
from ..errors import Busy, Erased, NotFound, Unavailable, describe
from ..proposals import Proposals
from ..storage import claims
from ..storage.counts import COUNTS
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.user_store import UserStore
from .commit import drafting
from .endings import undo_messages
from .failures import ItsOwnFault, is_outage, note_outage, spend_attempt
from .reconcile import Change
from .writer import Reworded, Writer

_FEW = 10  # messages of one user, before the backlog turns to another
_SUSPECT = 3  # outages, after which the message itself may be their cause

log = logging.getLogger("recollect.memory")


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished: int = 0
    held_up: bool = False
    """An outage, or another worker, stopped it short. The backlog has the rest."""


class WriteQueue:
    def __init__(self, writer: Writer, store: UserStore) -> None:
        self._writer, self._store = writer, store

    async def pending(self) -> list[PendingMessage]:
        """Every queued message, failed ones too, in the order they were said."""
        rows = (await self._store.all("pending")).values()
        queue = [msgspec.convert(row, PendingMessage) for row in rows]
        return sorted(queue, key=lambda message: (message.at, message.order))

    def in_flight(self, message_id: str) -> AbstractContextManager[None]:
        """Keep other turns in this process off a message while its own turn runs."""
        return claims.working_on(self._store.label, message_id)

    async def propose(self, message: PendingMessage) -> Json | None:
        """Ask the extractor. Its answer is JSON, for a graph's state to carry to `write`.

        None if another process has finished the message.
        """
        queued = await self._as_queued(message)
        if queued is None:
            return None
        proposals, shown = await self._writer.propose(self._store, queued)
        proposed = proposals.model_dump(mode="json", exclude_defaults=True)
        return {**proposed, "shown": shown, "read": key_of(queued.text)}

    async def write(self, message: PendingMessage, proposed: Json) -> list[Change]:
        """Check and store what `propose` gave, and take the message off the queue."""
        queued = await self._as_queued(message)
        if queued is None:
            return []
        proposals, shown = Proposals.model_validate(proposed), proposed.get("shown", [])
        settles = queued.id if self._store.epoch else None
        if proposed.get("read") in {None, key_of(queued.text)}:
            with suppress(Reworded):
                changes = await self._writer.apply(
                    self._store, queued, proposals, shown, settles=settles
                )
                if "read" in proposed:
                    self._resume()
                return changes
        return await self._read_and_write(queued.id)

    async def retract(self, thread: str, message_ids: Collection[str]) -> list[Change]:
        """Take messages off the queue, and undo what they did, as when one is edited.

        What they added is retracted, what they replaced or ended is current again, and their
        confirmations are dropped. What they had forgotten stays forgotten. An extraction in
        flight writes nothing, and the same ids may be logged again.
        """
        ids = set(filter(None, message_ids))
        async with drafting(self._writer.searcher, self._store) as draft:
            draft.writes = {("pending", key_of(thread, id_)): None for id_ in ids}
            return undo_messages(draft, thread, ids)

    async def catch_up(
        self, *, but: str = "", most: int | None = None, patient: bool = False
    ) -> Outcome:
        """Finish the oldest `most` messages that still have attempts, `but` the one of that id.

        One failure is made good here. What a longer outage has held up is left to the backlog.
        """
        if not self._store.epoch:  # outside a turn: take the present one, to notice an erasure
            store = await self._store.in_present_epoch()
            queue = WriteQueue(self._writer, store)
            return (
                await queue.catch_up(but=but, most=most, patient=patient)
                if store.epoch
                else Outcome()
            )
        waiting = [m for m in await self.pending() if not m.failed and m.id != but]
        if sum(message.outages for message in waiting) < 2:
            return await self.finish(waiting[:most], patient=patient)
        self._leave_for_later()
        outcome = await self.finish([m for m in waiting if not m.outages][:most], patient=patient)
        if outcome.finished:
            self._resume()
        return outcome

    def finish_in_background(self) -> asyncio.Task[Outcome]:
        """Drain the queue in order, and do not wait. `MemoryEngine.flush` waits."""

        async def drain() -> Outcome:
            async with local_lock(f"drain {self._store.label}"):
                outcome = await WriteQueue(self._writer, self._store.during(None)).catch_up(
                    patient=True
                )
            for warning in outcome.warnings:
                log.warning("%s", warning)
            return outcome

        return self._writer.background.start(drain())

    async def retry(self, id_: str | None = None) -> Outcome:
        """Try one queued message again now, or all of them, however often they have failed."""
        store = await self._store.in_present_epoch()  # so that an erasure meanwhile is noticed
        chosen = [message for message in await self.pending() if id_ in {None, message.id}]
        if id_ and not chosen:
            raise NotFound(f"There is no failed write with the id {id_[:40]!r}.")
        return await WriteQueue(self._writer, store).finish(chosen, force=True)

    async def finish(
        self, messages: list[PendingMessage], *, force: bool = False, patient: bool = False
    ) -> Outcome:
        """One by one, so that each sees what the one before it wrote.

        It stops at another worker's claim, unless it is to `force` that, or to wait (`patient`).
        """
        label, outcome = self._store.label, Outcome()
        for message in messages:
            if claims.is_worked_on(label, message.message):  # by its own turn
                continue
            try:
                outcome.changes += await self._finish_one(message, force, patient)
                outcome.finished += 1
            except Busy:
                self._leave_for_later()  # in case that worker is killed
                outcome.held_up = True
            except Exception as error:
                outcome.warnings.append(await self.note_failure(message, error))
                outcome.held_up = is_outage(error)
                if isinstance(error, Erased):
                    break
            if outcome.held_up:
                break
        return outcome

    async def note_failure(self, message: PendingMessage, error: Exception) -> str:
        """Record a failure, and return the warning for it. This never raises."""
        if isinstance(error, Erased):
            return str(error)
        COUNTS["write_failures", "outage" if is_outage(error) else "message"] += 1
        cause = describe(error).rstrip(".") + "."
        if not self._store.epoch:
            return f"This message is not remembered, and is not queued. {cause}"
        then, attempts = "It will be tried again.", self._writer.searcher.limits.write_attempts
        with suppress(Exception):  # if the store is what failed, the message is queued as it was
            if is_outage(error):
                self._leave_for_later()
                await note_outage(self._store, message.id, cause)
            elif await spend_attempt(self._store, message.id, cause, attempts):
                then = "See `recollect memories failed`."
        return f"A message is not remembered yet. {cause} {then}"

    def _leave_for_later(self) -> None:
        self._writer.backlog.add(self._store.label, self._drain_a_few)

    def _resume(self) -> None:
        """The extractor has just answered, so this user's backlog need not sit out its pause."""
        if self._writer.backlog.waiting.pop(self._store.label, None):
            self._writer.background.start(self._drain_a_few())

    async def _drain_a_few(self) -> bool:
        async with self._writer.backlog.slots:
            try:
                waiting = [message for message in await self.pending() if not message.failed]
                outcome = await self.finish(waiting[:_FEW])
            except Exception as error:
                waiting, outcome = [], Outcome(warnings=[describe(error)], held_up=True)
        for warning in outcome.warnings:
            log.warning("%s", warning)
        if outcome.held_up or outcome.finished < len(waiting):
            self._leave_for_later()
        return not outcome.held_up and (outcome.finished > 0 or not waiting)

    async def _finish_one(
        self, message: PendingMessage, force: bool, patient: bool
    ) -> list[Change]:
        """Raises Busy if another worker has it."""
        label = self._store.label
        if claims.is_worked_on(label, message.id) and not force:
            raise Busy
        with claims.working_on(label, message.id):
            try:
                return await self._read_and_write(message.id, claim=not force, patient=patient)
            except Exception as error:
                suspect = is_outage(error) and message.outages >= _SUSPECT
                if not (suspect and await self._writer.extractor.is_up()):
                    raise
            try:
                return await self._read_and_write(message.id)
            except Unavailable as error:  # or it would hold up the user's later messages for ever
                raise ItsOwnFault(str(error)) from None

    async def _read_and_write(
        self, id_: str, *, claim: bool = False, patient: bool = False
    ) -> list[Change]:
        """Extract from the queue's copy of a message, and again if its words change meanwhile."""
        while row := await self._store.one("pending", id_):
            if claim and patient and claims.holder(row) == "another":
                await asyncio.sleep(0.2)
                continue
            if claim and claims.holder(row) != "us":
                await self._claim(id_)
                claim = False
                continue
            message = msgspec.convert(row, PendingMessage)
            proposals, shown = await self._writer.propose(self._store, message)
            with suppress(Reworded):
                return await self._writer.apply(self._store, message, proposals, shown, settles=id_)
        return []

    async def _claim(self, id_: str) -> None:
        async with self._store.locked() as held:
            if row := await held.one("pending", id_):
                if claims.holder(row) == "another":
                    raise Busy
                await held.write({("pending", id_): claims.claimed(row)})

    async def _as_queued(self, message: PendingMessage) -> PendingMessage | None:
        """The queue's copy knows when it was said, and has lost whatever was since forgotten."""
        if not self._store.epoch:  # it was never logged, as when a node is used on its own
            return message
        row = await self._store.one("pending", message.id)
        return msgspec.convert(row, PendingMessage) if row else None
