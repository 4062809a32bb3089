"""Make a forget complete: cut it from the queue, and stop the writes that are in progress."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from ..language.forgetting import content_terms, parts
from ..language.sentences import sentences
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.reader import Reader
from ..storage.rows import TOMBSTONES
from ..storage.tombstone import Tombstone, restates
from ..storage.transaction import Transaction
from ..storage.user_store import UserStore

_TOMBSTONE_LIFETIME = timedelta(days=1)  # longer than any import that was running


async def tombstones(store: Reader) -> list[Tombstone]:
    if isinstance(store, Transaction) and not store.current.forgets:
        return []
    return list((await store.read_all(TOMBSTONES)).values())


async def queued_before(store: Reader, request: PendingMessage | None) -> list[PendingMessage]:
    """List the queued messages up to and including a request to forget, or else all of them."""
    queue = await store.pending()
    if request is None:
        return queue

    def is_earlier(message: PendingMessage) -> bool:
        if message.thread == request.thread and message.order and request.order:
            return message.order <= request.order
        return message.at <= request.at

    return list(filter(is_earlier, queue))


async def write_tombstone(
    tx: Transaction, forgotten: list[set[str]], now: datetime, request: PendingMessage | None
) -> set[str]:
    """Leave a tombstone, and cut the forgotten words from the queue.

    Returns the ids of the queued messages that were changed.
    """
    queue, changed = await queued_before(tx, request), set()
    tombstone = Tombstone.of(forgotten, now, queue, request.id if request else "")
    tx.put(TOMBSTONES, tombstone.salt, tombstone)
    for message in queue:
        text, asked = _cut(message.text, forgotten), _cut(message.asked, forgotten)
        if (text, asked) == (message.text, message.asked):
            continue
        changed.add(message.id)
        if text.strip():
            tx.put_pending(replace(message, text=text, asked=asked))
        else:
            tx.delete_pending(message.id)
    return changed


async def sweep_tombstones(store: UserStore, now: datetime) -> None:
    """Delete the old tombstones that block no queued message."""
    old = [t for t in await tombstones(store) if now - t.at > _TOMBSTONE_LIFETIME]
    if old:
        async with store.transaction() as tx:
            queue = await tx.pending()
            for tombstone in old:
                if not any(map(tombstone.binds, queue)):
                    tx.delete(TOMBSTONES, tombstone.salt)


def unless_forgotten(memory: Memory, binding: Sequence[Tombstone]) -> Memory | None:
    """Return None if the memory says a forgotten thing. If only its quote does, drop the quote."""
    if any(tombstone.covers(memory.text) for tombstone in binding):
        return None
    if not any(tombstone.covers(memory.quote) for tombstone in binding):
        return memory
    if len([part for sentence in sentences(memory.quote) for part in parts(sentence)]) == 1:
        return None
    return memory.changed(quote="", events=tuple(event.quoting("") for event in memory.events))


def count_left(
    gone: Sequence[Memory], kept: Iterable[Memory], shown: set[str], request: str
) -> int:
    """Count the remaining memories that seem to be on the same topic as forgotten ones.

    The topic is what most of the forgotten have in common. The model has judged those that it was
    `shown`, so they count only if they hold a word of the request too.
    """
    counts = Counter(term for memory in gone for term in content_terms(memory.text))
    topic = {term for term, count in counts.items() if count > len(gone) / 2}
    named = topic & content_terms(request)
    if len(gone) < 2 or not topic:
        return 0
    left = 0
    for memory in kept:
        said = content_terms(memory.text)
        if (named and named <= said) or (memory.id not in shown and not named and topic & said):
            left += 1
    return left


def _cut(text: str, forgotten: list[set[str]]) -> str:
    """From each sentence, drop the fewest parts in a row that say a forgotten thing."""
    kept = []
    for sentence in sentences(text):
        pieces = [(part, content_terms(part)) for part in parts(sentence)]
        for fact in sorted(forgotten, key=len):  # a long quote may also hold another fact
            pieces = [piece for piece in pieces if not restates(piece[1], fact)]
            if span := _span([said for _, said in pieces], fact):
                del pieces[span]
        kept += [part for part, _ in pieces]
    return "".join(kept)


def _span(pieces: list[set[str]], fact: set[str]) -> slice | None:
    """Find the shortest run of parts that says the fact, if any does."""
    seen_in: dict[str, int] = {}
    for place, said in enumerate(pieces):
        seen_in |= dict.fromkeys(said & fact, place)
        if len(seen_in) == len(fact) > 1:
            return slice(min(seen_in.values()), place + 1)
    return None
