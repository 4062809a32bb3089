"""Recording in the user's journal what a draft changes, and who changed it."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..record import Event, Memory
from ..storage.audit import ACTOR
from ..storage.transaction import Transaction
from .reconcile import Draft


def journal_changes(tx: Transaction, draft: Draft, stored: Mapping[str, Memory]) -> None:
    """Add an entry for each change, and name the actor in each event that was made by hand."""
    for id_, memory in draft.changes.items():
        old = stored.get(id_)
        if memory is None:
            if old:
                tx.journal(draft.now, "forgot", _who(draft.source), memory=id_)
            continue
        known = set(map(_identity, old.events)) if old else set()
        new = [event for event in memory.events if _identity(event) not in known]
        if old is None:
            action = "held" if memory.status == "held" else "added"
            tx.journal(draft.now, action, _who(draft.source), memory=id_)
        elif new:
            for event in new:
                tx.journal(draft.now, event.action, _who(draft.source), memory=id_)
        elif memory != old:
            tx.journal(draft.now, "changed", _who(draft.source), memory=id_)
        if ACTOR.get() and draft.source == "manual":
            events = (_signed(event) if event in new else event for event in memory.events)
            draft.changes[id_] = memory.changed(events=tuple(events))


def _who(source: str) -> str:
    """A change from a chat is the user's own, whichever service passed their message on."""
    return {"user": "self", "manual": ACTOR.get() or "manual"}.get(source, source)


def _signed(event: Event) -> Event:
    return replace(event, actor=ACTOR.get()) if event.by == "manual" else event


def _identity(event: Event) -> tuple[object, ...]:
    """Identify an event without its words, which a forget or retention may remove."""
    return event.at, event.action, event.message, bool(event.was)
