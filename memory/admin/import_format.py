"""Reading JSON Lines for `memories import`. All of a file is checked before any of it is stored."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

import msgspec
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError

from ..errors import BadInput
from ..language.secrets import find_secrets, redact
from ..language.text import checked, checked_id, clean
from ..record import MAX_TEXT, Event, Memory, Moment, decode
from ..storage.pending import PendingMessage
from ..storage.user_store import Json, key_of
from ..writing.checks import Checks, field_name


class _Line(BaseModel):
    """A line that a person or another system wrote. Chat logs say `role` and `content`."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str = Field(validation_alias=AliasChoices("text", "content"))
    speaker: str = Field("", validation_alias=AliasChoices("speaker", "role"))
    kind: str | None = None
    field: str | None = None
    thread: str = ""
    said_at: datetime | None = Field(None, validation_alias=AliasChoices("said_at", "created_at"))
    importance: float = Field(0.5, ge=0, le=1)
    pinned: bool = False
    entities: tuple[str, ...] = ()
    relations: tuple[tuple[str, str, str], ...] = ()
    cues: tuple[str, ...] = ()


class _Thread(msgspec.Struct):
    id: str
    title: str
    created_at: Moment
    updated_at: Moment
    messages: int


class _Entry(msgspec.Struct):
    role: str
    text: str
    at: Moment


class _Conversation(msgspec.Struct):
    conversation: _Thread | None
    transcript: list[_Entry]
    pending: list[PendingMessage]


@dataclass
class Batch:
    """What a file holds for one user."""

    memories: dict[str, Memory] = field(default_factory=dict)
    conversations: list[Json] = field(default_factory=list)


def read_lines(
    lines: Iterable[bytes | str], checks: Checks, for_one_user: bool = False
) -> dict[str | None, Batch]:
    """By user. Lines that name none are under "", and playbooks under None."""
    batches: dict[str | None, Batch] = defaultdict(Batch)
    now, seen = checks.clock(), Counter[tuple[str | None, str]]()
    for number, line in enumerate(lines, 1):
        try:
            if (value := _json(line)) is None:
                continue
            named = value.pop("user", None)
            named = value.get("user_id") if named in (None, "") else named
            named = str(named) if type(named) is int else named
            user = "" if named in (None, "") else checked_id(named, "user id")
            if "conversation" in value and "format" in value:
                if thread := msgspec.convert(value, _Conversation).conversation:
                    checked_id(thread.id, "thread id")
                batches[user].conversations.append(value)
                continue
            if "format" in value:
                memory = _without_secrets(decode(value).memory)
                checked_id(memory.id, "memory id")
            else:  # microseconds keep the file's order among lines of one time
                memory = _memory(value, checks, now + timedelta(microseconds=number))
                seen[user, memory.id] += 1
                if memory.thread and (again := seen[user, memory.id] - 1):  # "Yes." may recur
                    memory = memory.changed(id=key_of(memory.id, str(again)))
            if memory.kind == "procedure" and (user or for_one_user):
                raise BadInput("a procedure is shown to every user, so it cannot be one user's")
            owner = None if memory.kind == "procedure" else user
            batches[owner].memories[memory.id] = _without_secret_names(memory)
        except ValidationError as error:
            fault = error.errors()[0]
            raise _bad_line(number, f"{fault['loc'][0]}: {fault['msg']}") from None
        except (ValueError, msgspec.ValidationError, RecursionError) as error:
            raise _bad_line(number, str(error)) from None
    return batches


def _json(line: bytes | str) -> Json | None:
    try:
        text = (line.decode() if isinstance(line, bytes) else line).removeprefix("\ufeff")
        value = json.loads(text, object_hook=_storable) if text.strip() else None
    except UnicodeDecodeError:
        raise BadInput("it is not UTF-8 text; save the file again as UTF-8") from None
    except json.JSONDecodeError as error:
        cause = "it is not UTF-8 text" if "\0" in text else f"{error.msg} at column {error.colno}"
        raise BadInput(f"{cause}; each line must be one whole JSON object") from None
    if text.strip() and not isinstance(value, dict):
        raise BadInput('each line must be one JSON object, such as {"text": "I keep bees"}')
    return value


def _storable(value: Json) -> Json:
    def cleaned(item: Any) -> Any:
        if isinstance(item, list):
            return [cleaned(each) for each in item]
        return clean(item) if isinstance(item, str) else item

    ids = ("user", "user_id")  # an id is refused if it is unfit, never changed into another's
    return {clean(key): item if key in ids else cleaned(item) for key, item in value.items()}


def _memory(value: Json, checks: Checks, now: datetime) -> Memory:
    line = _Line.model_validate(
        {k: v for k, v in value.items() if v is not None and (v != "" or k == "text")}
    )
    kind = (line.kind or ("episode" if line.speaker else "fact")).strip().lower()
    if kind not in checks.kinds:
        raise BadInput(f"unknown kind {kind[:40]!r}; choose from {', '.join(checks.kinds)}")
    if line.said_at and not 1900 < line.said_at.year < 3000:
        raise BadInput("said_at: write it as 2026-03-09T14:00:00Z")
    said_at = line.said_at or now
    said_at = said_at if said_at.tzinfo else said_at.replace(tzinfo=now.tzinfo)
    text = redact(checked(line.text, "text", MAX_TEXT))
    name = field_name(line.field) if checks.kinds[kind].fields else ""
    return Memory(
        **line.model_dump(exclude={"text", "kind", "said_at", "field"}),
        text=text,
        id=key_of(text, kind, name, line.speaker, line.thread, str(line.said_at)),
        kind=kind,
        field=name or None,
        source="import",
        said_at=said_at,
        stored_at=now,
        events=(Event(said_at, "added", "import", thread=line.thread),),
    )


def _without_secrets(memory: Memory) -> Memory:
    return memory.changed(
        text=redact(checked(memory.text, "text", MAX_TEXT)),
        quote=memory.quote and redact(memory.quote),
        events=tuple(e.quoting(e.quote and redact(e.quote)) for e in memory.events),
    )


def _without_secret_names(memory: Memory) -> Memory:
    """Where a secret was masked in the text, only names that the text still holds are safe."""

    def safe(name: str) -> bool:
        vouched = "[secret]" not in memory.text or name == "user" or name in memory.text
        return vouched and not find_secrets(name)

    return memory.changed(
        entities=tuple(filter(safe, memory.entities)),
        cues=tuple(filter(safe, memory.cues)),
        relations=tuple(r for r in memory.relations if safe(r[0]) and safe(r[2])),
    )


def _bad_line(number: int, cause: str) -> BadInput:
    return BadInput(f"Line {number}: {cause.rstrip('.')}. Nothing was imported.")
