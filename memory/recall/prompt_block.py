"""Users' text inside a prompt, marked as data that cannot close its own tag."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..record import Memory


@dataclass(frozen=True)
class Recall:
    """What a model should be told before it answers one message."""

    memories: list[dict[str, Any]]
    """Each with its `id`, `text`, `kind`, the day it was `said`, and `why` it was chosen."""
    warnings: list[str]
    timezone: str
    """The user's, if they have ever given one."""


def as_data(tag: str, values: Iterable[Any]) -> str:
    """One JSON value a line. Nothing, if there are no values."""
    lines = "\n".join(json.dumps(value, ensure_ascii=False, default=str) for value in values)
    return lines and f"<{tag}>\n" + lines.replace("<", "\\u003c") + f"\n</{tag}>"


def shown(memory: Memory) -> dict[str, Any]:
    """What a model is told of a memory."""
    facts = {
        "id": memory.id,
        "kind": memory.kind,
        "field": memory.field,
        "text": memory.text,
        "speaker": memory.speaker,
        "said": memory.last_said_at.date().isoformat(),
        "date": memory.valid_from and memory.valid_from.isoformat(),
        "until": memory.valid_until and memory.valid_until.date().isoformat(),
        "past": memory.status == "replaced",
    }
    return {name: value for name, value in facts.items() if value}
