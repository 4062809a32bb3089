"""An end user's file may be forged, so everything in it is replaced by a checked copy."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime

import msgspec

from ..errors import BadInput
from ..language.secrets import redact
from ..language.text import MAX_ID, MAX_MESSAGE, checked, clip, field_name
from ..record import FORMAT, MAX_TEXT, Event, Memory
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..writing.checks import Checks, check_text
from ..writing.typed import key_field
from .batch import Batch, Spool
from .threads import ENTRY_FIELDS, ImportedThread

_MAX_PENDING = 100  # each costs a model call
_MOST_NAMES = 20
_THREAD_FIELDS = ("id", "title", "created_at", "updated_at", "private", "withheld")


class Reviewer:
    def __init__(self, checks: Checks, spool: Spool, known: Mapping[str, Memory]) -> None:
        self._checks, self._spool, self._known = checks, spool, known
        self._pending = 0
        self.reviewed = Batch(spool)
        self.warnings: list[str] = []

    def review(self, batch: Batch) -> Iterator[None]:
        """Fill `reviewed`. It yields after each item, so that the caller can pause."""
        known_texts = {memory.text + memory.details for memory in self._known.values()}
        self.reviewed.rows = batch.rows - len(batch.memories)
        for spooled in batch.memories.values():
            memory = self._spool.get(spooled.place, Memory)
            if memory.text + memory.details in known_texts:
                self.reviewed.rows += 1  # so that it counts as already there
                continue
            try:
                memory = _reviewed_memory(self._checks, memory)
                self.reviewed.add_memory(memory, spooled.former_id, None)
            except BadInput as error:
                self.warnings.append(f"A line was left out. {error}")
            yield
        for thread in batch.threads:
            given = self._spool.get(thread.place, ImportedThread)
            self.reviewed.add_thread(self._reviewed_thread(given))
            yield

    def _reviewed_thread(self, thread: ImportedThread) -> ImportedThread:
        """Mark it as unverified: its replies can then be read, but are never recalled."""
        now = self._checks.clock()
        pending = [_reviewed_pending(message, now) for message in thread.pending]
        self._pending += len(pending)
        if pending and self._pending > _MAX_PENDING:
            pending = []
            self.warnings.append(f"At most {_MAX_PENDING} unfinished messages are queued again.")
        row = {name: thread.row[name] for name in _THREAD_FIELDS if name in thread.row}
        if row and datetime.fromisoformat(row["updated_at"]) > now:
            row["updated_at"] = now.isoformat()
        return replace(
            thread,
            row=row and {"format": FORMAT, **row, "unverified": True},
            entries=[_reviewed_entry(entry, now) for entry in thread.entries],
            pending=pending,
            # Our own export has its memories with it, and its transcripts hold forgotten words.
            extractable=thread.extractable and thread.passages is None,
        )


def _reviewed_memory(checks: Checks, memory: Memory) -> Memory:
    """Hold what was held, and what a chat would hold, whatever the file says."""
    now, field = checks.clock(), field_name(memory.field or "")
    checks.check_arguments(memory.kind, field, memory.importance)
    if memory.data and checks.kinds[memory.kind].key:  # or one key could have two current records
        field = key_field(checks.kinds[memory.kind], memory.data) or field
    if not checks.kinds[memory.kind].from_chat:
        raise BadInput(f"A {memory.kind} is loaded by an operator.")
    checks.check_field_name(field)
    check_text(f"{field}: {memory.text}"[:MAX_TEXT])

    def short(*names: str) -> bool:
        return all(len(name) <= MAX_ID for name in names)

    if not short(memory.speaker, memory.thread, memory.message, memory.held_because):
        raise BadInput(f"A name in it is over the limit of {MAX_ID} characters.")
    memory = memory.changed(
        field=field or None,
        gist="",
        speaker=redact(memory.speaker),
        quote=clip(memory.quote, MAX_TEXT),
        entities=tuple(filter(short, memory.entities[:_MOST_NAMES])),
        cues=tuple(filter(short, memory.cues[:_MOST_NAMES])),
        relations=tuple(r for r in memory.relations[:_MOST_NAMES] if short(*r)),
        source=_own_source(memory.source),
        # A date in the future would outrank every later correction.
        said_at=min(memory.said_at, now),
        events=tuple(_reviewed_event(event, now) for event in memory.events),
    )
    shown = [field.replace("_", " "), memory.text, memory.speaker, *map(" ".join, memory.relations)]
    shown.append(memory.details)
    reason = checks.review_reason("\n".join(shown).strip(), memory.quote) or memory.held_because
    held = memory.status == "held" or (memory.status == "current" and reason)
    return memory.changed(status="held" if held else memory.status, held_because=reason)


def _reviewed_event(event: Event, now: datetime) -> Event:
    by, was = _own_source(event.by), redact(event.was)
    return msgspec.structs.replace(event, at=min(event.at, now), by=by, was=was)


def _own_source(source: str) -> str:
    """No user's words may pass for a tool's."""
    return source if source in {"user", "manual", "tidy"} else "import"


def _reviewed_entry(entry: Json, now: datetime) -> Json:
    kept = {name: entry[name] for name in ENTRY_FIELDS if name in entry}
    return kept if datetime.fromisoformat(entry["at"]) <= now else {**kept, "at": now.isoformat()}


def _reviewed_pending(given: PendingMessage, now: datetime) -> PendingMessage:
    text, at = checked(given.text, "message", MAX_MESSAGE), min(given.at, now)
    message = PendingMessage.of(
        text, thread=given.thread, id_=given.message, at=at, asked=given.asked
    )
    error = "It had failed before it was exported." if given.failed else ""
    return msgspec.structs.replace(
        message, failed=given.failed, error=error, needs_model=given.needs_model
    )
