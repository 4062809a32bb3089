"""A person's own changes to a memory, and the history that they leave."""

import uuid

from ..errors import BadInput
from ..language.text import fold
from ..record import Event, Memory
from .reconcile import PINS_ARE_FULL, Draft


def pin(draft: Draft, memory: Memory, pinned: bool) -> Memory:
    if pinned == memory.pinned:
        return memory
    if pinned and not draft.can_pin(memory):
        raise BadInput(PINS_ARE_FULL)
    event = Event(draft.now, "pinned" if pinned else "unpinned", "manual")
    end = memory.valid_until or memory.suspended_until
    until, suspended = (None, end) if pinned else (end, None)
    return draft.put(
        memory.changed(event, pinned=pinned, valid_until=until, suspended_until=suspended)
    )


def reword(draft: Draft, memory: Memory, text: str, held_because: str) -> Memory:
    """An edit that must wait for review is a rival, and the memory stands until it is approved."""
    if text == memory.text:
        return memory

    def still_named(name: str) -> bool:
        return fold(name) in fold(text) or fold(name) not in fold(memory.text)

    event = Event(draft.now, "edited", "manual", was=memory.text)
    edited = memory.changed(
        event,
        text=text,
        cues=(),  # they were written for the old text
        entities=tuple(filter(still_named, memory.entities)),
        relations=tuple(
            (subject, relation, target)
            for subject, relation, target in memory.relations
            if still_named(target) and (subject == "user" or still_named(subject))
        ),
    )
    if held_because and memory.status != "held":
        for waiting in draft:
            if (waiting.status, waiting.replaces, waiting.text) == ("held", (memory.id,), text):
                return waiting
        rival_id = uuid.uuid4().hex[:16]
        edited = edited.changed(
            id=rival_id, events=(event,), replaces=(memory.id,), replaced_by=None
        )
    if held_because:
        edited = edited.changed(status="held", held_because=held_because)
    return draft.put(edited)


def history(draft: Draft, id_: str) -> list[tuple[Event, Memory]]:
    latest = draft.successor(draft.get(id_))
    steps = []
    for version in draft.ancestry(latest):
        for event in reversed(version.events):  # backwards, undoing each edit on the way
            steps.append((event, version))
            version = version.changed(text=event.was or version.text)
    return sorted(reversed(steps), key=lambda step: step[0].at)
