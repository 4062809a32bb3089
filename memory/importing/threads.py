"""Threads in an import. All take the shape that `memories export` writes."""

from collections.abc import Iterator
from datetime import datetime

import msgspec

from ..language.secrets import redact
from ..language.text import MAX_MESSAGE, checked_id, clean, clip
from ..record import FORMAT, Moment, decode
from ..storage.head import Json, Writes
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.threads import transcript_rows, transcript_section
from ..storage.user_store import UserStore
from .formats.base import Chat, Time
from .records import read_time

CHUNK = 64  # what the head's log holds, so that other indexes can follow change by change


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
    id: str | None = None


class _Conversation(msgspec.Struct):
    conversation: _Thread | None
    transcript: list[_Entry]
    pending: list[PendingMessage]
    passages: list[Json] = []


def checked_thread(whole: Json) -> Json:
    if thread := msgspec.convert(whole, _Conversation).conversation:
        checked_id(thread.id, "thread id")
        times = [whole["conversation"]["updated_at"], *(e["at"] for e in whole["transcript"])]
        for time in times:
            datetime.fromisoformat(time)  # how they will be read, which is stricter
    for row in whole.get("passages", []):
        decode(row)
    return whole


def thread_of(chat: Chat, now: datetime) -> Json | None:
    """None for an empty chat. A message with no time has that of the one before it."""

    def moment(time: Time) -> datetime | None:
        at = read_time(time, "a message's time")
        return at and at.replace(tzinfo=at.tzinfo or now.tzinfo)

    messages = [message for message in chat.messages if message.text.strip()]
    if not messages:
        return None
    times = [moment(message.at) for message in messages]
    began = at = moment(chat.at) or next(filter(None, times), now)
    entries = []
    for message, time in zip(messages, times, strict=True):
        at = time or at
        entry = {"format": FORMAT, "id": clean(message.id), "role": message.role}
        entry |= {"text": clean(message.text), "at": at.isoformat()}
        entries.append({**entry, "channel": "import", "private": chat.private})
    title = redact(clean(chat.title or messages[0].text)[:500])
    thread = {
        "format": FORMAT,
        "id": checked_id(chat.id, "thread id"),
        "title": clip(" ".join(title.split()), 16),
        "created_at": began.isoformat(),
        "updated_at": at.isoformat(),
        "messages": len(entries),
        "private": chat.private,
    }
    return {"conversation": thread, "transcript": entries, "pending": []}


def to_extract(whole: Json) -> Iterator[PendingMessage]:
    """The user's messages, each with what the assistant had just said."""
    asked = ""
    for entry in whole["transcript"]:
        if entry["role"] == "user" and not entry["private"]:
            yield PendingMessage.of(
                entry["text"][:MAX_MESSAGE],
                thread=whole["conversation"]["id"],
                id_=entry["id"],
                at=datetime.fromisoformat(entry["at"]),
                asked=asked,
            )
        asked = entry["text"] if entry["role"] == "assistant" else ""


async def missing_entries(store: UserStore, whole: Json) -> list[Json]:
    """All of a new thread. Of one that is here, what another system's chat has gained since."""
    thread, entries = whole["conversation"], whole["transcript"]
    if not thread:
        return []
    row = await store.one("threads", key_of(thread["id"]))
    if not row:
        return list(entries)
    if thread.get("unverified") and not row.get("unverified"):
        return []  # an end user's file may not add replies to a real thread
    here = {entry.get("id") for entry in await transcript_rows(store, thread["id"])}
    return [e for e in entries if e.get("channel") == "import" and e.get("id") not in here]


async def restore(store: UserStore, whole: Json) -> list[Json]:
    """Store what is missing of one thread, and return those entries."""
    thread, writes = whole["conversation"], Writes()
    async with store.locked() as held:
        entries = await missing_entries(held, whole)
        here = await held.one("threads", key_of(thread["id"])) if thread else None
        if here and not entries:
            return []
        for row in [] if here else whole["pending"]:
            writes["pending", msgspec.convert(row, PendingMessage).id] = row
        if thread:
            section, before = transcript_section(thread["id"]), here["messages"] if here else 0
            rows = [((section, f"{n:08}"), entry) for n, entry in enumerate(entries, before + 1)]
            while not here and len(rows) > CHUNK:  # a new thread is unseen until its row is there
                await held.write(dict(rows[:CHUNK]))
                del rows[:CHUNK]
            row = {**(here or {**thread, "checkpoints": []}), "updated_at": thread["updated_at"]}
            writes |= dict(rows)
            writes["threads", key_of(thread["id"])] = {**row, "messages": before + len(entries)}
        await held.write(writes)
    return entries
