"""How a memory stops being current when nothing takes its place: it ends, or it is retracted."""

from collections.abc import Collection, Mapping
from datetime import datetime

from ..language.forgetting import content_terms, topics_to_forget
from ..record import Event, Memory
from ..storage.tombstone import restates
from .reconcile import Change, Draft, change, is_undone

_SUPPORTING_ACTIONS = {"added", "confirmed", "edited", "restored"}


def end(draft: Draft, memory: Memory, event: Event) -> Change:
    """Make a memory history, with no successor, because it has stopped being true."""
    return change("ended", draft.put(memory.changed(event, status="replaced", replaced_by=None)))


def retract(draft: Draft, memory: Memory, event: Event) -> list[Change]:
    """Mark a memory as never true, and make what it replaced current again."""
    earlier = [m for m in draft.replaced_by(memory.id) if m.status == "replaced"]
    # It points to what stands instead, so that the two share one history.
    instead = memory.replaced_by or (earlier[0].id if earlier else None)
    draft.put(memory.changed(event, status="retracted", replaced_by=instead))
    changes = [change("retracted", memory)]
    for old in sorted(earlier, key=lambda m: m.last_said_at):
        if memory.replaced_by:
            draft.put(old.changed(replaced_by=memory.replaced_by))
        else:
            changes += _reinstate(draft, old, event)
    return changes


def restore_stale(draft: Draft) -> list[Change]:
    """Make current again what reflection ended because of a memory that this draft takes back."""
    causes = {id_ for id_, m in draft.changes.items() if m is None or m.status == "retracted"}
    changes = []
    for memory in draft if causes else ():
        if memory.ended_by in causes and memory.status == "replaced":
            endings = [event for event in memory.events if event.action in {"replaced", "ended"}]
            if endings and endings[-1].by == "reflection":
                cause = Event(draft.now, "reinstated", "reflection")
                changes += _reinstate(draft, memory.changed(ended_by=""), cause)
    return changes


def undo_messages(draft: Draft, thread: str, message_ids: Collection[str]) -> list[Change]:
    """Undo what some messages did. What was also said elsewhere stays."""

    def theirs(event: Event) -> bool:
        return event.thread == thread and event.message in message_ids

    touched = [memory.id for memory in draft if any(map(theirs, memory.events))]
    retraction, changes = Event(draft.now, "retracted", "user"), []
    for id_ in touched:
        memory = draft.get(id_)
        support = [event for event in memory.events if event.action in _SUPPORTING_ACTIONS]
        if not (support and all(map(theirs, support))):
            draft.put(_without(memory, [event for event in support if theirs(event)]))
        elif memory.status != "retracted":
            changes += retract(draft, memory, retraction)
    for id_ in touched:
        memory = draft.get(id_)
        endings = [e for e in memory.events if e.action in {"replaced", "ended", "retracted"}]
        support = [event for event in memory.events if event.action in _SUPPORTING_ACTIONS]
        said_elsewhere = not (support and all(map(theirs, support)))
        ended = memory.status in {"replaced", "retracted"} and endings and theirs(endings[-1])
        if ended and said_elsewhere:
            changes += _reinstate(draft, memory, retraction, again=memory.status == "retracted")
    return changes


def redo_messages(draft: Draft, thread: str, undone_at: Mapping[str, datetime]) -> None:
    """Reverse `undo_messages`, given when each message was undone. What was said later wins."""

    def theirs(event: Event) -> bool:
        return event.thread == thread and event.message in undone_at

    touched = sorted((m for m in draft if any(map(theirs, m.events))), key=lambda m: m.said_at)
    for memory in [draft.get(m.id) for m in touched if is_undone(m)]:
        retracted_at = max(event.at for event in memory.events if event.action == "retracted")
        if any(
            theirs(event) and undone_at[event.message] <= retracted_at for event in memory.events
        ):
            rivals = (memory.replaced_by,) if memory.replaced_by else ()
            status = "held" if memory.held_because else "current"
            event = Event(draft.now, "reinstated", "user")
            draft.admit(memory.changed(event, status=status, replaced_by=None, replaces=rivals))
    for memory in (draft.get(m.id) for m in touched):
        endings = [e for e in memory.events if theirs(e) and e.action in {"ended", "retracted"}]
        if endings and memory.status == "current" and memory.last_said_at <= endings[-1].at:
            (end if endings[-1].action == "ended" else retract)(draft, memory, endings[-1])


def forget_undone(draft: Draft) -> None:
    """Extend a forget to what an edit has retracted, which a returning branch would bring back.

    The extractor is not shown those memories, so it cannot name them.
    """
    facts = list(draft.forgotten)
    topics = topics_to_forget(draft.request.text) if draft.request else []
    for memory in filter(is_undone, draft if facts or topics else ()):
        said = content_terms(memory.text)
        on_topic = any(topic and topic <= said | content_terms(memory.quote) for topic in topics)
        if (on_topic or any(restates(said, fact) for fact in facts)) and draft.find(memory.id):
            draft.forget(memory.id)


def _reinstate(draft: Draft, memory: Memory, cause: Event, *, again: bool = False) -> list[Change]:
    """Make a memory current as of when it was said. With `again`, redo its replacements too."""
    event = Event(cause.at, "reinstated", cause.by)
    if memory.held_because:
        return [
            change("held", draft.put(memory.changed(event, status="held")), memory.held_because)
        ]
    rivals = tuple(
        m.id for m in [draft.find(memory.replaced_by), *draft.replaced_by(memory.id)] if m and again
    )
    draft.settle(memory.changed(event, replaced_by=None, replaces=rivals))
    return [change("restored", memory)] if draft.get(memory.id).status == "current" else []


def _without(memory: Memory, undone: list[Event]) -> Memory:
    """Remove some events. If one added the memory, the first confirmation becomes its source."""
    events = tuple(event for event in memory.events if event not in undone)
    memory = memory.changed(events=events, confirmations=max(1, memory.confirmations - len(undone)))
    if not any(event.action == "added" for event in undone):
        return memory
    first = next(event for event in events if event.action in _SUPPORTING_ACTIONS)
    return memory.changed(quote=first.quote, thread=first.thread, message=first.message)
