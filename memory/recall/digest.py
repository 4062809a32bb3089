"""What a thread was about. Derived at each search, so nothing forgotten can survive in it."""

from ..language.text import clip
from ..record import Memory
from .hit import Hit
from .index import Index
from .query import Query

_THREADS, _MEMORIES = 3, 8


def digests(index: Index, query: Query) -> list[Hit]:
    """The latest threads, or the latest in the period that the question names."""
    left = index.visible(query.now) & (index["thread"] > 0)
    if query.period:
        left &= index.during(query.period, query.now)
    hits: list[Hit] = []
    while left.any() and len(hits) < _THREADS:
        latest = index.at(left & (index["said"] == index["said"][left].max()))[-1]
        thread = index["thread"] == index.threads[latest.thread]
        memories = index.at(left & thread)
        left &= ~thread
        weight = [(memory.importance, len(memory.text)) for memory in memories]
        chosen = sorted(sorted(range(len(memories)), key=weight.__getitem__)[-_MEMORIES:])
        notes = "; ".join(clip(memories[n].text, 40) for n in chosen)
        digest = Memory(
            id=f"digest-{latest.id}",
            text=f"From a conversation on {latest.said_at:%Y-%m-%d}: {notes}",
            kind="episode",
            source="digest",
            thread=latest.thread,
            said_at=latest.said_at,
            stored_at=latest.stored_at,
        )
        hits.append(Hit(digest, 100.0 - len(hits), 1.0, ("digest of a past conversation",)))
    return hits
