"""When two memories are one claim, and what the known one learns from the new."""

from ..language.terms import terms
from ..language.text import fold, same_field, same_text
from ..record import Event, Memory

_MAX_CONFIRMATIONS_KEPT = 10


def same_claim(known: Memory, new: Memory) -> bool:
    """The same words are another claim when they are about another day, or another field."""
    other_day = known.kind == new.kind == "episode" and known.valid_from != new.valid_from
    other_field = known.field and new.field and not same_field(known.field, new.field)
    return same_text(known.text) == same_text(new.text) and not (other_day or other_field)


def said_in(memory: Memory, new: Memory) -> bool:
    """Whether the new one's message has already added or confirmed the memory."""
    said = (event for event in memory.events if event.action in {"added", "confirmed"})
    return bool(new.message) and any(
        (e.thread, e.message) == (new.thread, new.message) for e in said
    )


def merged(known: Memory, new: Memory) -> Memory:
    """One statement, saved by a tool and by the extractor: each may know what the other missed."""
    slot, held = new if new.field else known, new.held_because or known.held_because
    return known.changed(
        kind=slot.kind,
        field=slot.field,
        status="held" if held else known.status,
        held_because=held,
        doubtful=known.doubtful or new.doubtful,
        private=known.private or new.private,
        importance=max(known.importance, new.importance),
        pinned=known.pinned or new.pinned,
        entities=known.entities or new.entities,
        relations=known.relations or new.relations,
        cues=known.cues or new.cues,
        valid_from=known.valid_from or new.valid_from,
        valid_until=known.valid_until or new.valid_until,
        replaces=(*known.replaces, *new.replaces),
    )


def confirmed(known: Memory, new: Memory, confirms: str | None) -> Memory:
    event = Event(new.said_at, "confirmed", new.source, new.quote, new.thread, new.message)
    earlier = sorted((e for e in known.events if e.action == "confirmed"), key=lambda e: e.at)
    events = [e for e in known.events if e not in earlier[:-_MAX_CONFIRMATIONS_KEPT]]
    known = known.changed(
        events=(*events, event),
        confirmations=known.confirmations + 1,
        private=known.private or new.private,
    )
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


def saved_both_ways(known: Memory, new: Memory) -> bool:
    """A tool and the extractor may word one fact of one message differently."""
    if known.source == new.source or not (known.quote and new.quote):
        return False
    ours, theirs = (set(terms(m.text)) - set(terms("user 用户")) for m in (known, new))
    shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= fewer / 2 if fold(known.quote) == fold(new.quote) else shared == fewer > 0
