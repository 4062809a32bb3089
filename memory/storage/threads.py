"""A user's threads, whole. A transcript outlives the window, is raw text, and is never recalled."""

from collections.abc import Sequence
from datetime import datetime

import msgspec

from ..errors import NotFound
from ..language.secrets import redact
from ..language.text import checked_id, clean, clip
from ..record import FORMAT
from .pending import PendingMessage
from .user_store import Json, LockedUserStore, UserStore, Writes, key_of


async def log_message(
    shelf: UserStore,
    said: PendingMessage,
    *,
    checkpoints: str,
    channel: str,
    remember: bool,
    epoch: str | None,
) -> str:
    """Append the user's message, and queue it for memory in the same write. Returns the epoch."""
    async with shelf.locked(epoch) as held:
        entry = {"role": "user", "id": said.message, "text": said.text, "channel": channel}
        writes, thread = await _appended(held, said.thread, entry, said.at)
        thread["checkpoints"] = sorted({*thread["checkpoints"], checkpoints})
        if remember:
            queued = msgspec.structs.replace(said, order=thread["messages"])
            writes["pending", said.id] = queued.to_json()
        await held.write(writes)
        return held.current.epoch


async def log_reply(
    shelf: UserStore, thread: str, reply: Json, at: datetime, *, epoch: str, used: Sequence[str]
) -> None:
    """Append the reply. The use of memories rides on this write, and so costs the turn nothing."""
    async with shelf.locked(epoch) as held:
        writes, row = await _appended(held, thread, {"role": "assistant", **reply}, at)
        if not row["checkpoints"]:  # the thread was deleted during the turn, and stays deleted
            return
        writes.update({("used", id_): {"format": FORMAT, "at": at.isoformat()} for id_ in used})
        await held.write(writes)


async def threads(shelf: UserStore) -> list[Json]:
    """The most recent first."""
    rows = (await shelf.all("threads")).values()
    return sorted(rows, key=lambda row: datetime.fromisoformat(row["updated_at"]), reverse=True)


async def find_thread(shelf: UserStore, thread: str) -> Json:
    key = key_of(checked_id(thread, "thread id"))
    if row := (await shelf.get("threads", [key])).get(key):
        return row
    raise NotFound(f"There is no thread {thread!r} for this user.")


async def read(shelf: UserStore, thread: str) -> list[Json]:
    await find_thread(shelf, thread)
    return [entry for _, entry in sorted((await shelf.all(section(thread))).items())]


async def delete(shelf: UserStore, thread: str) -> None:
    """Its messages that are still pending go with it. Memories made from it stay."""
    async with shelf.locked() as held:
        await held.clear(section(thread))
        queued = [
            key for key, row in (await held.all("pending")).items() if row["thread"] == thread
        ]
        await held.write(
            {("threads", key_of(thread)): None, **{("pending", k): None for k in queued}}
        )


def section(thread: str) -> str:
    return f"transcript/{key_of(thread)}"


async def _appended(
    held: LockedUserStore, name: str, entry: Json, at: datetime
) -> tuple[Writes, Json]:
    key, text = key_of(name), clean(entry["text"])
    thread = (await held.get("threads", [key])).get(key) or {
        "format": FORMAT,
        "id": name,
        "title": clip(" ".join(redact(text[:500]).split()), 16),
        "created_at": at.isoformat(),
        "messages": 0,
        "checkpoints": [],
    }
    thread = {**thread, "messages": thread["messages"] + 1, "updated_at": at.isoformat()}
    entry = {"format": FORMAT, **entry, "text": text, "at": at.isoformat()}
    return {("threads", key): thread, (section(name), f"{thread['messages']:08}"): entry}, thread
