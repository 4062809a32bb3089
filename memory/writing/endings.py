"""How a memory stops being current when nothing takes its place: it ends, or it is retracted."""

from collections.abc import Collection

from ..record import Event, Memory
from .reconcile import Change, Draft, change

_STANDS_BEHIND_IT = {"added", "confirmed", "edited", "restored"}


def end(draft: Draft, memory: Memory, event: Event) -> Change:
    """It was true, and has stopped being so. It is history, with no successor."""
    return change("ended", draft.put(memory.changed(event, status="replaced", replaced_by=None)))


def retract(draft: Draft, memory: Memory, event: Event) -> list[Change]:
    """It was never true, so what it replaced takes its place again."""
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


def undo_messages(draft: Draft, thread: str, message_ids: Collection[str]) -> list[Change]:
    """Undo what some messages did. What was also said elsewhere stays."""

    def theirs(event: Event) -> bool:
        return event.thread == thread and event.message in message_ids

    touched = [memory.id for memory in draft if any(map(theirs, memory.events))]
    retraction, changes = Event(draft.now, "retracted", "user"), []
    for id_ in touched:
        memory = draft.get(id_)
        support = [event for event in memory.events if event.action in _STANDS_BEHIND_IT]
        if not (support and all(map(theirs, support))):
            draft.put(_without(memory, [event for event in support if theirs(event)]))
        elif memory.status != "retracted":
            changes += retract(draft, memory, retraction)
    for id_ in touched:
        memory = draft.get(id_)
        endings = [e for e in memory.events if e.action in {"replaced", "ended", "retracted"}]
        if memory.status in {"replaced", "retracted"} and endings and theirs(endings[-1]):
            changes += _reinstate(draft, memory, retraction, again=memory.status == "retracted")
    return changes


def _reinstate(draft: Draft, memory: Memory, cause: Event, *, again: bool = False) -> list[Change]:
    """It keeps the time at which it was said. With `again`, it replaces what it did before."""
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
    """If the words that added it are undone, it rests on the first confirmation that is left."""
    events = tuple(event for event in memory.events if event not in undone)
    memory = memory.changed(events=events, confirmations=max(1, memory.confirmations - len(undone)))
    if not any(event.action == "added" for event in undone):
        return memory
    first = next(event for event in events if event.action in _STANDS_BEHIND_IT)
    return memory.changed(quote=first.quote, thread=first.thread, message=first.message)
