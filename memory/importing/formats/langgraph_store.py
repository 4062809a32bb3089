"""Items of a LangGraph store, as langmem and memory-agent write them."""

import json
from typing import Any

import msgspec

from ...errors import BadInput
from ...storage.head import Json
from .base import Owners

# The parts of a namespace that the two projects' guides use as labels, and that so name no user.
_LABELS = {"memories", "memory", "users", "user", "profile", "preferences", "facts", "episodes"}
_LABELS |= {"triples", "chat"}


def matches(row: Json) -> bool:
    return "namespace" in row and "value" in row


def read(row: Json, owners: Owners) -> Json:
    value = msgspec.convert(row["value"], Json)
    namespace = msgspec.convert(row["namespace"], list[str])
    context = value.get("context")
    return {
        "text": _text(value),
        "user": row.get("user") or _user(namespace, owners),
        "said_at": row.get("created_at"),
        "metadata": {"context": context} if context else None,
    }


def _user(namespace: list[str], owners: Owners) -> str | None:
    if place := owners.user_column:
        if not (place.isdecimal() and 1 <= int(place) <= len(namespace)):
            raise BadInput(f"--user-column must be a place in its namespace, {namespace}, from 1")
        return namespace[int(place) - 1]
    names = [part for part in namespace if part.lower() not in _LABELS]
    if len(names) > 1:
        raise BadInput(
            f"more than one part of its namespace, {namespace}, could be the user. "
            "Give the user's place in it, as in --user-column 2"
        )
    return names[0] if names else None


def _text(value: Any) -> Any:
    """A schema of the app's own is spelt out, field by field."""
    if not isinstance(value, dict):
        return value
    for name in ("content", "text", "memory"):
        if name in value and value.keys() <= {name, "kind", "context"}:
            return _text(value[name])
    return "; ".join(f"{name}: {_spelt(item)}" for name, item in value.items() if item is not None)


def _spelt(item: Any) -> str:
    return item if isinstance(item, str) else json.dumps(item, ensure_ascii=False, default=float)
