"""The one write path for memories: make changes in a draft, and save it in a transaction."""

import logging
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager

from ..errors import BadInput
from ..options import MemoryLimits
from ..recall.search import Searcher
from ..record import Entry, Memory, readable
from ..storage.head import MEMORIES
from ..storage.passages import passage_id
from ..storage.transaction import Transaction
from ..storage.user_store import UserStore
from .endings import forget_undone, restore_stale, undo_messages
from .forgetting import write_tombstone
from .journal import journal_changes
from .passages import drop_corrected_gists, forget_passages
from .reconcile import Change, Draft

log = logging.getLogger("recollect.memory")


@asynccontextmanager
async def drafting(
    searcher: Searcher, store: UserStore, *, vectors: Mapping[str, bytes] | None = None
) -> AsyncIterator[Draft]:
    """Open a draft in a transaction of its own, and commit it when the block ends."""
    async with store.transaction() as tx:
        draft = await open_draft(searcher, tx)
        yield draft
        await save_draft(searcher, tx, draft, vectors)


async def open_draft(searcher: Searcher, tx: Transaction) -> Draft:
    """Begin a change to the user's memories. A transaction can have one draft."""
    index = await searcher.cache.index(tx, tx.current)
    return Draft(index, tx.next_timestamp(searcher.clock()), tx)


async def save_draft(
    searcher: Searcher, tx: Transaction, draft: Draft, vectors: Mapping[str, bytes] | None = None
) -> None:
    """Add a draft's changes to its transaction.

    `vectors` are keyed by `indexed_text`. Make them beforehand, so that the lock is held briefly.
    """
    forget_undone(draft)
    draft.report += restore_stale(draft)
    stored = (await searcher.cache.index(tx, tx.current)).memories
    journal_changes(tx, draft, stored)
    kept = [memory for memory in draft.changes.values() if memory]
    removed = [id_ for id_, memory in draft.changes.items() if memory is None]
    known = [id_ for id_ in draft.changes if id_ in stored]
    if len(kept) > len(known):
        check_room(searcher.limits, len(stored) + len(kept) - len(known))
    before = {entry.memory.id: entry for entry in readable(await tx.get(MEMORIES, known))}
    entries = [
        _with_vector(memory, before.get(memory.id), vectors or {}, searcher.embedder_name)
        for memory in kept
    ]

    if draft.forgotten or draft.topics:
        messages = {draft.queued.id} if draft.queued else set()
        if draft.forgotten:
            messages |= await write_tombstone(tx, draft.forgotten, draft.now, draft.request)
        gone = [stored[id_] for id_ in removed if id_ in stored]
        draft.passages_forgotten = await forget_passages(searcher, tx, gone, messages, draft.topics)
    await drop_corrected_gists(searcher, tx, [(stored[m.id], m) for m in kept if m.id in stored])
    for id_ in removed:
        tx.delete_memory(id_)
    for entry in entries:
        tx.put_memory(entry)

    async def update_indexes() -> None:
        searcher.cache.wrote(tx.label, tx.current, list(draft.changes), entries)
        if removed:
            await searcher.cache.unshare(tx.label)
        for warning in await searcher.external.follow(UserStore.of(tx.unlocked, tx.current)):
            log.warning("%s", warning)

    if draft.changes:
        tx.after_commit.append(update_indexes)


async def retract_messages(
    searcher: Searcher, tx: Transaction, thread: str, message_ids: Collection[str]
) -> list[Change]:
    """Take messages off the queue and undo what they did, as when one is edited.

    What they added is retracted, what they replaced or ended is current again, and their
    confirmations are dropped. What they had forgotten stays forgotten. An extraction that is in
    progress writes nothing, and the same ids may be logged again.
    """
    for id_ in message_ids:
        tx.delete_pending(passage_id(thread, id_))
    draft = await open_draft(searcher, tx)
    draft.source = "user"
    changes = undo_messages(draft, thread, message_ids)
    await save_draft(searcher, tx, draft)
    return changes


def check_room(limits: MemoryLimits, total: int) -> None:
    if total > limits.max_memories:
        raise BadInput(
            f"That would make {total:,} memories for one user, and MAX_MEMORIES is "
            f"{limits.max_memories:,}. Forget some, or raise it."
        )


def _with_vector(
    memory: Memory, old: Entry | None, vectors: Mapping[str, bytes], embedder: str
) -> Entry:
    if memory.indexed_text in vectors:
        return Entry(memory, vectors[memory.indexed_text], embedder)
    if old and old.memory.text == memory.text:
        return old._replace(memory=memory)
    return Entry(memory)
