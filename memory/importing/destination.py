"""The memory that an import writes to. No other file of this folder reads or writes the store."""

from collections.abc import Collection
from datetime import datetime
from typing import Self

from langgraph.store.base import BaseStore

from ..record import Entry, Memory
from ..storage.head import Json, Writes
from ..storage.passages import is_withheld
from ..storage.pending import PendingMessage
from ..storage.scope import Scope, key_of
from ..storage.threads import place_of, thread_rows, transcript_rows
from ..storage.user_store import UserStore
from ..writing.commit import drafting
from ..writing.forgetting import Tombstone, tombstones, unless_forgotten
from ..writing.passages import adding
from ..writing.queue import WriteQueue
from ..writing.writer import Writer
from .threads import ImportedThread

CHUNK = 64
"""Rows in one write. The head logs this many changes, so other processes' indexes can follow."""


class Destination:
    """One user's, space's or team's memory. An erasure or a forget after `open` holds."""

    def __init__(
        self, writer: Writer, store: UserStore, began: datetime, earlier_forgets: list[Tombstone]
    ) -> None:
        self._writer, self._searcher, self._store = writer, writer.searcher, store
        self._began, self._earlier_forgets = began, earlier_forgets
        self._thread_ids: list[str] | None = None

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
            async with self._store.locked() as held:
                await held.write({("imported", "begun"): None})  # any write saves the head
            self._store = self._store.during(held.current.epoch)

    async def memories(self) -> dict[str, Memory]:
        return dict((await self._searcher.index(self._store)).memories)

    async def extracted_ids(self) -> set[str]:
        """Return the ids of the messages that earlier imports queued for extraction."""
        return set(await self._store.all("imported"))

    async def add_memories(self, memories: list[Memory]) -> list[Memory]:
        """Store those that were not forgotten during the import, and return them."""
        texts = [memory.indexed_text for memory in memories]
        vectors = await self._searcher.vectors(texts, wait=True)
        async with drafting(self._searcher, self._store, vectors=vectors) as draft:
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
        async with self._store.locked() as held:
            room = None if limit is None else max(0, limit - len(await held.all("imported")))
            writes, chosen = Writes(), list(messages.items())[:room]
            for id_, message in chosen:
                writes["pending", message.id] = message.to_json()
                writes["imported", id_] = {"done": True}
            await held.write(writes)
        return len(chosen)

    async def without_live_exchanges(self, thread: ImportedThread) -> ImportedThread:
        """Leave out what the user said in this chat while the client was talking to us.

        If the rest came later, it continues that thread. Otherwise it is a thread of its own.
        """
        if not thread.live_threads:
            return thread
        if self._thread_ids is None:
            self._thread_ids = [row["id"] for row in await thread_rows(self._store)]
        for id_ in self._thread_ids:
            if id_.startswith(thread.live_threads):
                thread = thread.without(id_, await transcript_rows(self._store, id_))
        return thread

    async def missing_entries(self, thread: ImportedThread) -> list[Json]:
        return await _missing_entries(self._store, thread)

    async def add_thread(self, thread: ImportedThread, *, with_passages: bool) -> list[Json]:
        """Store what is missing of a thread, and return those entries.

        A note of the passages that are due is part of the same write, so that an import that is
        killed before it stores them can be run again.
        """
        key, writes = key_of(thread.id), Writes()
        async with self._store.locked() as held:
            entries = await _missing_entries(held, thread)
            here = await held.one("threads", key) if thread.row else None
            if here and not entries:
                return []
            for message in [] if here else thread.pending:
                writes["pending", message.id] = message.to_json()
            if thread.row:
                before = here["messages"] if here else 0
                rows = [(place_of(thread.id, n), e) for n, e in enumerate(entries, before + 1)]
                while not here and len(rows) > CHUNK:  # a new thread is unseen until its row is in
                    await held.write(dict(rows[:CHUNK]))
                    del rows[:CHUNK]
                row = here or {**thread.row, "checkpoints": []}
                changed = {
                    "updated_at": thread.row["updated_at"],
                    "messages": before + len(entries),
                }
                writes |= {**dict(rows), ("threads", key): {**row, **changed}}
                if with_passages:
                    due = await held.one("passages_due", key)
                    writes["passages_due", key] = due or {"after": before}
            await held.write(writes)
        return entries

    async def entries_due_passages(self, thread: ImportedThread) -> Collection[str] | None:
        """Return the ids of the entries that still lack their passages, or None if none is due."""
        if not (due := await self._store.one("passages_due", key_of(thread.id))):
            return None
        entries = await transcript_rows(self._store, thread.id)
        return {entry.get("id", "") for entry in entries[due["after"] :]}

    async def add_passages(self, thread_id: str, passages: list[Memory], *, last: bool) -> None:
        """Store them, unless their thread was deleted or their words were forgotten meanwhile."""
        searcher, key = self._searcher, key_of(thread_id)
        vectors = await searcher.vectors([passage.indexed_text for passage in passages], wait=True)
        async with self._store.locked() as held:
            thread, forgets = await held.one("threads", key), await self._forgets(held)
            entries = [
                Entry(passage, vectors.get(passage.indexed_text, b""), searcher.embedder_name)
                for passage in passages
                if thread
                and not is_withheld(thread, passage.text)
                and not any(forget.covers(passage.text) for forget in forgets)
            ]
            writes = await adding(searcher, held, entries)
            await held.write(writes | {("passages_due", key): None} if last else writes)

    async def _forgets(self, store: UserStore) -> list[Tombstone]:
        """Return the forgets since the import began. The earlier ones do not block it."""
        return [
            tombstone
            for tombstone in await tombstones(store)
            if tombstone not in self._earlier_forgets or tombstone.at > self._began
        ]


async def _missing_entries(store: UserStore, thread: ImportedThread) -> list[Json]:
    """Return all of a new thread or, of another system's chat, what it has gained since."""
    row = await store.one("threads", key_of(thread.id)) if thread.row else None
    if not row:
        return thread.entries
    if thread.unverified and not row.get("unverified"):
        return []  # an end user's file may not add replies to a real thread
    here = {entry.get("id") for entry in await transcript_rows(store, thread.id)}
    return [e for e in thread.entries if e.get("channel") == "import" and e.get("id") not in here]
