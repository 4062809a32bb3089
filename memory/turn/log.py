"""Writing a turn's messages and its reply to the transcript. A fault in the store raises."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import dropwhile, takewhile

from msgspec.structs import replace

from ..errors import Erased
from ..language.forgetting import particulars
from ..language.secrets import answered_secrets, find_secrets
from ..language.terms import terms
from ..language.text import GAP
from ..recall.index import Index
from ..record import Entry, Memory
from ..storage.audit import REPLY, Step, step_key
from ..storage.head import PASSAGES, Json
from ..storage.lease import Lease
from ..storage.pending import PendingMessage
from ..storage.rows import ThreadRow, explanations_of
from ..storage.scope import key_of
from ..storage.transaction import Transaction
from ..storage.transcript import Transcript
from ..storage.user_store import UserStore
from ..system import in_zone
from ..writing.commit import retract_messages
from ..writing.gate import worth_a_call
from ..writing.passages import add_passages, carried_over, make_passage, repeated_in
from ..writing.writer import Writer
from .messages import Message
from .record import Record

CheckpointedIds = Callable[[], Awaitable[set[str]]]
"""A function that lists the ids of the messages in all of a thread's checkpoints."""


@dataclass
class TurnLog:
    writer: Writer
    store: UserStore
    thread: str
    record: Record
    """It is updated after each write."""
    checkpoint_id: str
    """The checkpointer's id for the thread. It is empty if the caller uses no checkpoints."""
    timezone: str
    unseen: int = 0
    """On the caller's first turn in the thread, how many entries come before its messages."""

    async def add_messages(self, messages: Sequence[Message]) -> int:
        """Append the messages that the transcript lacks, and queue those that may hold a memory.

        Returns the user's count of forgets.
        """
        record = self.record
        ids = [record.replaces, *(message.id for message in messages)]
        async with self.transaction(ids) as (tx, transcript):
            tx.set_timezone(self.timezone or tx.current.timezone)
            await self._apply_edit(tx, transcript, messages[-1])
            private = {m.id for m in messages if (p := transcript.position(m.id)) and p.private}
            for message in await _missing(transcript, messages):
                self._append(tx, transcript, message, private=message.id in record.private_ids)
            if not (record.last_logged or record.thread_exists):
                self.unseen = max(transcript.number(messages[0].id) - 1, 0)
            if self.checkpoint_id and (thread := transcript.thread):
                thread.checkpoints = sorted({*thread.checkpoints, self.checkpoint_id})
        record.epoch, record.thread_exists = tx.current.epoch, True
        record.last_logged, record.replaces = messages[-1].id, ""
        record.private_ids = sorted({*record.private_ids, *private})
        return tx.current.forgets

    async def add_reply(
        self,
        reply: Message,
        message: PendingMessage,
        recalled: Sequence[Json],
        explanation: Step,
        *,
        attached: str,
        private: bool,
        searchable: bool,
    ) -> None:
        """Append the reply to `message`, in place of any earlier one.

        The same transaction stores the exchange as a passage, and counts the memories as used
        and the calls as paid for.
        """
        searcher, passage = self.writer.searcher, None
        if searchable and not private and searcher.limits.recall_conversations:
            passage = make_passage(
                message, reply.text, _drawn_on(recalled, message, reply), attached
            )
        vectors = await searcher.vectors([passage.text] if passage else [])
        spaces = [await searcher.index(self.store.space(name)) for name in self.store.spaces]

        async with self.transaction([message.message, reply.id]) as (tx, transcript):
            position = transcript.position(message.message)
            if position is None:
                return  # another run has edited the message
            now = in_zone(searcher.clock(), tx.current.timezone)
            tx.note_use([] if private else [memory["id"] for memory in recalled], now)
            later = await transcript.entries(after=position.number)
            is_latest = all(entry["role"] == "assistant" for entry in later)
            is_changed = is_latest and all(entry["text"] != reply.text for entry in later)
            if transcript.position(reply.id) and not is_changed:
                return  # another run has logged this reply
            if is_latest:
                await transcript.truncate(tx, position.number)
            entry = {
                **_entry(reply, private),
                "recalled": [{"id": memory["id"], "why": memory["why"]} for memory in recalled],
            }
            thread = transcript.append(tx, entry, now)
            tx.add_calls(now, explanation.calls)
            if explanation != Step():  # a reply that is only stored again keeps its explanation
                tx.put(explanations_of(self.thread), step_key(message.message, REPLY), explanation)
            thread.private = thread.private or self.record.follows_private
            # After a forget in mid-turn, the reply may repeat what was forgotten.
            if position.no_passage or self.record.forgets != tx.current.forgets:
                passage = None
            if kept := passage and allowed_part(passage, thread):
                await self._add_passage(tx, kept, vectors.get(kept.text, b""), spaces)
        self.record.last_logged = reply.id

    async def _add_passage(
        self, tx: Transaction, passage: Memory, vector: bytes, spaces: Sequence[Index]
    ) -> None:
        """Store a passage, note the private and shared memories in it, and schedule reflection.

        The reply may have had those from the background or from a tool, and not from recall.
        """
        searcher = self.writer.searcher
        own = await searcher.cache.index(tx, tx.current)
        repeated = repeated_in(passage, own, only_private=True)
        repeated += [id_ for space in spaces for id_ in repeated_in(passage, space)]
        if spaces:
            earlier = await searcher.cache.index(tx, tx.current, PASSAGES)
            repeated += carried_over(passage, earlier, spaces)
        unread = searcher.limits.reflects and self.writer.extractor.model is not None
        drawn_on = tuple(dict.fromkeys([*passage.replaces, *repeated]))
        passage = passage.changed(replaces=drawn_on, unread=unread)
        await add_passages(searcher, tx, [Entry(passage, vector, searcher.embedder_name)])
        if unread:
            tx.schedule_reflection(key_of(passage.thread), searcher.clock())

    async def leave_other_branches(
        self, messages: Sequence[Message], checkpointed_ids: CheckpointedIds
    ) -> None:
        """Remove what the transcript has after these messages, for a run from an old checkpoint.

        Entries that are in no checkpoint stay, with their memories. They were not left on purpose:
        they were imported, or a crash lost their checkpoint.
        """
        record = self.record
        # `last_logged` marks the branch's place even if its messages were removed from the state.
        ids = [record.last_logged, *(message.id for message in messages)]
        transcript = await Transcript.open(self.store, self.thread, ids)
        shared = max(map(transcript.number, ids))
        if not (shared or record.last_logged) and record.thread_exists:
            return  # a format 1 checkpoint does not say where its branch is
        later = await transcript.entries(after=shared)
        if transcript.number(messages[-1].id):  # its reply stays until there is a new one
            later = list(dropwhile(lambda entry: entry["role"] == "assistant", later))
        saved = await checkpointed_ids() if later else set()
        if first := next((entry["id"] for entry in later if entry.get("id") in saved), None):
            async with self.transaction([first]) as (tx, transcript):
                if number := transcript.number(first):
                    await self.remove_after(tx, transcript, number - 1)

    @asynccontextmanager
    async def transaction(
        self, ids: Sequence[str]
    ) -> AsyncIterator[tuple[Transaction, Transcript]]:
        """Open the transcript for writing. Raises Erased if the user or the thread has gone."""
        store = self.store.during(self.record.epoch)
        async with store.transaction(reading=Transcript.places(self.thread, ids)) as tx:
            transcript = await Transcript.open(tx, self.thread, ids)
            if self.record.thread_exists and transcript.thread is None:
                raise Erased("This thread was deleted.")
            yield tx, transcript
            transcript.save(tx)

    async def _apply_edit(self, tx: Transaction, transcript: Transcript, last: Message) -> None:
        """Remove the message that the caller replaces or has reworded, and everything after it.

        A message that is only asked again stays, and so does its reply until there is a new one.
        """
        target = self.record.replaces or (last.id if last.role == "user" else "")
        if not (number := transcript.number(target)):
            return
        old, *later = await transcript.entries(after=number - 1)
        other_document = last.attached and last.attached != old.get("attached", last.attached)
        # If a forget or retention has cut the stored text, the caller's copy is not an edit of it.
        was_cut = GAP in old["text"] or old.get("expired")
        reworded = old["text"] != last.text or other_document
        if target != last.id or (reworded and (self.record.replaces or not was_cut)):
            await self.remove_after(tx, transcript, number - 1)
        elif self.record.replaces:
            replies = list(takewhile(lambda entry: entry["role"] == "assistant", later))
            await self.remove_after(tx, transcript, number + len(replies))

    async def remove_after(self, tx: Transaction, transcript: Transcript, keep: int) -> None:
        removed = await transcript.truncate(tx, keep)
        if ids := {entry["id"] for entry in removed if entry["role"] == "user" and "id" in entry}:
            await retract_messages(self.writer.searcher, tx, self.thread, ids)

    def _append(
        self, tx: Transaction, transcript: Transcript, message: Message, *, private: bool
    ) -> None:
        now = in_zone(self.writer.searcher.clock(), tx.current.timezone)
        if message.role == "assistant":  # a colleague's reply, or one that was logged late
            transcript.append(tx, _entry(message, private), now)
            return
        pending = PendingMessage.of(
            message.text, thread=self.thread, id_=message.id, at=now, asked=message.asked
        )
        is_own = not (private or message.by_another)
        queued = is_own and worth_a_call(pending.text, asked=pending.asked)
        at = tx.next_timestamp(now) if queued else now
        channel = self.record.channel or "chat"
        gate = "private" if private else "passed" if queued else "skipped"
        thread = transcript.append(tx, {**_entry(message, private), "channel": channel}, at, gate)
        secrets = [*find_secrets(pending.text), *answered_secrets(pending.asked, pending.text)]
        thread.withhold(term for term in terms(" ".join(secrets)) if len(term) > 2)
        thread.private, thread.forgets = thread.private or private, tx.current.forgets
        if queued:
            has_model = self.writer.extractor.model is not None
            tx.put_pending(replace(pending, at=at, order=thread.messages, needs_model=has_model))
            Lease(self.store, pending.id).grant(tx)


async def _missing(transcript: Transcript, messages: Sequence[Message]) -> Sequence[Message]:
    """List the messages after the last one that the transcript has."""
    known = [place for place, message in enumerate(messages, 1) if transcript.number(message.id)]
    missing = messages[known[-1] :] if known else messages
    if known and missing and missing[0].role == "assistant":
        after = transcript.number(messages[known[-1] - 1].id)
        for entry in await transcript.entries(after=after, limit=1):
            if "id" not in entry or entry["text"] == missing[0].text:
                return missing[1:]  # the reply is there under another id, or under none (format 1)
    return missing


def _entry(message: Message, private: bool) -> Json:
    entry = {"role": message.role, "id": message.id, "text": message.text, "private": private}
    if message.attached:
        entry["attached"] = message.attached
    if message.by_another:
        entry["by_another"] = True
    return {**entry, "incomplete": message.incomplete} if message.incomplete else entry


def _drawn_on(recalled: Sequence[Json], message: PendingMessage, reply: Message) -> list[str]:
    """List the recalled memories that the exchange may repeat.

    A standing memory is in every prompt, so it counts only if the exchange has one of its words.
    """
    standing = [m for m in recalled if "text" in m and {"profile", "pinned"} & {*m["why"]}]
    said = set(terms(f"{message.text} {reply.text}")) if standing else set()
    unused = {memory["id"] for memory in standing if not said & particulars(memory["text"])}
    return [memory["id"] for memory in recalled if memory["id"] not in unused]


def allowed_part(passage: Memory, thread: ThreadRow) -> Memory | None:
    """Return as much of a passage as its thread allows."""
    if thread.private:  # the reply may repeat the private turn, in any words
        passage = passage.changed(text=passage.text.partition("\n")[0])
    return None if thread.withholds(passage.text) else passage
