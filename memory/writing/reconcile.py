"""The rules by which memories change. No I/O: a draft is committed whole, or not at all."""

import logging
from collections.abc import Iterator
from datetime import datetime

from typing_extensions import TypedDict

from ..errors import BadInput, NotFound
from ..language.terms import terms
from ..language.text import fold, words
from ..recall.index import Index
from ..record import MAX_PINNED, Event, Memory
from ..storage.pending import PendingMessage
from ..storage.user_store import Writes

_MAX_CONFIRMATIONS_KEPT = 10
PINS_ARE_FULL = f"It was not pinned: the limit is {MAX_PINNED} pinned memories. Unpin one first."

log = logging.getLogger("recollect.memory")


class Change(TypedDict):
    """A proposal's fate: added, confirmed, replaced, held, outdated, ended, retracted, restored,
    forgotten or refused."""

    action: str
    id: str
    text: str
    why: str


def change(action: str, memory: Memory, why: str = "") -> Change:
    return Change(action=action, id=memory.id, text=memory.text, why=why)


class Draft:
    """One user's memories, with the changes so far laid over them. None marks a removal."""

    def __init__(self, index: Index, now: datetime) -> None:
        self._index, self.now = index, now
        self.changes: dict[str, Memory | None] = {}
        self.report: list[Change] = []
        self.queued: PendingMessage | None = None
        """The message that this draft settles, as the queue holds it under the lock."""
        self.writes: Writes = {}
        """Other rows that change in the same write."""
        self.forgotten: list[set[str]] = []
        """The terms of what was forgotten, which no pending message may bring back."""

    def __iter__(self) -> Iterator[Memory]:
        return filter(None, list({**self._index.memories, **self.changes}.values()))

    def find(self, id_: str | None) -> Memory | None:
        return self.changes.get(id_, self._index.memories.get(id_)) if id_ else None

    def get(self, id_: str) -> Memory:
        if memory := self.find(id_):
            return memory
        raise NotFound(f"There is no memory with the id {id_[:40]!r}.")

    def put(self, memory: Memory) -> Memory:
        self.changes[memory.id] = memory
        return memory

    def admit(self, new: Memory, confirms: str | None = None) -> Change:
        """Take in a checked memory. Similar vectors never merge: they may be opposites."""
        unpinned = new.pinned and not self.can_pin(new)
        result = self._admit(new.changed(pinned=False) if unpinned else new, confirms)
        if unpinned and not self.get(result["id"]).pinned:
            log.warning("%s", PINS_ARE_FULL)
            result["why"] = f"{result['why']} {PINS_ARE_FULL}".strip()
        self.report.append(result)
        return result

    def can_pin(self, memory: Memory) -> bool:
        """A memory that replaces a pinned one takes its place."""
        ids = {known.id for known in self._index.standing(self.now)} | self.changes.keys()
        ids -= {rival.id for rival in self._rivals(memory)}
        others = filter(None, map(self.find, ids))
        return sum(other.pinned and other.status == "current" for other in others) < MAX_PINNED

    def _admit(self, new: Memory, confirms: str | None) -> Change:
        known = self.find(new.id)
        if known is None or _undone(known):
            known = self._repeat(new, confirms)
        if known and new.message and _said_in(known, new.thread, new.message):
            if known.source == new.source or known.message != new.message:  # a replay
                return change("held" if known.status == "held" else "confirmed", known)
            new = _merged(known, new)
        elif known:
            new = _confirmed(known, new, confirms)
        if new.status == "held":
            return change("held", self.put(new), new.held_because)
        replaced = self.settle(new)
        if self.get(new.id).status == "replaced":
            return change("outdated", new, "Something said later replaces it.")
        action = "replaced" if replaced else "confirmed" if known else "added"
        return change(action, new, "; ".join(memory.text for memory in replaced))

    def settle(self, memory: Memory) -> list[Memory]:
        """Make a memory current, unless a rival was said later. Returns the rivals that lost."""
        rivals = self._rivals(memory)
        latest = max([memory, *rivals], key=lambda m: m.last_said_at)  # a tie goes to the newcomer
        losers = [m for m in (memory, *rivals) if m is not latest]
        if latest is memory:
            self.put(memory.changed(status="current", replaced_by=None, replaces=()))
        said = (e for e in reversed(latest.events) if e.at == latest.last_said_at)
        thread, message = next(((e.thread, e.message) for e in said), ("", ""))
        event = Event(latest.last_said_at, "replaced", latest.source, "", thread, message)
        for loser in losers:
            self.put(loser.changed(event, status="replaced", replaced_by=latest.id, replaces=()))
        return losers if latest is memory else []

    def restore(self, id_: str) -> Memory:
        memory = self.get(id_)
        if memory.status == "held" or (memory.status == "current" and not memory.expired(self.now)):
            raise BadInput(f"That memory is {memory.status}, so there is nothing to restore.")
        until = None if memory.expired(self.now) else memory.valid_until
        rivals = (memory.replaced_by,) if memory.replaced_by else ()
        # Restoring overrules whatever stands, even a claim stamped by a clock that runs ahead.
        at = max([self.now, *(m.last_said_at for m in self._rivals(memory))])
        event = Event(at, "restored", "manual")
        self.settle(memory.changed(event, replaces=rivals, valid_until=until))
        return self.get(id_)

    def approve(self, id_: str) -> Memory:
        self.settle(self.held(id_).changed(Event(self.now, "approved", "manual"), held_because=""))
        return self.get(id_)

    def held(self, id_: str) -> Memory:
        if (memory := self.get(id_)).status != "held":
            raise BadInput("That memory is not waiting for review.")
        return memory

    def forget(self, id_: str) -> Change:
        """Remove a memory, its earlier versions, and its words from its neighbours' quotes."""
        memory = self.get(id_)
        gone = self.ancestry(memory)
        self.changes.update(dict.fromkeys(m.id for m in gone))
        self.forgotten += [set(terms(text)) for m in gone for text in (m.text, m.quote) if text]
        said = [(e.message, set(terms(e.quote))) for m in gone for e in m.events if e.quote]
        messages = {message for message, _ in said}

        def scrubbed(message: str, quote: str) -> str:
            shared = any(m == message and theirs.intersection(terms(quote)) for m, theirs in said)
            return "" if shared else quote

        for other in self:
            if any(e.message in messages for e in other.events):
                events = tuple(e.quoting(scrubbed(e.message, e.quote)) for e in other.events)
                self.put(other.changed(quote=scrubbed(other.message, other.quote), events=events))
        self.report.append(Change(action="forgotten", id=memory.id, text="", why=""))
        return self.report[-1]

    def expire(self, memory: Memory) -> None:
        """Remove one version, and keep its chain of replacements whole."""
        self.changes[memory.id] = None
        for earlier in self if memory.replaced_by else ():
            if earlier.replaced_by == memory.id:
                self.put(earlier.changed(replaced_by=memory.replaced_by))

    def ancestry(self, memory: Memory) -> list[Memory]:
        """The memory, and all that it replaced, directly or not."""
        replaced = [m for m in self if m.replaced_by]
        line = {memory.id: memory}
        while more := {m.id: m for m in replaced if m.replaced_by in line and m.id not in line}:
            line |= more
        return list(line.values())

    def replaced_by(self, id_: str) -> list[Memory]:
        return [memory for memory in self if memory.replaced_by == id_]

    def successor(self, memory: Memory) -> Memory:
        """The end of the chain of replacements that begins here."""
        seen = {memory.id}
        while (later := self.find(memory.replaced_by)) and later.id not in seen:
            seen.add((memory := later).id)
        return memory

    def _rivals(self, memory: Memory) -> list[Memory]:
        named = filter(None, map(self.find, (*memory.replaces, memory.replaced_by)))
        rivals = [self.successor(m) for m in named]
        if memory.valid_until and memory.kind != "episode":  # a pause does not end a habit
            rivals = [m for m in rivals if m.valid_until]
        if memory.field:
            rivals += [m for m in self if m.field == memory.field and m.kind == memory.kind]
        standing = {m.id: m for m in rivals if m.status in {"current", "archived"}}
        return [m for id_, m in standing.items() if id_ != memory.id]

    def _repeat(self, new: Memory, confirms: str | None) -> Memory | None:
        folded = fold(new.text)
        ids = [m.id for m in self._index.same_text(new.text)]
        ids += [m.id for m in self.changes.values() if m and fold(m.text) == folded]
        same = [m for m in filter(None, map(self.find, ids)) if _same_claim(m, new)]
        if new.message:
            same += [m for m in self if m.message == new.message and _saved_both_ways(m, new)]
        if (named := self.find(confirms)) and named.id not in new.replaces:
            same.append(named)
        return next(
            (
                m
                for m in same
                if m.status not in {"replaced", "retracted"} and not m.expired(self.now)
            ),
            None,
        )


def _said_in(memory: Memory, thread: str, message: str) -> bool:
    said = (event for event in memory.events if event.action in {"added", "confirmed"})
    return any((event.thread, event.message) == (thread, message) for event in said)


def _undone(memory: Memory) -> bool:
    """Its message was edited or sent again, and so may add it afresh."""
    retractions = [event for event in memory.events if event.action == "retracted"]
    return memory.status == "retracted" and not any(event.message for event in retractions[-1:])


def _merged(known: Memory, new: Memory) -> Memory:
    """One statement, saved by a tool and by the extractor: each may know what the other missed."""
    slot, held = new if new.field else known, new.held_because or known.held_because
    return known.changed(
        kind=slot.kind,
        field=slot.field,
        status="held" if held else known.status,
        held_because=held,
        importance=max(known.importance, new.importance),
        pinned=known.pinned or new.pinned,
        entities=known.entities or new.entities,
        relations=known.relations or new.relations,
        valid_from=known.valid_from or new.valid_from,
        valid_until=known.valid_until or new.valid_until,
        replaces=(*known.replaces, *new.replaces),
    )


def _confirmed(known: Memory, new: Memory, confirms: str | None) -> Memory:
    event = Event(new.said_at, "confirmed", new.source, new.quote, new.thread, new.message)
    earlier = sorted((e for e in known.events if e.action == "confirmed"), key=lambda e: e.at)
    events = [e for e in known.events if e not in earlier[:-_MAX_CONFIRMATIONS_KEPT]]
    known = known.changed(events=(*events, event), confirmations=known.confirmations + 1)
    if new.status == "held":  # it may count as a repeat, but it changes nothing unreviewed
        return known
    slot = new if new.field else known
    restated = new.said_at >= known.last_said_at and (new.valid_until or confirms != known.id)
    ends = new.valid_until if restated else known.valid_until
    return known.changed(
        kind=slot.kind,
        field=slot.field,
        importance=max(known.importance, new.importance),
        pinned=known.pinned or new.pinned,
        valid_until=ends if known.valid_until else None,
        replaces=(*known.replaces, *new.replaces),
    )


def _same_claim(known: Memory, new: Memory) -> bool:
    """The same words are another claim when they are about another day, or another field."""
    other_day = known.kind == new.kind == "episode" and known.valid_from != new.valid_from
    other_field = known.field and new.field and known.field != new.field
    return words(known.text) == words(new.text) and not (other_day or other_field)


def _saved_both_ways(known: Memory, new: Memory) -> bool:
    """A tool and the extractor may word one fact of one message differently."""
    if known.source == new.source or not (known.quote and new.quote):
        return False
    ours, theirs = (set(terms(m.text)) - set(terms("user 用户")) for m in (known, new))
    shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= fewer / 2 if fold(known.quote) == fold(new.quote) else shared == fewer > 0
