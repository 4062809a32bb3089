"""Leaving a branch of a thread and returning to it, for a caller that keeps a tree of messages.

A transcript holds one branch. Of an entry on another branch only a hash of the text is stored, so
an edited message is really gone until the caller sends it again. Returning extracts nothing: it
reverses the retractions, so a memory that has been forgotten cannot come back.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import dropwhile

from msgspec.structs import replace

from ..language.text import GAP
from ..record import Entry, Memory, readable
from ..storage.head import PASSAGES, Json
from ..storage.passages import passage_id
from ..storage.pending import PendingMessage
from ..storage.rows import PENDING, CallersId, LeftEntry, callers_ids_of, left_entries_of
from ..storage.scope import key_of
from ..storage.transaction import Transaction
from ..writing.commit import open_draft, save_draft
from ..writing.endings import redo_messages
from ..writing.passages import add_passages, make_passage
from .log import TurnLog, allowed_part
from .messages import Message

_FIELDS_KEPT = {"id", "role", "at", "private", "channel", "incomplete", "recalled"}


@dataclass(frozen=True)
class Switch:
    """The change that takes a thread to another branch."""

    shared: list[Json]
    """The entries that both branches have."""
    later: list[Json]
    """The entries that follow those now."""
    keep: int
    """How many entries stay in the transcript."""
    returning: list[tuple[LeftEntry, Json]]
    """The entries to bring back, each completed with the text that the caller sent."""

    @property
    def first_removed(self) -> str:
        removed = [*self.shared, *self.later][self.keep :]
        return removed[0]["id"] if removed else ""

    @property
    def restored(self) -> list[Message]:
        return [Message.of_entry(entry) for _, entry in self.returning]


class Branches:
    def __init__(self, log: TurnLog) -> None:
        self._log, self._store, self._thread = log, log.store, log.thread
        self._ids, self._left = callers_ids_of(log.thread), left_entries_of(log.thread)

    async def entry_for(self, callers_id: str) -> str | None:
        """Return the id of the entry that the caller's id means. "" is the thread's start."""
        row = await self._store.read(self._ids, key_of(callers_id))
        return row.entry if row else None

    async def note_ids(self, ids: dict[str, str], *, reply: str) -> None:
        """Record the entries that the caller's ids mean. `reply` is its id for the last entry."""
        async with self._log.transaction(list(ids.values())) as (tx, transcript):
            if not transcript:
                return
            [last] = await transcript.entries(after=len(transcript) - 1)
            logged = {id_: e for id_, e in ids.items() if not e or transcript.number(e)}
            for callers_id, entry in {**logged, reply: last["id"]}.items():
                tx.put(self._ids, key_of(callers_id), CallersId(entry))

    async def plan(self, entry_id: str, texts: Iterable[str]) -> Switch | None:
        """Work out how to end the thread at an entry, and update the turn's record to match.

        `texts` are the messages on that branch. Returns None if there is nothing to change.
        """
        entries = await self._store.transcript(self._thread, with_expired=True)
        numbers = {"": 0} | {entry["id"]: n for n, entry in enumerate(entries, 1) if "id" in entry}
        path: dict[str, LeftEntry] = {}
        while entry_id not in numbers:
            left = await self._store.read(self._left, key_of(entry_id))
            if left is None or entry_id in path:
                return None
            path[entry_id], entry_id = left, left.follows
        shared, later = entries[: numbers[entry_id]], entries[numbers[entry_id] :]
        if not (path or later):
            return None
        keep = len(shared) if path else len(entries) - len(await self._left_by_caller(later))
        by_hash = {self._hash(text): text for text in texts}
        returning = [
            (left, entry)
            for left in reversed(path.values())
            if (entry := _completed(left, {} if self._is_past_retention(left) else by_hash))
        ]
        switch = Switch(shared, later, keep, returning)

        record, ids = self._log.record, [entry.get("id", "") for entry in entries[:keep]]
        record.last_logged = ["", *ids, *(message.id for message in switch.restored)][-1]
        record.private_ids += [id_ for id_, left in path.items() if left.entry.get("private")]
        record.input_ids = []
        return switch

    async def carry_out(self, switch: Switch) -> None:
        """Retract the memories of the entries that leave, and restore those of the others."""
        async with self._log.transaction([]) as (tx, transcript):
            await self._note_left(tx, switch)
            await self._log.remove_after(tx, transcript, switch.keep)
        if switch.returning:
            await self._bring_back(switch)

    async def _left_by_caller(self, later: list[Json]) -> list[Json]:
        """List the entries from the first message that the caller sent.

        Before that are a reply, which stays until there is a new one, and any turns that came by
        another way in, which the caller cannot have meant to take back.
        """
        known = {row.entry for row in (await self._store.read_all(self._ids)).values()}
        return list(dropwhile(lambda e: e["role"] != "user" or e.get("id") not in known, later))

    async def _note_left(self, tx: Transaction, switch: Switch) -> None:
        """Store what is needed to bring each of the later entries back."""
        now = tx.next_timestamp(self._log.writer.searcher.clock())
        ids = [entry.get("id", "") for entry in [{}, *switch.shared, *switch.later]]
        ids = ids[len(switch.shared) :]
        keys = [passage_id(self._thread, id_) for id_ in ids]
        queued = await tx.read_many(PENDING, keys)
        passages = {e.memory.message: e.memory for e in readable(await tx.get(PASSAGES, keys))}
        for follows, entry in zip(ids, switch.later, strict=False):
            passage = passages.get(follows) if entry["role"] == "assistant" else None
            left = LeftEntry(
                entry={name: entry[name] for name in _FIELDS_KEPT & entry.keys()},
                text_hash=self._hash(entry["text"]),
                attached_hash=self._hash(entry["attached"]) if entry.get("attached") else "",
                follows=follows,
                left_at=now,
                forgets=tx.current.forgets,
                queued=passage_id(self._thread, entry["id"]) in queued,
                passage_recalled=list(passage.replaces) if passage else None,
            )
            tx.put(self._left, key_of(entry["id"]), left)

    async def _bring_back(self, switch: Switch) -> None:
        """Append the entries again. After a forget they get no passage, and are not queued."""
        writer, restored = self._log.writer, switch.returning
        searcher, passages = writer.searcher, self._passages(switch.shared, restored)
        vectors = await searcher.vectors([passage.text for passage in passages.values()])
        async with self._log.transaction([]) as (tx, transcript):
            unread = searcher.limits.reflects and writer.extractor.model is not None
            entries, before = list[Entry](), switch.shared[-1] if switch.shared else {}
            for left, entry in restored:
                thread = transcript.append(tx, entry, datetime.fromisoformat(entry["at"]))
                if left.forgets == tx.current.forgets:
                    if left.queued and entry["text"] != GAP:
                        asked = before["text"] if before.get("role") == "assistant" else ""
                        pending, has_model = self._message(entry, asked), writer.extractor.model
                        order = thread.messages
                        tx.put_pending(replace(pending, order=order, needs_model=bool(has_model)))
                    passage = passages.get(entry["id"])
                    if passage := passage and allowed_part(passage, thread):
                        vector = vectors.get(passage.text, b"")
                        entries.append(
                            Entry(passage.changed(unread=unread), vector, searcher.embedder_name)
                        )
                before = entry
            await add_passages(searcher, tx, entries)
            if entries and unread:
                tx.schedule_reflection(key_of(self._thread), searcher.clock())
            draft = await open_draft(searcher, tx)
            draft.source = "user"
            left_at = {left.entry["id"]: left.left_at for left, _ in switch.returning}
            redo_messages(draft, self._thread, left_at)
            await save_draft(searcher, tx, draft)

    def _passages(
        self, shared: list[Json], restored: Sequence[tuple[LeftEntry, Json]]
    ) -> dict[str, Memory]:
        """Make the passages that the returning replies had, by the id of the reply."""
        by_id = {entry.get("id"): entry for entry in [*shared, *(entry for _, entry in restored)]}
        passages = {}
        for left, entry in restored:
            if left.passage_recalled is not None and left.follows in by_id:
                said = by_id[left.follows]
                message, attached = self._message(said), said.get("attached", "")
                if passage := make_passage(message, entry["text"], left.passage_recalled, attached):
                    passages[entry["id"]] = passage
        return passages

    def _message(self, entry: Json, asked: str = "") -> PendingMessage:
        at = datetime.fromisoformat(entry["at"])
        return PendingMessage.of(
            entry["text"], thread=self._thread, id_=entry["id"], at=at, asked=asked
        )

    def _is_past_retention(self, left: LeftEntry) -> bool:
        searcher = self._log.writer.searcher
        age, days = (
            searcher.clock() - datetime.fromisoformat(left.entry["at"]),
            searcher.limits.retention_days,
        )
        return bool(days and age > timedelta(days=days))

    def _hash(self, text: str) -> str:
        return key_of(self._thread, text.strip())


def _completed(left: LeftEntry, by_hash: dict[str, str]) -> Json | None:
    """Put an entry's texts back. Without them, a message is a gap and a reply is left out."""
    text = by_hash.get(left.text_hash)
    if attached := by_hash.get(left.attached_hash):
        return {**left.entry, "text": GAP if text is None else text, "attached": attached}
    return {**left.entry, "text": text or GAP} if text or left.entry["role"] == "user" else None
