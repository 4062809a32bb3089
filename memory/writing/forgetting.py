"""Make a forget complete: cut it from the queue, and stop the writes that are under way.

Each forget leaves a tombstone, a row that holds the forgotten words as salted hashes. It binds
only what was said before the forget, so the user can say the same thing again.
"""

import secrets
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

import msgspec

from ..language.forgetting import parts, telling
from ..language.sentences import sentences
from ..record import FORMAT, Memory, Moment
from ..storage.head import Writes
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.user_store import LockedUserStore, UserStore

_SECTION = "forgotten"
_KEPT = timedelta(days=1)  # longer than any import that was running


class Tombstone(msgspec.Struct, frozen=True):
    salt: str
    at: Moment
    facts: list[set[str]]
    """The hashed terms of each text that was forgotten."""
    queued: set[str]
    """The messages that were waiting at the time."""
    asked_in: str = ""
    """The message that asked for it, if one did."""
    format: int = FORMAT

    @classmethod
    def of(
        cls,
        forgotten: Iterable[set[str]],
        at: datetime,
        queued: Iterable[PendingMessage] = (),
        asked_in: str = "",
    ) -> "Tombstone":
        salt = secrets.token_hex(8)
        facts = [_hashed(salt, fact) for fact in forgotten]
        return cls(salt, at, facts, set(map(_ticket, queued)), asked_in)

    def binds(self, message: PendingMessage) -> bool:
        """Clocks differ, so they decide only for a line of an import, which has no `order`."""
        return _ticket(message) in self.queued or (not message.order and message.at < self.at)

    def covers(self, text: str) -> bool:
        said = _hashed(self.salt, telling(text))
        return any(_restates(said, fact) for fact in self.facts)


async def tombstones(store: UserStore) -> list[Tombstone]:
    if isinstance(store, LockedUserStore) and not store.current.forgets:
        return []
    return [msgspec.convert(row, Tombstone) for row in (await store.all(_SECTION)).values()]


async def queued_before(store: UserStore, request: PendingMessage | None) -> list[PendingMessage]:
    """The queued messages that a request can be about, with itself. With no request, all are."""
    queue = [msgspec.convert(row, PendingMessage) for row in (await store.all("pending")).values()]
    if request is None:
        return queue

    def is_earlier(message: PendingMessage) -> bool:
        if message.thread == request.thread and message.order and request.order:
            return message.order <= request.order
        return message.at <= request.at

    return sorted(filter(is_earlier, queue), key=lambda message: (message.at, message.order))


async def bury(
    held: UserStore, forgotten: list[set[str]], now: datetime, request: PendingMessage | None
) -> Writes:
    """The writes that cut what was forgotten from the queue, and leave its tombstone."""
    queue = await queued_before(held, request)
    tombstone = Tombstone.of(forgotten, now, queue, request.id if request else "")
    writes: Writes = {
        (_SECTION, tombstone.salt): msgspec.json.decode(msgspec.json.encode(tombstone))
    }
    for message in queue:
        text, asked = _cut(message.text, forgotten), _cut(message.asked, forgotten)
        if (text, asked) != (message.text, message.asked):
            rest = msgspec.structs.replace(message, text=text, asked=asked)
            writes["pending", message.id] = rest.to_json() if text.strip() else None
    return writes


async def sweep_tombstones(store: UserStore, now: datetime) -> None:
    """Remove those that can bind nothing more."""
    old = [tombstone for tombstone in await tombstones(store) if now - tombstone.at > _KEPT]
    if old:
        async with store.locked() as held:
            queue = await queued_before(held, None)
            spent = [tombstone for tombstone in old if not any(map(tombstone.binds, queue))]
            await held.write({(_SECTION, tombstone.salt): None for tombstone in spent})


def unless_forgotten(memory: Memory, binding: Sequence[Tombstone]) -> Memory | None:
    """None if it says a forgotten thing again. If it only shares a quote with one, that goes."""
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
    """How many memories seem to be on a topic of which others were forgotten.

    The topic is what most of the forgotten have in common. The model has judged those that it was
    `shown`, so they count only if they hold a word of the request too.
    """
    counts = Counter(term for memory in gone for term in telling(memory.text))
    topic = {term for term, count in counts.items() if count > len(gone) / 2}
    named = topic & telling(request)
    if len(gone) < 2 or not topic:
        return 0
    left = 0
    for memory in kept:
        said = telling(memory.text)
        if (named and named <= said) or (memory.id not in shown and not named and topic & said):
            left += 1
    return left


def _cut(text: str, forgotten: list[set[str]]) -> str:
    """From each sentence, drop the fewest parts in a row that say a forgotten thing."""
    kept = []
    for sentence in sentences(text):
        pieces = [(part, telling(part)) for part in parts(sentence)]
        for fact in sorted(forgotten, key=len):  # a long quote may also hold another fact
            pieces = [piece for piece in pieces if not _restates(piece[1], fact)]
            if span := _span([said for _, said in pieces], fact):
                del pieces[span]
        kept += [part for part, _ in pieces]
    return "".join(kept)


def _span(pieces: list[set[str]], fact: set[str]) -> slice | None:
    """The shortest run of parts that says the fact, if any does."""
    seen_in: dict[str, int] = {}
    for place, said in enumerate(pieces):
        seen_in |= dict.fromkeys(said & fact, place)
        if len(seen_in) == len(fact) > 1:
            return slice(min(seen_in.values()), place + 1)
    return None


def _restates(said: set[str], fact: set[str]) -> bool:
    """One word must stand alone: to forget "Is vegan" is not to forget "My sister is vegan"."""
    return fact <= said if len(fact) > 1 else bool(fact) and fact == said


def _hashed(salt: str, terms: set[str]) -> set[str]:
    return {key_of(salt, term, length=8) for term in terms}


def _ticket(message: PendingMessage) -> str:
    """An edited message keeps its id, but is a new statement."""
    return key_of(message.id, str(message.order), str(message.at.timestamp()))
