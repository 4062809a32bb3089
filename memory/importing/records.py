"""Turns a plain row, or a record of our own export, into a checked memory."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from unicodedata import normalize

from msgspec.structs import replace
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from ..errors import BadInput
from ..language.columns import ASSISTANTS
from ..language.secrets import find_secrets, redact
from ..language.text import MAX_MESSAGE, checked, checked_id, field_name, words
from ..record import END_OF_DAY, MAX_TEXT, Event, Memory, Metadata, data_as_text, decode
from ..storage.head import Json
from ..storage.scope import key_of
from ..writing.checks import Checks
from ..writing.metadata import checked_metadata
from ..writing.typed import checked_data, imported_data, key_field
from .dates import is_plausible, read_time

_MAX_CONFIRMATIONS = 10**9


class _Line(BaseModel):
    """A line that a person or another system wrote. Chat logs say `role` and `content`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = Field(validation_alias=AliasChoices("text", "content"))
    speaker: str = Field("", validation_alias=AliasChoices("speaker", "role"))
    kind: str | None = None
    field: str | None = None
    thread: str = ""
    importance: float = Field(0.5, ge=0, le=1)
    pinned: bool = False
    private: bool = False
    entities: tuple[str, ...] = ()
    relations: tuple[tuple[str, str, str], ...] = ()
    cues: tuple[str, ...] = ()

    @field_validator("importance", mode="before")
    @classmethod
    def _with_decimal_point(cls, value: Any) -> Any:
        """Read full-width digits, and a comma, which between 0 and 1 is a decimal comma."""
        return normalize("NFKC", value).replace(",", ".") if isinstance(value, str) else value


def check_numbers(value: Any) -> None:
    """Refuse JSON with a number that a database cannot hold."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            check_numbers(item)
    elif isinstance(value, int | float) and not abs(value) < 2**63:
        raise BadInput(f"the number {str(value)[:24]} is too large")


def read_line(value: Json, checks: Checks, now: datetime) -> tuple[Memory, str]:
    """Return a plain row's memory, and the id that versions without `created_at` gave it."""
    value = {k: v for k, v in value.items() if v is not None and (v != "" or k == "text")}
    line = _Line.model_validate(value)
    kind = (line.kind or ("episode" if line.speaker else "fact")).strip().lower()
    if kind not in checks.kinds:
        raise BadInput(f"unknown kind {kind[:40]!r}; choose from {', '.join(checks.kinds)}")
    column = "said_at" if "said_at" in value else "created_at"
    dated = read_time(value.get(column), column)
    said_at = dated or now
    said_at = said_at if said_at.tzinfo else said_at.replace(tzinfo=now.tzinfo)
    longest = MAX_MESSAGE if line.speaker.lower() in ASSISTANTS else MAX_TEXT
    text = redact(checked(line.text, "text", longest))
    field = (line.field or "") if checks.kinds[kind].fields else ""
    data = {}
    if checks.kinds[kind].schema and "data" in value:
        data = imported_data(checked_data(checks.kinds[kind], value["data"]))
    # What an id is made of must never change, or a second run would add the line again.
    parts = (
        text + data_as_text(data),
        kind,
        "_".join(words(field))[:64],
        line.speaker,
        line.thread,
    )
    last_day = read_time(value.get("expiration_date"), "expiration_date")
    memory = Memory(
        **line.model_dump(exclude={"text", "kind", "field"}),
        text=text,
        id=key_of(*parts, str(dated)),
        kind=kind,
        field=field_name(field) or key_field(checks.kinds[kind], data) or None,
        data=data,
        metadata=_flat(value.get("metadata")),
        source="import",
        said_at=said_at,
        stored_at=now,
        valid_until=datetime.combine(last_day, END_OF_DAY, now.tzinfo) if last_day else None,
        events=(Event(said_at, "added", "import", thread=line.thread),),
    )
    former_id = memory.id if column == "said_at" else key_of(*parts, "None")
    return _without_secret_names(memory), former_id


def read_record(value: Json) -> Memory:
    """Check a memory's line of our own export, and mask any secret in it."""
    memory = decode(value).memory
    times = [memory.said_at, memory.stored_at, memory.last_used_at, *(e.at for e in memory.events)]
    if not all(map(is_plausible, filter(None, times))):
        raise BadInput("one of its times is not between the years 1900 and 3000")
    quoted = [memory.quote, *(text for e in memory.events for text in (e.quote, e.was))]
    if max(map(len, quoted)) > MAX_MESSAGE:
        raise BadInput(f"one of its quotes is over the limit of {MAX_MESSAGE:,} characters")
    if not 0 <= memory.confirmations <= _MAX_CONFIRMATIONS:
        raise BadInput(f"confirmations must be from 0 to {_MAX_CONFIRMATIONS:,}")
    checked_id(memory.id, "memory id")
    memory = memory.changed(
        text=redact(checked(memory.text, "text", MAX_TEXT)),
        quote=memory.quote and redact(memory.quote),
        events=tuple(map(_masked_event, memory.events)),
        data=imported_data(memory.data),
        metadata=_flat(memory.metadata),
    )
    return _without_secret_names(memory)


def _masked_event(event: Event) -> Event:
    was_data = event.was_data and imported_data(event.was_data)
    return replace(event, quote=event.quote and redact(event.quote), was_data=was_data)


def _flat(metadata: object) -> Metadata:
    """Keep the metadata that a memory can take. Nested, long and secret ones are left out."""
    kept: Metadata = {}
    for key, value in metadata.items() if isinstance(metadata, dict) else ():
        with suppress(BadInput):
            kept = checked_metadata({**kept, key: value})
    return kept


def _without_secret_names(memory: Memory) -> Memory:
    """Drop names that may be secrets. If the text was masked, keep only those that it holds."""

    def safe(name: str) -> bool:
        vouched = "[secret]" not in memory.text or name == "user" or name in memory.text
        return vouched and len(name) <= MAX_TEXT and not find_secrets(name)

    return memory.changed(
        entities=tuple(filter(safe, memory.entities)),
        cues=tuple(filter(safe, memory.cues)),
        relations=tuple(r for r in memory.relations if safe(r[0]) and safe(r[2])),
    )
