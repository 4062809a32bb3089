"""What a format's reader is given, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from ...errors import BadInput
from ...language.columns import MACHINERY
from ...storage.head import Json

Time = str | float | None
"""As text, ISO 8601. As a number, seconds since 1970."""


@dataclass(frozen=True)
class Owners:
    """What the caller says about whose the file is."""

    user_id: str | None = None
    """Takes the rows that name no user, or all of a file that names just one."""
    default_user: str | None = None
    """Takes the rows that name no user, if there is no `user_id`."""
    user_column: str | None = None
    """The column that names the user. For a store's items, a place in the namespace, from 1."""


@dataclass(frozen=True)
class Message:
    id: str
    role: str
    """Either "user" or "assistant"."""
    text: str
    at: Time = None


@dataclass(frozen=True)
class Chat:
    id: str
    messages: list[Message]
    title: str | None = None
    at: Time = None
    user: str | None = None
    private: bool = False
    """Its user asked that it not be remembered."""
    live_prefix: str = ""
    """How the ids of our own threads of this chat begin, if its client can talk to `/v1`."""


class MemoryFormat(Protocol):
    """A module that reads memories. A row that it cannot read refuses the whole file."""

    def matches(self, row: Json) -> bool: ...

    def read(self, row: Json, owners: Owners) -> Json | None:
        """Return a plain row as in docs/reference/importing.md, or None to leave the row out."""


class ChatFormat(Protocol):
    """A module that reads chats. A chat that it cannot read is named and skipped."""

    def matches(self, row: Json) -> bool: ...

    def read(self, row: Json, owners: Owners) -> Chat: ...


def shown_role(role: object) -> str | None:
    """Return "user" or "assistant", or None for a speaker whose messages the user never saw."""
    name = str(role).strip().lower()
    if name in {"user", "human"}:
        return "user"
    if name == "assistant":
        return name
    if name in {*MACHINERY, "function"}:
        return None
    raise BadInput(f"one of its messages has the unknown role {str(role)[:40]!r}")


def branch(parents: Mapping[str, str | None], last: str | None) -> list[str]:
    """List the ids from the first message to `last`. Edited messages are off this path."""
    path: list[str] = []
    while last is not None and last in parents:
        if len(path) == len(parents):
            raise BadInput("its messages answer each other in a circle")
        path.append(last)
        last = parents[last]
    return path[::-1]


def newest_leaf(parents: Mapping[str, str | None], times: Mapping[str, float]) -> str | None:
    """Find where a chat ends, if the export does not say. In a tie, the later in the file wins."""
    answered = set(parents.values())
    leaves = [id_ for id_ in reversed(list(parents)) if id_ not in answered]
    return max(leaves or parents, key=times.__getitem__, default=None)
