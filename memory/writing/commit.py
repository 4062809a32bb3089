"""The one write path for memories: lock, draft, commit, then tell the indexes."""

import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from ..errors import BadInput
from ..language.sentences import sentences
from ..language.terms import terms
from ..recall.cache import readable
from ..record import Entry, encode
from ..storage.user_store import UserStore, Writes
from ..system import MemorySystem
from .reconcile import Draft

log = logging.getLogger("recollect.memory")


@asynccontextmanager
async def drafting(
    system: MemorySystem,
    shelf: UserStore,
    *,
    vectors: Mapping[str, bytes] | None = None,
    epoch: str | None = None,
    settles: str | None = None,
) -> AsyncIterator[Draft]:
    """`vectors` are by text, and are made beforehand so that the lock is brief.

    `settles` names a pending message, which leaves the queue in the same write. If another
    process has settled it meanwhile, the draft is discarded.
    """
    async with shelf.locked(epoch) as held:
        index = await system.cache.index(held, held.current)
        yield (draft := Draft(index, system.clock()))
        if settles and not await held.get("pending", [settles]):
            draft.changes.clear()
            return

        known = [id_ for id_ in draft.changes if id_ in index.memories]
        kept = [memory for memory in draft.changes.values() if memory]
        growth = len(kept) - len(known)
        if growth > 0:
            check_room(system, len(index.memories) + growth)
        before = {e.memory.id: e for e in readable(await held.get("memories", known))}
        entries = []
        for memory in kept:
            if vectors and memory.text in vectors:
                entries.append(Entry(memory, vectors[memory.text], system.embedder_name))
            elif (old := before.get(memory.id)) and old.memory.text == memory.text:
                entries.append(old._replace(memory=memory))
            else:
                entries.append(Entry(memory))

        writes = await _unsaid(held, draft.forgotten) if draft.forgotten else {}
        if settles:
            writes["pending", settles] = None
        for id_ in draft.changes.keys() - {memory.id for memory in kept}:
            writes["memories", id_] = writes["used", id_] = None
        writes.update({("memories", entry.memory.id): encode(entry) for entry in entries})
        await held.write(writes)

    if draft.changes:
        system.cache.wrote(shelf.label, held.current, list(draft.changes), entries)
        if len(entries) < len(draft.changes):
            await system.cache.unshare(shelf.label)
        for warning in await system.external.follow(shelf):
            log.warning("%s", warning)


async def _unsaid(shelf: UserStore, forgotten: list[set[str]]) -> Writes:
    """Cut the sentences that restate a forgotten memory out of the messages still pending."""
    writes: Writes = {}
    for key, row in (await shelf.all("pending")).items():
        parts = {sentence: set(terms(sentence)) for sentence in sentences(row["text"])}
        kept = [s for s, has in parts.items() if not any(f and f <= has for f in forgotten)]
        if len(kept) < len(parts):
            writes["pending", key] = {**row, "text": "".join(kept)} if kept else None
    return writes


def check_room(system: MemorySystem, total: int) -> None:
    if total > system.limits.max_memories:
        raise BadInput(
            f"That would make {total:,} memories for one user, and MAX_MEMORIES is "
            f"{system.limits.max_memories:,}. Forget some, or raise it."
        )
