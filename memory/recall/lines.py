"""Users' text inside a prompt: data that cannot close its own tag, or pass for another line."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..record import Memory

Shown = dict[str, Any]
"""A memory as plain JSON, which is how state, routes and transcripts hold it."""

_SHORT_ID = 6
_HASH = re.compile(r"[0-9a-f]{16}")
_LINE_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_TAG_START = re.compile(r"<(?! ?[\d=])")  # "under < 5" opens no tag
_PLAIN_KINDS = ("fact", "preference", "episode")


def shown(memory: Memory) -> Shown:
    """What a model may be told of a memory. Its cues are not among it."""
    facts = {
        "id": memory.id,
        "kind": memory.kind,
        "field": memory.field,
        "text": memory.text,
        "speaker": memory.speaker,
        "space": memory.space,
        "said": memory.last_said_at.date().isoformat(),
        "date": memory.valid_from and memory.valid_from.isoformat(),
        "until": memory.valid_until and memory.valid_until.date().isoformat(),
        "past": memory.status != "current",
    }
    return {name: value for name, value in facts.items() if value}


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


def memory_line(memory: Mapping[str, Any], *, with_id: bool = False) -> str:
    """One `shown` memory, such as "[3fa9c1] 2026-03-03 profile city: Lives in Porto".

    The notes stand before the first colon and the text after it, so a text cannot forge a note.
    """
    text, notes = memory["text"], []
    if with_id:
        notes.append(f"[{short_id(memory['id'])}]")
    if "said" in memory:
        notes.append(memory["said"])
    if memory.get("past"):
        notes.append("past")
    if "date" in memory:
        notes.append(f"dated {memory['date']}")
    if "until" in memory:
        notes.append(f"until {memory['until']}")
    if "field" in memory or memory.get("kind", "fact") not in _PLAIN_KINDS:
        notes.append(f"{memory['kind']} {memory.get('field', '')}".strip())
    if "space" in memory:
        notes.append(f"shared in {memory['space']}")
    if memory.get("speaker", "") not in text:
        notes.append(f"by {memory['speaker']}")
    return one_line(f"{' '.join(notes).replace(':', ' ')}: {text}")


def one_line(text: str) -> str:
    """Text that holds no line break and no tag. Doing it twice changes nothing more."""
    if text.isprintable() and "<" not in text:  # most are, and this is far quicker
        return text
    return _TAG_START.sub("&lt;", _LINE_BREAK.sub(r"\\n", text))


def as_lines(tag: str, lines: Iterable[str]) -> str:
    """Lines inside a tag. Nothing, if there are no lines."""
    body = "\n".join(map(one_line, lines))
    return body and f"<{tag}>\n{body}\n</{tag}>"


def as_memories(memories: Iterable[Mapping[str, Any]], *, with_ids: bool = False) -> str:
    """`shown` memories as lines. Playbooks are to be followed, so they have a tag of their own."""
    lines: dict[str, list[str]] = {"memories": [], "playbooks": []}
    for memory in memories:
        if memory.get("kind") == "procedure":
            lines["playbooks"].append(memory["text"])
        else:
            lines["memories"].append(memory_line(memory, with_id=with_ids))
    blocks = [as_lines(tag, each) for tag, each in lines.items()]
    return "\n\n".join(filter(None, blocks))


def as_data(tag: str, values: Iterable[Any]) -> str:
    """One JSON value a line. Nothing, if there are no values."""
    lines = "\n".join(json.dumps(value, ensure_ascii=False, default=str) for value in values)
    return lines and f"<{tag}>\n" + lines.replace("<", "\\u003c") + f"\n</{tag}>"
