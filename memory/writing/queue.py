"""One user's messages that wait to become memories. Whatever fails stays queued, so none is lost.

A message joins the queue in the write that logs it (storage/threads.py), and leaves in the write
that stores its memories (commit.py).
"""

import asyncio
import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import msgspec

from ..backends.locks import local_lock
from ..errors import BadInput, Erased, NotFound, describe
from ..language.text import clean
from ..proposals import Proposals
from ..storage.pending import PendingMessage
from ..storage.user_store import Json, UserStore, key_of
from .commit import drafting
from .endings import undo_messages
from .extractor import Unreadable
from .reconcile import Change
from .writer import Reworded, Writer

log = logging.getLogger("recollect.memory")


@dataclass
class Outcome:
    changes: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    finished: int = 0


class WriteQueue:
    def __init__(self, writer: Writer, store: UserStore) -> None:
        self._writer, self._store = writer, store

    async def pending(self) -> list[PendingMessage]:
        """Every queued message, failed ones too, in the order they were said."""
        rows = (await self._store.all("pending")).values()
        queue = [msgspec.convert(row, PendingMessage) for row in rows]
        return sorted(queue, key=lambda message: (message.at, message.order))

    @contextmanager
    def in_flight(self, message_id: str) -> Iterator[None]:
        """Keep other turns in this process off a message while its own turn runs."""
        key = key_of(self._store.label, message_id)  # two users' clients may choose the same id
        self._writer.in_flight.add(key)
        try:
            yield
        finally:
            self._writer.in_flight.discard(key)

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
                return await self._writer.apply(
                    self._store, queued, proposals, shown, settles=settles
                )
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

    async def catch_up(self, *, but: str = "", most: int | None = None) -> Outcome:
        """Finish the oldest `most` messages that still have attempts, `but` the one of that id."""
        waiting = [m for m in await self.pending() if not m.failed and m.id != but]
        return await self.finish(waiting[:most])

    def finish_in_background(self) -> asyncio.Task[Outcome]:
        """Drain the queue in order, and do not wait. `MemoryEngine.flush` waits."""

        async def drain() -> Outcome:
            async with local_lock(f"drain {self._store.label}"):
                store = await self._store.in_present_epoch()
                outcome = await WriteQueue(self._writer, store).catch_up()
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
        return await WriteQueue(self._writer, store).finish(chosen)

    async def finish(self, messages: list[PendingMessage]) -> Outcome:
        """One by one, so that each sees what the one before it wrote."""
        writer, store, outcome = self._writer, self._store, Outcome()
        for message in messages:
            if key_of(store.label, message.message) in writer.in_flight:
                continue
            try:
                outcome.changes += await self._read_and_write(message.id)
                outcome.finished += 1
            except Exception as error:
                outcome.warnings.append(await self.note_failure(message, error))
                if not isinstance(error, Unreadable | BadInput):
                    break  # an outage: the rest would only spend their attempts on it
        return outcome

    async def note_failure(self, message: PendingMessage, error: Exception) -> str:
        """Count a failed attempt, and return the warning for it. This never raises."""
        if isinstance(error, Erased):
            return str(error)
        cause = describe(error).rstrip(".") + "."
        if not self._store.epoch:
            return f"This message is not remembered, and is not queued. {cause}"
        then = "It will be tried again."
        with suppress(Exception):  # if the store is what failed, the message is queued as it was
            if await self._spend_attempt(message.id, cause):
                then = "See `recollect memories failed`."
        return f"A message is not remembered yet. {cause} {then}"

    async def _read_and_write(self, id_: str) -> list[Change]:
        """Extract from the queue's copy of a message, and again if its words change meanwhile."""
        while row := await self._store.one("pending", id_):
            message = msgspec.convert(row, PendingMessage)
            proposals, shown = await self._writer.propose(self._store, message)
            with suppress(Reworded):
                return await self._writer.apply(self._store, message, proposals, shown, settles=id_)
        return []

    async def _spend_attempt(self, id_: str, cause: str) -> bool:
        """Returns whether that was the message's last."""
        async with self._store.locked() as held:
            row = await held.one("pending", id_)
            if row is None:
                return False
            attempts = row["attempts"] + 1
            failed = attempts >= self._writer.searcher.limits.write_attempts
            noted = {**row, "attempts": attempts, "error": clean(cause), "failed": failed}
            await held.write({("pending", id_): noted})
            return bool(failed)

    async def _as_queued(self, message: PendingMessage) -> PendingMessage | None:
        """The queue's copy knows when it was said, and has lost whatever was since forgotten."""
        if not self._store.epoch:  # it was never logged, as when a node is used on its own
            return message
        row = await self._store.one("pending", message.id)
        return msgspec.convert(row, PendingMessage) if row else None
