"""Format users' text for a prompt, so that it cannot close a tag or imitate another line."""

import json
import re
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from ..language.text import clip
from ..record import Memory

Shown = dict[str, Any]
"""A memory as plain JSON, which is how state, routes and transcripts hold it."""

_SHORT_ID = 6
_DETAIL_TOKENS = 150
_DATE_LENGTH = len("2026-03-03")
_HASH = re.compile(r"[0-9a-f]{16}")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_TAG_START = re.compile(r"<(?! ?[\d=])")  # "under < 5" opens no tag
_PLAIN_KINDS = ("fact", "preference", "episode")


def shown(memory: Memory) -> Shown:
    """Return the fields of a memory that a model may see. Cues are left out."""
    until = _last_day(memory)
    facts = {
        "id": memory.id,
        "kind": memory.kind,
        "field": memory.field,
        "text": memory.text,
        "details": memory.data and clip(memory.details, _DETAIL_TOKENS),
        "speaker": memory.speaker,
        "space": memory.space,
        "said": memory.last_said_at.date().isoformat(),
        "date": memory.valid_from and memory.valid_from.isoformat(),
        "until": until and until.isoformat(),
        "past": memory.status != "current",
        "private": memory.private,
    }
    return {name: value for name, value in facts.items() if value}


def _last_day(memory: Memory) -> date | None:
    """The end that someone gave, or else the day on which it was replaced or ended."""
    ends = [event.at.date() for event in memory.events if event.action in {"replaced", "ended"}]
    ended = ends[-1] if ends and memory.status == "replaced" else None
    return min(filter(None, [memory.end_date, ended]), default=None)


def short_id(id_: str) -> str:
    """The start of an id that Recollect made. Imported ids may all start alike, so stay whole."""
    return id_[:_SHORT_ID] if _HASH.fullmatch(id_) else id_


def resolve_id(given: str, ids: Iterable[str]) -> str | None:
    """The one of `ids` that a model means by a short or a full id, if there is exactly one."""
    given, ids = given.strip().strip("[]"), set(ids)
    if given in ids:
        return given
    meant = [id_ for id_ in ids if short_id(id_) == given]
    return meant[0] if len(meant) == 1 else None


def memory_line(memory: Mapping[str, Any], *, with_id: bool = False, dated: bool = True) -> str:
    """One `shown` memory, such as "[3fa9c1] 2026-03-03 profile city: Lives in Porto".

    The notes stand before the first colon and the text after it, so a text cannot forge a note.
    A line with no notes begins with a dash.
    """
    text, said, notes = memory["text"], memory.get("said"), []
    if "details" in memory:
        text = f"{text} ({memory['details']})"
    if with_id:
        notes.append(f"[{short_id(memory['id'])}]")
    if dated and "said" in memory:
        notes.append(memory["said"])
    if memory.get("past"):
        notes.append("past")
    if memory.get("private"):
        notes.append("private")
    if memory.get("date", said) != said:
        notes.append(f"dated {memory['date']}")
    if "until" in memory:
        notes.append(f"until {memory['until']}")
    if "field" in memory or memory.get("kind", "fact") not in _PLAIN_KINDS:
        notes.append(f"{memory['kind']} {memory.get('field', '')}".strip())
    if "space" in memory:
        notes.append(f"shared in {memory['space']}")
    if memory.get("speaker", "") not in text:
        notes.append(f"by {memory['speaker']}")
    return one_line(f"{' '.join(notes).replace(':', ' ')}: {text}" if notes else f"- {text}")


def one_line(text: str) -> str:
    """Remove line breaks and escape tags. It is safe to apply twice."""
    if text.isprintable() and "<" not in text:  # most are, and this is far quicker
        return text
    return _TAG_START.sub("&lt;", _LINE_BREAK.sub(r"\\n", text))


def as_lines(tag: str, lines: Iterable[str]) -> str:
    """Lines inside a tag. Nothing, if there are no lines."""
    body = "\n".join(map(one_line, lines))
    return body and f"<{tag}>\n{body}\n</{tag}>"


def as_memories(
    memories: Iterable[Mapping[str, Any]], *, with_ids: bool = False, last_line: str = ""
) -> str:
    """`shown` memories as lines, in the order given. A date is not repeated on the next line.

    Playbooks are to be followed, so they have a tag of their own.
    """
    lines, playbooks, day = [], [], None
    for memory in memories:
        if memory.get("kind") == "procedure":
            playbooks.append(memory["text"])
        else:
            lines.append(memory_line(memory, with_id=with_ids, dated=memory.get("said") != day))
            day = memory.get("said")
    blocks = [
        as_lines("memories", filter(None, [*lines, last_line])),
        as_lines("playbooks", playbooks),
    ]
    return "\n\n".join(filter(None, blocks))


def as_conversations(lines: Iterable[str]) -> str:
    """Lines that each begin with a date, which is not repeated on the next line."""
    shortened, day = [], None
    for line in lines:
        rest = line[_DATE_LENGTH:]
        if line[:_DATE_LENGTH] != day:
            shortened.append(line)
        else:
            shortened.append(f"-{rest[1:]}" if rest.startswith(":") else rest.lstrip())
        day = line[:_DATE_LENGTH]
    return as_lines("conversations", shortened)


def as_data(tag: str, values: Iterable[Any]) -> str:
    """One JSON value a line. Nothing, if there are no values."""
    lines = "\n".join(json.dumps(value, ensure_ascii=False, default=str) for value in values)
    return lines and f"<{tag}>\n" + lines.replace("<", "\\u003c") + f"\n</{tag}>"
