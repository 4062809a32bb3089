"""A person's own changes to a memory, and the history that they leave."""

import uuid
from dataclasses import dataclass

from msgspec import UNSET
from pydantic import BaseModel

from ..errors import BadInput
from ..language.text import fold
from ..record import Data, Event, Memory, data_as_text
from .checks import Checks, check_text
from .reconcile import PINS_ARE_FULL, Draft
from .typed import checked_data, key_field


@dataclass(frozen=True)
class Edit:
    """Checked new values for a memory. None leaves a value as it is."""

    text: str | None = None
    data: Data | None = None
    field: str | None = None
    """The field that goes with `data`."""

    def with_data(self, checks: Checks, memory: Memory, given: Data | BaseModel) -> "Edit":
        """Validate new data for the memory, and add it to the edit if it is a change."""
        checks.check_kind(memory.kind)
        kind = checks.kinds[memory.kind]
        data = checked_data(kind, given)
        if data == memory.data or not data:
            return self
        as_text = check_text(data_as_text(data))
        return Edit(self.text or as_text, data, key_field(kind, data) or None)


def pin(draft: Draft, memory: Memory, pinned: bool) -> Memory:
    """Pin or unpin a memory. A pin suspends its end date, and unpinning puts that back."""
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


def apply(draft: Draft, memory: Memory, edit: Edit, reviewer: Checks | None) -> Memory:
    """Change a memory's text and data.

    An edit that the `reviewer` holds is stored as a second memory, which replaces the first once
    it is approved.
    """
    text = edit.text or memory.text
    data, field = (memory.data, memory.field) if edit.data is None else (edit.data, edit.field)
    if (text, data) == (memory.text, memory.data):
        return memory
    claim = f"{text}\n{data_as_text(data)}".strip()
    held_because = reviewer.review_reason(claim) if reviewer else ""

    def still_named(name: str) -> bool:
        return fold(name) in fold(text) or fold(name) not in fold(memory.text)

    was_data = UNSET if data == memory.data else memory.data
    event = Event(draft.now, "edited", "manual", was=memory.text, was_data=was_data)
    edited = memory.changed(
        event,
        text=text,
        data=data,
        field=field,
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
            same_edit = (waiting.replaces, waiting.text, waiting.data) == ((memory.id,), text, data)
            if waiting.status == "held" and same_edit:
                return waiting
        rival_id = uuid.uuid4().hex[:16]
        edited = edited.changed(
            id=rival_id, events=(event,), replaces=(memory.id,), replaced_by=None
        )
    if held_because:
        edited = edited.changed(status="held", held_because=held_because)
    draft.put(edited)
    if edited.status == "current" and field != memory.field:  # another record may have that key
        draft.settle(edited)
    return draft.get(edited.id)


def history(draft: Draft, id_: str) -> list[tuple[Event, Memory]]:
    """Each event of a memory and its other versions, oldest first, with the memory as it was."""
    latest = draft.successor(draft.get(id_))
    steps = []
    for version in draft.ancestry(latest):
        for event in reversed(version.events):  # backwards, undoing each edit on the way
            steps.append((event, version))
            data = version.data if event.was_data is UNSET else event.was_data
            version = version.changed(text=event.was or version.text, data=data)
    return sorted(reversed(steps), key=lambda step: step[0].at)
