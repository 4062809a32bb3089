"""The only way to write a user's rows. Get one from `UserStore.transaction`."""

import secrets
from base64 import b64encode
from collections.abc import Awaitable, Callable, Iterable
from datetime import UTC, datetime, timedelta

from langgraph.store.base import BaseStore, PutOp
from msgspec.structs import replace

from ..record import Entry, Memory, encode
from .audit import JOURNAL_LIMIT, Call, JournalEntry
from .derived import drop_derived
from .head import MEMORIES, OVERVIEW, PASSAGES, Due, Head, Json, Overview, Place, Writes
from .pending import PendingMessage
from .reader import HEADS, Reader, packed_place, search_all
from .rows import (
    JOURNAL,
    LEASES,
    PENDING,
    THREADS,
    USAGE,
    USES,
    Row,
    Table,
    ThreadRow,
    Use,
    to_json,
)
from .scope import Scope, key_of

PACKED_FROM = 200
"""Until a section has had this many changes, its index is quick to build and is not stored."""

REFLECT_AT = 12
"""A thread with this many unread exchanges is reflected on without waiting for it to go quiet."""

_QUIET = timedelta(minutes=30)
_FIRST_RETRY, _LAST_RETRY = timedelta(minutes=1), timedelta(days=1)
_BATCH_ROWS = 1000  # a database limits the size of one statement


class Transaction(Reader):
    """Collects changes, and saves them together with the head. Reads see only what is committed.

    Up to 1,000 rows are saved all or nothing. A larger change is saved in the order that it was
    made, so make it in an order that can be repeated after a crash.
    """

    def __init__(
        self, base: BaseStore, unlocked: BaseStore, scope: Scope, head: Head | None
    ) -> None:
        super().__init__(base, scope)
        self.unlocked = unlocked
        """The store to use after the commit."""
        self.current = head or Head(
            scope.user, secrets.token_hex(8), tenant=scope.tenant, space=scope.space
        )
        """The head. It is saved with any row, and after a call to `_change_head`."""
        self.after_commit: list[Callable[[], Awaitable[None]]] = []
        """What to run once the lock is released, such as updating a cache."""
        self._stored_head = head
        self._writes: Writes = {}
        self._deleted_passages: set[str] = set()
        self._saves_head = False
        self.gists_to_drop: set[str] = set()
        """The ids of passages. `drop_derived` reads them, and drops their gists."""

    def put(self, table: Table[Row], key: str, row: Row) -> None:
        self.put_json(table.at(key), to_json(row))

    def delete(self, table: Table[Row], key: str) -> None:
        self.put_json(table.at(key), None)

    def put_json(self, place: Place, row: Json | None) -> None:
        self._writes.pop(place, None)  # so that the row moves to the end of the order
        self._writes[place] = row

    def put_thread(self, thread: ThreadRow) -> None:
        self.put(THREADS, key_of(thread.id), thread)

    def put_pending(self, message: PendingMessage) -> None:
        self.put(PENDING, message.id, message)

    def delete_pending(self, id_: str) -> None:
        self.delete(PENDING, id_)
        self.delete(LEASES, id_)

    def put_memory(self, entry: Entry) -> None:
        self.put_json((MEMORIES, entry.memory.id), encode(entry))

    def delete_memory(self, id_: str) -> None:
        self.put_json((MEMORIES, id_), None)
        self.delete(USES, id_)

    def put_passage(self, entry: Entry) -> None:
        self.put_json((PASSAGES, entry.memory.id), encode(entry))

    def delete_passages(self, ids: Iterable[str]) -> None:
        """Delete passages. An id that has none does no harm."""
        for id_ in ids:
            self._deleted_passages.add(id_)
            self.put_json((PASSAGES, id_), None)

    def evict_passages(self, ids: Iterable[str]) -> None:
        """Delete passages only to make room, which leaves the overview and other gists alone."""
        for id_ in ids:
            self.put_json((PASSAGES, id_), None)

    def note_use(self, memory_ids: Iterable[str], at: datetime) -> None:
        for id_ in memory_ids:
            self.put(USES, id_, Use(at))

    def put_packed(self, section: str, data: bytes | None) -> None:
        self.put_json(packed_place(section), {"bytes": b64encode(data).decode()} if data else None)

    def set_timezone(self, timezone: str) -> None:
        self.current = replace(self.current, timezone=timezone)

    def next_timestamp(self, now: datetime) -> datetime:
        """Return the time for something new, which is never before that of an earlier thing."""
        self.current = replace(self.current, latest=self.current.monotonic_timestamp(now))
        return self.current.latest or now

    def count_forget(self) -> None:
        self.current = replace(self.current, forgets=self.current.forgets + 1)
        self.drop_overview(rebuild=True)

    def journal(
        self, now: datetime, action: str, by: str, memory: str = "", what: str = ""
    ) -> None:
        """Add an entry to the journal. No two have the same time, so a time can mark a page."""
        last, number = self.current.journal_at, self.current.journal_seq + 1
        at = max(now, last + timedelta(microseconds=1)) if last else now
        self.put(JOURNAL, f"{number:012}", JournalEntry(at, action, by, memory, what))
        if number > JOURNAL_LIMIT:
            self.delete(JOURNAL, f"{number - JOURNAL_LIMIT:012}")
        self._change_head(journal_seq=number, journal_at=at)

    def note_expiries_until(self, now: datetime) -> None:
        self._change_head(expiries_until=now)

    def add_calls(self, now: datetime, calls: Iterable[Call]) -> None:
        """Add model calls to the day's totals, which are in the head so that this reads nothing."""
        for call in calls:
            day, totals = self.current.usage_day, self.current.usage
            if (today := now.astimezone(UTC).date().isoformat()) > day:
                if day:
                    self.put(USAGE, day, totals)
                day, totals = today, {}
            count, read, written = totals.get(call.job, (0, 0, 0))
            new = count + 1, read + call.input_tokens, written + call.output_tokens
            self._change_head(usage_day=day, usage={**totals, call.job: new})

    def set_overview(self, overview: Overview) -> None:
        self._change_head(overview=overview)

    def note_borrowing(self, passage_ids: Iterable[str]) -> None:
        """Have these passages' gists dropped whenever a removal drops the overview."""
        self._change_head(borrowing=tuple(sorted({*self.current.borrowing, *passage_ids})))

    def drop_overview(self, *, rebuild: bool) -> None:
        """Drop the overview, and with it the result of any reflection that is in progress."""
        if not rebuild:
            self.finish_reflection(OVERVIEW)
        else:
            self.gists_to_drop.update(self.current.borrowing)
            self._change_head(borrowing=())
            if self.current.overview:
                self.schedule_reflection(OVERVIEW, None)
        self._change_head(overview=None, removals=self.current.removals + 1)

    def drop_gist(self, passage: Memory) -> None:
        """Have a passage read again. Its vector and the packed index hold the gist, and go too."""
        self.put_passage(Entry(passage.changed(gist="", read_with=(), unread=True)))
        self.put_packed(PASSAGES, None)
        self.schedule_reflection(key_of(passage.thread), None)

    def schedule_reflection(self, key: str, exchange_at: datetime | None) -> None:
        """Schedule a thread for when it has gone quiet after an exchange, or else for now."""
        due = self.current.reflections.get(key, Due())
        if not due.failures:
            waits = exchange_at and due.exchanges + 1 < REFLECT_AT
            due = Due(exchange_at + _QUIET if exchange_at and waits else None, due.exchanges + 1)
        self._change_head(reflections={**self.current.reflections, key: due})

    def postpone_reflection(self, key: str, now: datetime) -> None:
        """After a failure, wait twice as long as after the one before."""
        due = self.current.reflections.get(key, Due())
        delay = min(_FIRST_RETRY * 2 ** min(due.failures, 20), _LAST_RETRY)
        due = Due(now + delay, due.exchanges, due.failures + 1)
        self._change_head(reflections={**self.current.reflections, key: due})

    def finish_reflection(self, key: str) -> None:
        self._change_head(
            reflections={k: v for k, v in self.current.reflections.items() if k != key}
        )

    def _change_head(self, **fields: object) -> None:
        self.current = replace(self.current, **fields)
        self._saves_head = self._stored_head is not None

    async def commit(self) -> None:
        """Save the changes so far. `UserStore.transaction` calls this when its block ends."""
        deleted, self._deleted_passages = self._deleted_passages, set()
        await drop_derived(self, dict(self._writes), deleted)
        rows, self._writes = list(self._writes.items()), {}
        for start in range(0, max(len(rows), self._saves_head), _BATCH_ROWS):
            await self._save(dict(rows[start : start + _BATCH_ROWS]))

    async def _save(self, writes: Writes) -> None:
        """Save one batch atomically, even on a store that has no transactions.

        Most stores run a batch's puts as one statement, but its deletes as others. There a row is
        first emptied, in the same statement as the rest of the change, and deleted afterwards.
        """
        head = self.current.after(writes)
        for section in {s for (s, _), row in writes.items() if not row} & {MEMORIES, PASSAGES}:
            if head.of(section).seq >= PACKED_FROM:  # the packed index holds the deleted text
                writes[packed_place(section)] = None
        puts = [PutOp(self._namespace(s), key, row or {}) for (s, key), row in writes.items()]
        deletes = [op._replace(value=None) for op in puts if not op.value]
        if head != self._stored_head:
            puts.append(PutOp(HEADS, self.label, to_json(head)))
        if getattr(self.base, "atomic_deletes", False):
            puts, deletes = [*deletes, *(op for op in puts if op.value)], []
        for batch in filter(None, (puts, deletes)):
            await self.base.abatch(batch)
            self.current = self._stored_head = head

    async def delete_everything(self) -> None:
        """Delete all of the user's rows now. The head goes last, so that this can be resumed."""
        items = await search_all(self.base, self._namespace())
        ops = [PutOp(item.namespace, item.key, None) for item in items]
        for start in range(0, len(ops), 500):
            await self.base.abatch(ops[start : start + 500])
        await self.base.abatch([PutOp(HEADS, self.label, None)])
