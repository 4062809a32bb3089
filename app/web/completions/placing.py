"""A client sends its whole history and no thread id. This finds the thread that it belongs to."""

import uuid
from dataclasses import dataclass

from app.web.completions.request import Chat, Exchange
from memory import Json, Threads

_THREADS_TRIED = 20


@dataclass(frozen=True)
class Place:
    thread: str
    unseen: list[Exchange]
    """The part of the history from before the thread began."""
    replaces: str | None = None
    """The message that the client has edited, or whose reply it wants again."""


async def find_place(chat: Chat, threads: Threads, chat_id: str = "") -> Place:
    """A thread that ends as the history does wins over one that would have to be cut back."""
    prefix = f"webui-{chat_id}-" if chat_id else "openai-"
    names = [thread["id"] for thread in await threads.list() if thread["id"].startswith(prefix)]
    edit = None
    for name in names[: _THREADS_TRIED if chat.earlier else 1]:
        logged, ids = _exchanges(await threads.transcript(name))
        if kept := _shared_length(chat.earlier, logged):
            if kept == len(logged):
                return Place(name, chat.earlier[:-kept])
            edit = edit or Place(name, chat.earlier[:-kept], ids[kept])
        elif name == names[0] and len(logged) == 1:
            # Without a chat id, an edited first message looks just like a new chat.
            edited = chat_id and not chat.earlier
            if edited or _same(logged[0].said, chat.as_logged):
                edit = Place(name, chat.earlier, ids[0])
    return edit or Place(prefix + uuid.uuid4().hex[:12], chat.earlier)


def _exchanges(transcript: list[Json]) -> tuple[list[Exchange], list[str]]:
    """With the id of each one's message."""
    found, ids = list[Exchange](), []
    for entry in transcript:
        if entry["role"] == "user":
            found.append(Exchange(entry["text"]))
            ids.append(entry["id"])
        elif found:
            found[-1].reply = entry["text"]
    return found, ids


def _shared_length(sent: list[Exchange], logged: list[Exchange]) -> int:
    """How much of the thread leads up to the new message. Either side may lack the start."""
    for length in range(len(logged) if sent else 0, 0, -1):
        backwards = zip(reversed(sent), (logged[n] for n in reversed(range(length))), strict=False)
        if all(_matches(theirs, ours) for theirs, ours in backwards):
            return length
    return 0


def _matches(theirs: Exchange, ours: Exchange) -> bool:
    """A client that stopped a reply has only its start."""
    shorter, longer = sorted([theirs.reply.strip(), ours.reply.strip()], key=len)
    return _same(theirs.said, ours.said) and longer.startswith(shorter)


def _same(one: str, other: str) -> bool:
    return one.strip() == other.strip()
