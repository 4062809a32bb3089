"""A thread's transcript: every message as raw text, kept after it has left the window.

Each entry has a second small row that gives its position by its id. So finding or adding a message
costs the same in a thread of any length.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from ..language.secrets import redact
from ..language.text import clip
from ..record import FORMAT
from .audit import STEPS, step_key
from .head import Json, Place
from .passages import passage_id
from .pending import PendingMessage
from .reader import Reader
from .rows import (
    THREADS,
    Position,
    ThreadRow,
    callers_ids_of,
    entries_of,
    entry_key,
    explanations_of,
    left_entries_of,
    positions_of,
)
from .scope import key_of
from .transaction import Transaction

_COUNT = "count"
"""The key of the row that says how many entries have positions."""


class Transcript:
    """Open one with the ids of the messages that you will ask about."""

    def __init__(self, store: Reader, thread_id: str, thread: ThreadRow | None) -> None:
        self._store, self._id, self.thread = store, thread_id, thread
        self._positions: dict[str, Position] = {}
        self._unsaved: dict[str, Position] = {}

    @staticmethod
    def places(thread_id: str, ids: Iterable[str]) -> list[Place]:
        """List the rows that `open` reads, so that a transaction can fetch them with its lock."""
        keys = {_COUNT, *map(_position_key, ids)}
        return [THREADS.at(key_of(thread_id)), *map(positions_of(thread_id).at, keys)]

    @classmethod
    async def open(cls, store: Reader, thread_id: str, ids: Iterable[str] = ()) -> Self:
        places = cls.places(thread_id, ids)
        rows = dict(zip((key for _, key in places), await store.rows(places), strict=True))
        key = key_of(thread_id)
        thread = store.decode(THREADS, {key: rows.pop(key)}, strict=True).get(key)
        self = cls(store, thread_id, thread)
        if thread is None:
            return self
        self._positions = store.decode(positions_of(thread_id), rows)
        counted = self._positions.pop(_COUNT, Position(0)).number
        if counted < thread.messages:  # imports and earlier formats wrote no positions
            for number, entry in enumerate(await self.entries(after=counted), counted + 1):
                if entry.get("id"):
                    position = Position(number, entry.get("private", False))
                    self._unsaved[_position_key(entry["id"])] = position
            self._positions |= self._unsaved
        return self

    def __len__(self) -> int:
        return self.thread.messages if self.thread else 0

    def position(self, message_id: str) -> Position | None:
        return self._positions.get(_position_key(message_id))

    def number(self, message_id: str) -> int:
        """Return the message's number, counting from 1, or 0 if the transcript lacks it."""
        position = self.position(message_id)
        return position.number if position else 0

    async def entries(self, *, after: int = 0, limit: int | None = None) -> list[Json]:
        """Read the committed entries that follow the first `after`."""
        if after == 0 and limit is None:
            return (await self._store.transcript(self._id, with_expired=True))[: len(self)]
        keys = [entry_key(number) for number in range(after + 1, len(self) + 1)[:limit]]
        found = await self._store.read_many(entries_of(self._id), keys)
        return [found[key] for key in keys if key in found]

    def append(self, tx: Transaction, entry: Json, at: datetime, gate: str = "") -> ThreadRow:
        """Add an entry, creating the thread if need be. Finish with `save`."""
        time = at.isoformat()
        thread = self.thread = self.thread or ThreadRow(
            id=self._id, title="", created_at=time, updated_at=time, messages=0, checkpoints=[]
        )
        thread.title = thread.title or title_of(entry["text"])
        thread.messages += 1
        thread.updated_at, thread.pause = time, None
        row = {"format": FORMAT, **entry, "at": time}
        if thread.unverified:
            row["verified"] = True  # unlike the entries that came from the end user's file
        tx.put(entries_of(self._id), entry_key(thread.messages), row)
        key = _position_key(entry["id"])
        position = Position(thread.messages, entry["private"], gate)
        self._positions[key] = self._unsaved[key] = position
        return thread

    async def truncate(self, tx: Transaction, keep: int) -> list[Json]:
        """Delete and return all but the first `keep` entries, with their passages.

        Finish with `save`.
        """
        thread = self.thread
        if thread is None or keep >= thread.messages:
            return []
        entries = await self.entries(after=max(keep - 1, 0))
        removed = entries[1:] if keep else entries
        # A reply's passage has the id of the message before it.
        in_passages = entries if removed and removed[0]["role"] == "assistant" else removed
        tx.delete_passages(passage_id(self._id, e["id"]) for e in in_passages if e.get("id"))
        for key in (_position_key(entry["id"]) for entry in removed if entry.get("id")):
            self._positions.pop(key, None)
            self._unsaved.pop(key, None)
            tx.delete(positions_of(self._id), key)
        self._delete_explanations(tx, removed)
        for number in range(keep + 1, thread.messages + 1):
            tx.delete(entries_of(self._id), entry_key(number))
        thread.messages, thread.expired = keep, min(thread.expired, keep)
        thread.summary_after = 0  # the caller may make its summary again from the start
        thread.title = thread.title if keep else ""  # it quotes the first message
        return removed

    async def expire(self, tx: Transaction, count: int) -> None:
        """Empty the oldest `count` entries that still have text. Finish with `save`.

        Their ids stay, so that a history which is sent again does not bring them back.
        """
        if (thread := self.thread) is None:
            return
        entries = await self.entries(after=thread.expired, limit=count + 1)
        self._delete_explanations(tx, entries[:count])
        for number, entry in enumerate(entries[:count], thread.expired + 1):
            kept = {key: entry[key] for key in ("role", "id", "at", "private") if key in entry}
            tx.put(entries_of(self._id), entry_key(number), {**kept, "text": "", "expired": True})
        thread.expired += len(entries[:count])
        thread.pause = thread.pause if entries[count:] else None
        thread.title = title_of("".join(entry["text"] for entry in entries[count:]))

    def _delete_explanations(self, tx: Transaction, entries: Iterable[Json]) -> None:
        for entry in entries:
            for step in STEPS if entry["role"] == "user" and "id" in entry else ():
                tx.delete(explanations_of(self._id), step_key(entry["id"], step))

    def save(self, tx: Transaction) -> None:
        """Write the thread's row and the new positions."""
        if self.thread:
            for key, position in (self._unsaved | {_COUNT: Position(len(self))}).items():
                tx.put(positions_of(self._id), key, position)
            self.thread.keys = []
            tx.put_thread(self.thread)


def forbid_passage(tx: Transaction, message: PendingMessage) -> None:
    """Keep a logged message from becoming a passage, in case its reply has not come yet."""
    position = Position(message.order, gate="passed", no_passage=True)
    tx.put(positions_of(message.thread), _position_key(message.message), position)


async def delete_thread(tx: Transaction, thread_id: str) -> None:
    """Delete a thread's passages, transcript and queued messages, and last of all its row."""
    entries = await tx.read_all(entries_of(thread_id))
    tx.delete_passages(passage_id(thread_id, e["id"]) for e in entries.values() if "id" in e)
    if not all(entry.get("private") for entry in entries.values()):
        tx.drop_overview(rebuild=True)  # it may cover exchanges that MAX_PASSAGES has evicted
    tables = positions_of, callers_ids_of, left_entries_of, explanations_of
    for table in (table_of(thread_id) for table_of in tables):
        for key in await tx.all(table.section):
            tx.put_json(table.at(key), None)
    for key in entries:
        tx.delete(entries_of(thread_id), key)
    for message in await tx.pending():
        if message.thread == thread_id:
            tx.delete_pending(message.id)
    tx.delete(THREADS, key_of(thread_id))


def title_of(text: str) -> str:
    return clip(" ".join(redact(text[:500]).split()), 16)


def _position_key(message_id: str) -> str:
    return key_of(message_id, length=12)
