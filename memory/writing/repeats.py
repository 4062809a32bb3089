"""Decide whether a new memory repeats a known one, and update the known one if it does."""

from ..language.terms import terms
from ..language.text import fold, same_field, same_text
from ..record import Event, Memory

_MAX_CONFIRMATIONS_KEPT = 10


def same_claim(known: Memory, new: Memory) -> bool:
    """Whether two memories have the same words or the same record, for one day and one field."""
    other_day = known.kind == new.kind == "episode" and known.valid_from != new.valid_from
    other_field = known.field and new.field and not same_field(known.field, new.field)
    same_record = new.data and (known.kind, known.data) == (new.kind, new.data) and new.field
    same_words = same_text(known.text) == same_text(new.text)
    return bool(same_words or same_record) and not (other_day or other_field)


def changes_record(known: Memory, new: Memory) -> bool:
    """Whether a typed record differs from a known memory, so that it cannot be a mere repeat."""
    if not new.data:
        return False
    if known.status == "held" and new.status != "held" and known.data:
        return True  # the user has now said the number for which it was held
    other_end = new.valid_until and new.valid_until != known.valid_until and not new.routine
    return bool(known.data and (known.data != new.data or other_end))


def said_in(memory: Memory, new: Memory) -> bool:
    """Whether the new one's message has already added or confirmed the memory."""
    said = (event for event in memory.events if event.action in {"added", "confirmed"})
    return bool(new.message) and any(
        (e.thread, e.message) == (new.thread, new.message) for e in said
    )


def merged(known: Memory, new: Memory) -> Memory:
    """Combine what a tool and the extractor saved from one statement."""
    slot, held = new if new.field or new.data else known, new.held_because or known.held_because
    return known.changed(
        text=new.text if new.data else known.text,  # so that the text and the data agree
        kind=slot.kind,
        field=slot.field,
        data=new.data or known.data,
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
    """The known memory, with one more confirmation and whatever details the repeat adds."""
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
    slot = new if new.field or new.data else known
    restated = new.said_at >= known.last_said_at and (new.valid_until or confirms != known.id)
    ends = new.valid_until if restated else known.valid_until
    return known.changed(
        kind=slot.kind,
        field=slot.field,
        data=new.data or known.data,
        importance=max(known.importance, new.importance),
        pinned=known.pinned or new.pinned,
        valid_until=ends if known.valid_until else None,
        replaces=(*known.replaces, *new.replaces),
    )


def saved_both_ways(known: Memory, new: Memory) -> bool:
    """Whether a tool and the extractor saved one fact of one message, in different words."""
    if known.source == new.source or not (known.quote and new.quote):
        return False
    ours, theirs = (set(terms(m.text)) - set(terms("user 用户")) for m in (known, new))
    shared, fewer = len(ours & theirs), min(len(ours), len(theirs))
    return shared >= fewer / 2 if fold(known.quote) == fold(new.quote) else shared == fewer > 0
