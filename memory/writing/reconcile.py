"""The rules by which memories change. No I/O: a draft is committed whole, or not at all."""

import logging
from collections.abc import Callable, Hashable, Iterator
from datetime import datetime

from typing_extensions import TypedDict

from ..errors import BadInput, Changed, NotFound
from ..language.forgetting import content_terms
from ..language.terms import terms
from ..language.text import same_field, same_text
from ..recall.index import Index
from ..recall.lines import resolve_id
from ..record import MAX_PINNED, Event, Memory
from ..storage.pending import PendingMessage
from ..storage.reader import Reader
from .repeats import changes_record, confirmed, merged, said_in, same_claim, saved_both_ways

PINS_ARE_FULL = f"It was not pinned: the limit is {MAX_PINNED} pinned memories. Unpin one first."

log = logging.getLogger("recollect.memory")


class Change(TypedDict):
    """What became of a proposal: added, confirmed, replaced, held, outdated, ended, retracted,
    restored, forgotten or refused. "kept" says that a forget may have left some memories."""

    action: str
    id: str
    text: str
    why: str


def change(action: str, memory: Memory, why: str = "") -> Change:
    return Change(action=action, id=memory.id, text=memory.text, why=why)


def refused(why: object) -> Change:
    return Change(action="refused", id="", text="", why=str(why))  # its text may be a secret


class _Lookup:
    """An index of memory ids by some key, built on first use and shared by all proposals."""

    def __init__(self, key: Callable[[Memory], Hashable]) -> None:
        self.key = key
        self.ids: dict[Hashable, dict[str, None]] | None = None

    def note(self, memory: Memory) -> None:
        if self.ids is not None and (key := self.key(memory)):
            self.ids.setdefault(key, {})[memory.id] = None


class Draft:
    """One user's memories, with the changes so far laid over them. None marks a removal."""

    def __init__(self, index: Index, now: datetime, store: Reader) -> None:
        self._index, self.now = index, now
        self.changes: dict[str, Memory | None] = {}
        self.report: list[Change] = []
        self.store = store
        """For a caller that must read other rows under the same lock."""
        self.queued: PendingMessage | None = None
        """The message that this draft settles, as the queue holds it under the lock."""
        self.request: PendingMessage | None = None
        """The message that asks to forget. What was queued after it is left alone."""
        self.source = "manual"
        """Who makes the changes, for the journal: "user" in a chat, "tool:NAME", or a job."""
        self.no_passage = False
        """Whether the message must not become a passage: it has a secret, or asks to forget."""
        self.forgotten: list[set[str]] = []
        """The terms of what was forgotten, which no pending message may bring back."""
        self.topics: list[set[str]] = []
        """The terms of each topic that the user asks to forget, which past exchanges may hold."""
        self.passages_forgotten = 0
        """How many past exchanges went, once the draft is committed."""
        self._by_field = _Lookup(_field_key)
        self._by_successor = _Lookup(lambda memory: memory.replaced_by)
        self._new_of_message: dict[str, list[str]] = {}
        self._new_texts: dict[str, list[str]] = {}

    def __iter__(self) -> Iterator[Memory]:
        return filter(None, list({**self._index.memories, **self.changes}.values()))

    def find(self, id_: str | None) -> Memory | None:
        return self.changes.get(id_, self._index.memories.get(id_)) if id_ else None

    def get(self, id_: str, version: str | None = None) -> Memory:
        """Find a memory by its id, or by the short id that a prompt shows.

        Raises NotFound, or Changed if a `version` is given and the memory has another.
        """
        memory = self.find(id_) or self.find(resolve_id(id_, self._index.memories))
        if memory is None:
            raise NotFound(f"There is no memory with the id {id_[:40]!r}.")
        if version is not None and version != memory.version:
            raise Changed("This memory has changed since you read it. Read it again first.")
        return memory

    def put(self, memory: Memory) -> Memory:
        self.changes[memory.id] = memory
        self._new_texts.setdefault(same_text(memory.text), []).append(memory.id)
        self._new_of_message.setdefault(memory.message, []).append(memory.id)
        for lookup in (self._by_field, self._by_successor):
            lookup.note(memory)
        return memory

    def admit(self, new: Memory, confirms: str | None = None) -> Change:
        """Add, confirm or hold a checked memory. Similar vectors never merge: they may conflict."""
        unpinned = new.pinned and not self.can_pin(new)
        result = self._admit(new.changed(pinned=False) if unpinned else new, confirms)
        if unpinned and not self.get(result["id"]).pinned:
            log.warning("%s", PINS_ARE_FULL)
            result["why"] = f"{result['why']} {PINS_ARE_FULL}".strip()
        self.report.append(result)
        return result

    def can_pin(self, memory: Memory) -> bool:
        """Whether there is room for one more pin, not counting those that this memory replaces."""
        ids = {known.id for known in self._index.standing(self.now)} | self.changes.keys()
        ids -= {rival.id for rival in self.rivals(memory)}
        others = filter(None, map(self.find, ids))
        return sum(other.pinned and other.status == "current" for other in others) < MAX_PINNED

    def _admit(self, new: Memory, confirms: str | None) -> Change:
        known = self.find(new.id)
        if known is None or is_undone(known):
            known = self._repeat(new, confirms)
        if known and said_in(known, new):
            if known.source == new.source or known.message != new.message:  # a replay
                return change("held" if known.status == "held" else "confirmed", known)
            new = merged(known, new)
        elif known and known.status == "replaced":
            return change("outdated", known, "It has ended since.")
        elif known:
            new = confirmed(known, new, confirms)
        if new.status == "held":
            return change("held", self.put(new), new.held_because)
        replaced = self.settle(new)
        if self.get(new.id).status == "replaced":
            return change("outdated", new, "Something said later replaces it.")
        action = "replaced" if replaced else "confirmed" if known else "added"
        return change(action, new, "; ".join(memory.text for memory in replaced))

    def settle(self, memory: Memory) -> list[Memory]:
        """Make a memory current, unless a rival was said later. Returns the rivals that lost."""
        rivals = self.rivals(memory)
        latest = max([memory, *rivals], key=lambda m: m.last_said_at)  # a tie goes to the newcomer
        losers = [m for m in (memory, *rivals) if m is not latest]
        if latest is memory:
            heir = _with_settings_of(losers, memory)
            self.put(heir.changed(status="current", replaced_by=None, replaces=()))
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
        at = max([self.now, *(m.last_said_at for m in self.rivals(memory))])
        event = Event(at, "restored", "manual")
        self.settle(memory.changed(event, replaces=rivals, valid_until=until, held_because=""))
        return self.get(id_)

    def approve(self, id_: str) -> Memory:
        self.settle(self.held(id_).changed(Event(self.now, "approved", "manual"), held_because=""))
        return self.get(id_)

    def held(self, id_: str) -> Memory:
        if (memory := self.get(id_)).status != "held":
            raise BadInput("That memory is not waiting for review.")
        return memory

    def forget(self, *ids: str) -> list[Change]:
        """Remove memories, their earlier versions and held edits, and their words from quotes."""
        named = [self.get(id_) for id_ in ids]
        gone = [version for memory in named for version in self.ancestry(memory)]
        gone += self.held_edits(gone)
        self.changes.update(dict.fromkeys(m.id for m in gone))
        self.forgotten += [content_terms(text) for m in gone for text in (m.text, m.quote) if text]
        said: dict[str, set[str]] = {}
        for event in (event for memory in gone for event in memory.events if event.quote):
            said.setdefault(event.message, set()).update(terms(event.quote))

        def scrubbed(message: str, quote: str) -> str:
            return "" if said.get(message, set()).intersection(terms(quote)) else quote

        for other in self if said else ():
            if any(e.message in said for e in other.events):
                events = tuple(e.quoting(scrubbed(e.message, e.quote)) for e in other.events)
                self.put(other.changed(quote=scrubbed(other.message, other.quote), events=events))
        changes = [Change(action="forgotten", id=id_, text="", why="") for id_ in ids]
        self.report += changes
        return changes

    def remove_version(self, memory: Memory) -> None:
        """Remove one version, and keep its chain of replacements whole."""
        self.changes[memory.id] = None
        for earlier in self.replaced_by(memory.id) if memory.replaced_by else ():
            self.put(earlier.changed(replaced_by=memory.replaced_by))

    def ancestry(self, memory: Memory) -> list[Memory]:
        """The memory, and all that it replaced, directly or not."""
        line, unvisited = {memory.id: memory}, [memory]
        while unvisited:
            earlier = [m for m in self.replaced_by(unvisited.pop().id) if m.id not in line]
            line |= {m.id: m for m in earlier}
            unvisited += earlier
        return list(line.values())

    def held_edits(self, memories: list[Memory]) -> list[Memory]:
        """The edits of these memories that wait for review. Each keeps the text that it edits."""
        ids = {memory.id for memory in memories}
        held = (m for m in self if m.status == "held" and not ids.isdisjoint(m.replaces))
        return [memory for memory in held if memory.events and memory.events[0].action == "edited"]

    def replaced_by(self, id_: str) -> list[Memory]:
        return self._look_up(self._by_successor, id_)

    def successor(self, memory: Memory) -> Memory:
        """The end of the chain of replacements that begins here."""
        seen = {memory.id}
        while (later := self.find(memory.replaced_by)) and later.id not in seen:
            seen.add((memory := later).id)
        return memory

    def rivals(self, memory: Memory) -> list[Memory]:
        """The memories that cannot be current beside this one: named by it, or in its field."""
        named = filter(None, map(self.find, (*memory.replaces, memory.replaced_by)))
        rivals = [self.successor(m) for m in named]
        if memory.valid_until and memory.kind != "episode":  # a pause does not end a habit
            rivals = [m for m in rivals if m.valid_until or (m.data and m.kind == memory.kind)]
        if memory.field:
            alike = self._look_up(self._by_field, _field_key(memory))
            rivals += [m for m in alike if same_field(m.field or "", memory.field)]
        standing = {m.id: m for m in rivals if m.status in {"current", "archived"}}
        return [m for id_, m in standing.items() if id_ != memory.id]

    def _repeat(self, new: Memory, confirms: str | None) -> Memory | None:
        """The known memory that the new one only repeats, if there is one."""
        ids = [m.id for m in self._index.same_text(new.text)]
        ids += [m.id for m in self.rivals(new)] if new.data else []
        ids += self._new_texts.get(same_text(new.text), [])
        same = [m for m in filter(None, map(self.find, ids)) if same_claim(m, new)]
        for memory in same:  # a replay, which the id does not show if format 1 made it
            if said_in(memory, new) and not (is_undone(memory) or changes_record(memory, new)):
                return memory
        if new.message:
            # What a tool saved if this is the extractor's, and the other way round.
            ids = [m.id for m in self._index.of_message(new.message)]
            ids += self._new_of_message.get(new.message, [])
            kin = filter(None, map(self.find, ids))
            siblings = [m for m in kin if (m.source == "user") != (new.source == "user")]
            same += [m for m in siblings if m.thread == new.thread and saved_both_ways(m, new)]
        if (named := self.find(confirms)) and named.id not in new.replaces:
            same.append(named)
        same = [memory for memory in same if not changes_record(memory, new)]
        for memory in same:
            if memory.status not in {"replaced", "retracted"} and not memory.expired(self.now):
                return memory
        return next((memory for memory in same if _ended_after(memory, new.said_at)), None)

    def _look_up(self, lookup: _Lookup, key: Hashable) -> list[Memory]:
        if lookup.ids is None:
            lookup.ids = {}
            for memory in self:
                lookup.note(memory)
        found = filter(None, map(self.find, lookup.ids.get(key, ())))
        return [memory for memory in found if lookup.key(memory) == key]


def _with_settings_of(replaced: list[Memory], memory: Memory) -> Memory:
    """A replacement keeps the pin, the privacy flag and the metadata of what it replaces."""
    versions = [*replaced, memory]
    return memory.changed(
        pinned=any(version.pinned for version in versions),
        private=any(version.private for version in versions),
        metadata={key: value for version in versions for key, value in version.metadata.items()},
    )


def _ended_after(memory: Memory, at: datetime) -> bool:
    ended = any(event.action == "ended" and event.at > at for event in memory.events)
    return ended and memory.status == "replaced"


def is_undone(memory: Memory) -> bool:
    """Whether it was retracted because its message was edited, which may add it again."""
    retractions = [event for event in memory.events if event.action == "retracted"]
    return memory.status == "retracted" and not any(event.message for event in retractions[-1:])


def _field_key(memory: Memory) -> tuple[str, ...] | None:
    """A memory's kind and field, without punctuation, so that format 1's 城_市 matches 城市."""
    return (memory.kind, "".join(filter(str.isalnum, memory.field))) if memory.field else None
