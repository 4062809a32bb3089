"""The one rule for what reflection wrote: it goes in the write that removes one of its sources.

A model can repeat anything that its call saw, and cannot be trusted to say what it used. So the
overview is dropped whole, and a gist is dropped with any exchange that was read in the same call.
A gist that repeats the overview, an earlier gist or an older memory is dropped with the overview.
Every transaction applies this when it commits, so no caller has to.
"""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import TYPE_CHECKING

from ..record import Memory, readable
from .head import MEMORIES, PASSAGES, Json, Writes

if TYPE_CHECKING:
    from .transaction import Transaction

_BATCH = 500  # a database limits the size of one statement


async def drop_derived(tx: "Transaction", writes: Writes, passage_ids: Collection[str]) -> None:
    """Add to a transaction the drops that its `writes` and its deleted passages call for."""
    read = [passage for passage in await _stored(tx, PASSAGES, passage_ids) if passage.read_with]
    changes = {key: row for (section, key), row in writes.items() if section == MEMORIES}
    suspects = [key for key, row in changes.items() if _is_hidden(row) or _was_edited(row)]
    before = await _stored(tx, MEMORIES, suspects)
    withdrawn = any(_is_withdrawn(memory, changes[memory.id]) for memory in before)
    if read or withdrawn or tx.gists_to_drop:
        tx.drop_overview(rebuild=True)

    others = tx.gists_to_drop.union(*(passage.read_with for passage in read))
    tx.gists_to_drop.clear()
    for passage in await _stored(tx, PASSAGES, others):
        if writes.get((PASSAGES, passage.id), True):
            tx.drop_gist(passage)


def _is_withdrawn(before: Memory, after: Json | None) -> bool:
    """Whether reflection may have read a memory that is now deleted, hidden or corrected."""
    if _is_hidden({"status": before.status, "private": before.private}):
        return False
    if after is None or _is_hidden(after):
        return True
    return (after["text"], after.get("data", {})) != (before.text, before.data)


def _is_hidden(row: Json | None) -> bool:
    return not row or bool(row.get("private")) or row["status"] not in {"current", "replaced"}


def _was_edited(row: Json | None) -> bool:
    return any(event["action"] == "edited" for event in (row or {}).get("events", ()))


async def _stored(tx: "Transaction", section: str, ids: Iterable[str]) -> list[Memory]:
    found, remaining = list[Memory](), iter(ids)
    while batch := list(islice(remaining, _BATCH)):
        found += [entry.memory for entry in readable(await tx.get(section, batch))]
    return found
