"""The memory that an import writes to. No other file of this folder reads or writes the store."""

from collections.abc import Collection
from datetime import datetime
from itertools import pairwise
from typing import Self

import msgspec
from langgraph.store.base import BaseStore

from ..record import Entry, Memory
from ..storage.audit import ACTOR
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..storage.reader import Reader
from ..storage.rows import IMPORT_MARKS, PASSAGES_DUE, PassagesDue, ThreadRow, entries_of, entry_key
from ..storage.scope import Scope, key_of
from ..storage.tombstone import Tombstone
from ..storage.user_store import UserStore
from ..writing.commit import drafting
from ..writing.forgetting import tombstones, unless_forgotten
from ..writing.passages import add_passages
from ..writing.queue import WriteQueue
from ..writing.writer import Writer
from .threads import ImportedThread, words_of

CHUNK = 64
"""Rows in one write. The head logs this many changes, so other processes' indexes can follow."""
_WITHOUT_CHAT_ID = "openai-"
"""How `/v1` names a thread if the client sends no chat id. Its first exchange identifies it."""


class Destination:
    """One user's, space's or team's memory. An erasure or a forget after `open` holds."""

    def __init__(
        self, writer: Writer, store: UserStore, began: datetime, earlier_forgets: list[Tombstone]
    ) -> None:
        self._writer, self._searcher, self._store = writer, writer.searcher, store
        self._began, self._earlier_forgets = began, earlier_forgets
        self._thread_ids: list[str] | None = None
        self._by_opening: dict[tuple[tuple[str, str], ...], list[str]] = {}

    @classmethod
    async def open(cls, writer: Writer, base: BaseStore, scope: Scope, began: datetime) -> Self:
        store = await UserStore(base, scope).in_present_epoch()
        return cls(writer, store, began, await tombstones(store) if store.epoch else [])

    @property
    def queue(self) -> WriteQueue:
        return WriteQueue(self._writer, self._store)

    async def create(self) -> None:
        """Store a new owner at once, so that erasing them stops the import at any point."""
        if not self._store.epoch:
            async with self._store.transaction() as tx:
                tx.delete(IMPORT_MARKS, "begun")  # any write saves the head
            self._store = self._store.during(tx.current.epoch)

    async def memories(self) -> dict[str, Memory]:
        return dict((await self._searcher.index(self._store)).memories)

    async def extracted_ids(self) -> set[str]:
        """Return the ids of the messages that earlier imports queued for extraction."""
        return set(await self._store.read_all(IMPORT_MARKS))

    async def add_memories(self, memories: list[Memory]) -> list[Memory]:
        """Store those that were not forgotten during the import, and return them."""
        texts = [memory.indexed_text for memory in memories]
        vectors = await self._searcher.vectors(texts, wait=True)
        async with drafting(self._searcher, self._store, vectors=vectors) as draft:
            draft.source = ACTOR.get() or "import"
            forgets = await self._forgets(draft.store)
            kept = [m for given in memories if (m := unless_forgotten(given, forgets))]
            for memory in kept:
                if memory.field and memory.status == "current":
                    draft.settle(memory)  # a field holds one current value, whatever the file says
                else:
                    draft.put(memory)
        return kept

    async def enqueue(self, messages: dict[str, PendingMessage], limit: int | None = None) -> int:
        """Queue messages for extraction, while all imports together are within `limit`."""
        has_model = self._writer.extractor.model is not None
        async with self._store.transaction() as tx:
            room = None if limit is None else max(0, limit - len(await tx.read_all(IMPORT_MARKS)))
            chosen = list(messages.items())[:room]
            for id_, message in chosen:
                tx.put_pending(msgspec.structs.replace(message, needs_model=has_model))
                tx.put(IMPORT_MARKS, id_, {"done": True})
        return len(chosen)

    async def without_live_exchanges(self, thread: ImportedThread) -> ImportedThread:
        """Leave out what the user said in this chat while the client was talking to us.

        If the rest came later, it continues that thread. Otherwise it is a thread of its own.
        """
        if not thread.live_prefix:
            return thread
        if self._thread_ids is None:
            self._thread_ids = [row.id for row in await self._store.threads()]
            for id_ in self._thread_ids:
                if id_.startswith(_WITHOUT_CHAT_ID):
                    first = await self._store.read_many(entries_of(id_), map(entry_key, (1, 2)))
                    opening = tuple(words_of(first[key]) for key in sorted(first))
                    self._by_opening.setdefault(opening, []).append(id_)
        live = [id_ for id_ in self._thread_ids if id_.startswith(thread.live_prefix)]
        for exchange in pairwise(map(words_of, thread.entries)):
            live += self._by_opening.get(exchange, ())
        for id_ in dict.fromkeys(live):
            thread = thread.without(id_, await self._store.transcript(id_))
        return thread

    async def missing_entries(self, thread: ImportedThread) -> list[Json]:
        return await _missing_entries(self._store, thread)

    async def add_thread(self, thread: ImportedThread, *, with_passages: bool) -> list[Json]:
        """Store what is missing of a thread, and return those entries.

        A note of the passages that are due is part of the same write, so that an import that is
        killed before it stores them can be run again.
        """
        key = key_of(thread.id)
        async with self._store.transaction() as tx:
            entries = await _missing_entries(tx, thread)
            here = await tx.thread(thread.id) if thread.row else None
            if here and not entries:
                return []
            before = here.messages if here else 0
            for number, entry in enumerate(entries, before + 1):
                tx.put(entries_of(thread.id), entry_key(number), entry)
            for message in [] if here else thread.pending:
                tx.put_pending(message)
            if entries and with_passages and not await tx.read(PASSAGES_DUE, key):
                tx.put(PASSAGES_DUE, key, PassagesDue(after=before))
            if thread.row:  # last, since a long thread takes several writes
                counts = {"messages": before + len(entries), "checkpoints": []}
                given = msgspec.convert(thread.row | counts, ThreadRow)
                row = here or given
                row.messages, row.updated_at = given.messages, given.updated_at
                tx.put_thread(row)
        return entries

    async def entries_due_passages(self, thread: ImportedThread) -> Collection[str] | None:
        """Return the ids of the entries that still lack their passages, or None if none is due."""
        if not (due := await self._store.read(PASSAGES_DUE, key_of(thread.id))):
            return None
        entries = await self._store.transcript(thread.id, with_expired=True)
        return {entry.get("id", "") for entry in entries[due.after :]}

    async def add_passages(self, thread_id: str, passages: list[Memory], *, last: bool) -> None:
        """Store them, unless their thread was deleted or their words were forgotten meanwhile."""
        searcher = self._searcher
        vectors = await searcher.vectors([passage.indexed_text for passage in passages], wait=True)
        async with self._store.transaction() as tx:
            thread, forgets = await tx.thread(thread_id), await self._forgets(tx)
            entries = [
                Entry(passage, vectors.get(passage.indexed_text, b""), searcher.embedder_name)
                for passage in passages
                if thread
                and not thread.withholds(text := f"{passage.text}\n{passage.gist}")
                and not any(forget.is_mentioned_in(text) for forget in forgets)
            ]
            await add_passages(searcher, tx, entries)
            if last:
                tx.delete(PASSAGES_DUE, key_of(thread_id))

    async def _forgets(self, store: Reader) -> list[Tombstone]:
        """Return the forgets since the import began. The earlier ones do not block it."""
        return [
            tombstone
            for tombstone in await tombstones(store)
            if tombstone not in self._earlier_forgets or tombstone.at > self._began
        ]


async def _missing_entries(store: Reader, thread: ImportedThread) -> list[Json]:
    """Return all of a new thread or, of another system's chat, what it has gained since."""
    row = await store.thread(thread.id) if thread.row else None
    if not row:
        return thread.entries
    if thread.unverified and not row.unverified:
        return []  # an end user's file may not add replies to a real thread
    stored = await store.transcript(thread.id, with_expired=True)
    here = {entry.get("id") for entry in stored[: row.messages]}
    return [e for e in thread.entries if e.get("channel") == "import" and e.get("id") not in here]
