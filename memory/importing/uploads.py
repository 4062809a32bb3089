"""A file that is sent to a server for one user, and may reach no other."""

import asyncio
import io
from dataclasses import replace
from datetime import datetime

import msgspec

from ..admin.imports import MAX_UPLOAD, Imported
from ..errors import BadInput
from ..language.secrets import redact
from ..language.text import MAX_ID, MAX_MESSAGE, checked, clip, field_name
from ..record import FORMAT, MAX_TEXT, Event, Memory
from ..storage.head import Json
from ..storage.pending import PendingMessage
from ..user import UserMemory
from ..writing.checks import Checks, check_text
from ..writing.typed import key_field
from ..writing.writer import Writer
from .files import FileReader
from .formats.base import Owners
from .importer import Importer
from .sorting import Batch, Sorter, Spool

_MOST_REVIEWED = 10_000
_MOST_PENDING = 100  # each costs a model call
_MOST_NAMES = 20


async def import_upload(
    writer: Writer, memory: UserMemory, body: bytes, *, review: bool, extract: bool, dry_run: bool
) -> Imported:
    """Whichever user and tenant the file names, it goes to `memory`."""
    if extract and review:
        raise BadInput("Only an operator may have memories extracted from a file.")
    reader = FileReader(limit=MAX_UPLOAD)
    with Spool() as spool:
        sorter = Sorter(writer.checks, spool, Owners(user_id=memory.user_id), extract)
        await asyncio.to_thread(sorter.read, reader.rows(io.BytesIO(body)))
        batches = sorter.by_owner(memory.tenant, upload=True)
        if batches.keys() - {memory.store.scope}:
            raise BadInput("The file holds spaces or several users. Import it with the CLI.")
        batch = batches.get(memory.store.scope, Batch())
        reviewed = Imported()
        if review:
            known = {record.text + record.details for record in await memory.list(status="all")}
            reviewed = await asyncio.to_thread(_review, writer.checks, batch, spool, known)
        importer = Importer(writer, memory.store.base, extract, dry_run=dry_run)
        result = await importer.store({memory.store.scope: batch}, spool)
    warnings = [*reader.warnings, *sorter.warnings, *reviewed.warnings, *result.warnings]
    skipped = result.skipped + reviewed.skipped
    return replace(result, skipped=skipped, warnings=list(dict.fromkeys(warnings)))


def _review(checks: Checks, batch: Batch, spool: Spool, known: set[str]) -> Imported:
    """An end user's file may be forged, so all that it holds is replaced by a checked copy."""
    if max(len(batch.items), len(batch.threads)) > _MOST_REVIEWED:
        raise BadInput(
            f"Only an operator may import more than {_MOST_REVIEWED:,} memories or threads at once."
        )
    result = Imported()
    for id_, item in list(batch.items.items()):
        record = spool.get(item.place)
        del batch.items[id_]
        if record.text + record.details in known:
            result.skipped += 1
            continue
        try:
            batch.items[id_] = item._replace(place=spool.put(_reviewed_memory(checks, record)))
        except BadInput as error:
            result.warnings.append(f"A line was left out. {error}")

    pending = 0
    for number, place in enumerate(batch.threads):
        whole = _reviewed_thread(spool.get(place), checks.clock())
        pending += len(whole["pending"])
        if whole["pending"] and pending > _MOST_PENDING:
            whole["pending"] = []
            result.warnings.append(f"At most {_MOST_PENDING} unfinished messages are queued again.")
        batch.threads[number] = spool.put(whole)
    return result


def _reviewed_memory(checks: Checks, memory: Memory) -> Memory:
    """What was held stays held, and what a chat would hold is held, whatever the file says."""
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


def _reviewed_thread(whole: Json, now: datetime) -> Json:
    """It can be read, but is never recalled: the file may put words in the assistant's mouth."""
    pending = []
    for row in whole["pending"]:
        message = msgspec.convert(row, PendingMessage)
        checked(message.text, "message", MAX_MESSAGE)
        message = PendingMessage.of(
            message.text,
            thread=message.thread,
            id_=message.message,
            at=min(message.at, now),
            asked=message.asked,
        )
        pending.append({**message.to_json(), "failed": row.get("failed", False)})
    thread = whole["conversation"]
    if thread:
        kept = ("id", "title", "created_at", "updated_at", "messages")
        thread = {"format": FORMAT, **{name: thread[name] for name in kept}, "unverified": True}
    return {"conversation": thread, "transcript": whole["transcript"], "pending": pending}
