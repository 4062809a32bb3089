"""The one write path for memories: lock, draft, commit, then tell the indexes."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import msgspec

from ..errors import BadInput
from ..options import MemoryLimits
from ..recall.search import Searcher
from ..record import Entry, Memory, encode, readable
from ..storage.pending import PendingMessage
from ..storage.user_store import UserStore
from .forgetting import bury
from .passages import forget_passages
from .reconcile import Draft

log = logging.getLogger("recollect.memory")


@asynccontextmanager
async def drafting(
    searcher: Searcher,
    store: UserStore,
    *,
    vectors: Mapping[str, bytes] | None = None,
    settles: str | None = None,
) -> AsyncIterator[Draft]:
    """`vectors` are by `indexed_text`, and are made beforehand so that the lock is brief.

    `settles` names a pending message, which leaves the queue in the same write. If another
    process has settled it meanwhile, the draft is discarded.
    """
    async with store.locked(reading=[("pending", settles)] if settles else []) as held:
        index = await searcher.cache.index(held, held.current)
        draft = Draft(index, held.stamp(searcher.clock()), held)
        if settles and (row := await held.one("pending", settles)):
            draft.queued = msgspec.convert(row, PendingMessage)
        yield draft
        if settles and not draft.queued:
            draft.changes.clear()
            return

        kept = [memory for memory in draft.changes.values() if memory]
        removed = [id_ for id_, memory in draft.changes.items() if memory is None]
        known = [id_ for id_ in draft.changes if id_ in index.memories]
        if len(kept) > len(known):
            check_room(searcher.limits, len(index.memories) + len(kept) - len(known))
        before = {entry.memory.id: entry for entry in readable(await held.get("memories", known))}
        entries = [
            _with_vector(memory, before.get(memory.id), vectors or {}, searcher.embedder_name)
            for memory in kept
        ]

        writes = dict(draft.writes)
        if draft.forgotten:
            writes |= await bury(held, draft.forgotten, draft.now, draft.request)
        if settles:
            writes["pending", settles] = None
        if draft.forgotten or draft.topics:  # the passages of settled or cut messages go too
            gone = [index.memories[id_] for id_ in removed if id_ in index.memories]
            messages = [key for section, key in writes if section == "pending"]
            draft.passages_forgotten = await forget_passages(
                searcher, held, gone, messages, draft.topics
            )
        for id_ in removed:
            writes["memories", id_] = writes["used", id_] = None
        for entry in entries:
            writes["memories", entry.memory.id] = encode(entry)
        await held.write(writes)

    if draft.changes:
        searcher.cache.wrote(store.label, held.current, list(draft.changes), entries)
        if removed:
            await searcher.cache.unshare(store.label)
        for warning in await searcher.external.follow(store):
            log.warning("%s", warning)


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
