"""One user's threads: their transcripts, which are in the store, and their checkpoints.

A transcript is every message of a thread, as raw text. It outlives the window.
"""

import builtins
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from datetime import datetime

import msgspec

from ..backends.backend import Backend
from ..errors import NotFound
from ..language.secrets import answered_secrets, find_secrets, redact
from ..language.terms import terms
from ..language.text import checked_id, clean, clip
from ..record import FORMAT
from ..system import in_zone
from .claims import claimed
from .head import Head, Json, Writes
from .lease import ask_to_stop, in_order, leased_elsewhere, live_lease, thread_lease
from .passages import remove_passages_of, withholding
from .pending import PendingMessage
from .scope import key_of
from .usage import note_use
from .user_store import LockedUserStore, UserStore

MoreWrites = Callable[[LockedUserStore, Json], Awaitable[Writes]]
"""Given the locked store and the thread's row, what else to put in the same write."""


class Threads:
    def __init__(self, store: UserStore, backend: Backend) -> None:
        self._store, self._backend = store, backend

    async def list(self) -> builtins.list[Json]:
        """The most recent first."""
        shown = ("id", "title", "messages", "created_at", "updated_at")
        return [{name: row[name] for name in shown} for row in await thread_rows(self._store)]

    async def transcript(self, thread_id: str) -> builtins.list[Json]:
        """Each message's `id`, `role`, `text` and `at`. A reply says what was `recalled`."""
        await self._row(thread_id)
        entries = await transcript_rows(self._store, thread_id)
        return [{k: v for k, v in entry.items() if k != "format"} for entry in entries]

    async def checkpoints(self, thread_id: str) -> builtins.list[Json]:
        """Oldest first."""
        found = [
            {
                "id": saved.checkpoint["id"],
                "at": saved.checkpoint["ts"],
                "messages": len(saved.checkpoint["channel_values"].get("messages", [])),
                "summary": saved.checkpoint["channel_values"].get("summary", ""),
            }
            for id_ in (await self._row(thread_id))["checkpoints"]
            async for saved in self._backend.saver.alist({"configurable": {"thread_id": id_}})
        ]
        return sorted(found, key=lambda checkpoint: checkpoint["id"])

    async def delete(self, thread_id: str) -> None:
        """The transcript, passages, checkpoints and pending messages go. Its memories stay."""
        for id_ in (await self._row(thread_id))["checkpoints"]:
            await self._backend.saver.adelete_thread(id_)
        async with self._store.locked() as held:
            entries = await transcript_rows(held, thread_id)
            await remove_passages_of(held, thread_id, (e["id"] for e in entries if "id" in e))
            await held.clear(transcript_section(thread_id))
            writes: Writes = {("threads", key_of(thread_id)): None}
            for key, row in (await held.all("pending")).items():
                if row["thread"] == thread_id:
                    writes["pending", key] = None
            await held.write(writes)

    async def log_message(
        self,
        message: PendingMessage,
        *,
        checkpoints: str,
        channel: str,
        queue: bool,
        private: bool = False,
        timezone: str = "",
    ) -> str:
        """Append the user's message and, in the same write, `queue` it. Returns the epoch.

        A message whose id the thread already has is neither appended nor queued again.
        """
        entry = {"role": "user", "id": message.message, "text": message.text, "channel": channel}
        secrets = [*find_secrets(message.text), *answered_secrets(message.asked, message.text)]
        async with self._store.locked(reading=[("threads", key_of(message.thread))]) as held:
            held.remember_timezone(timezone or held.current.timezone)
            at = held.stamp(message.at) if queue else message.at
            message = msgspec.structs.replace(message, at=in_zone(at, held.current.timezone))
            writes, thread = await _appended(
                held, message.thread, {**entry, "private": private}, message.at
            )
            thread["checkpoints"] = sorted({*thread["checkpoints"], checkpoints})
            # What decides whether the thread's exchanges may become passages:
            thread |= withholding(thread, (t for t in terms(" ".join(secrets)) if len(t) > 2))
            thread["private"] = private or thread.get("private", False)
            thread["forgets"] = held.current.forgets
            if queue and _last_place(thread) in writes:
                queued = msgspec.structs.replace(message, order=thread["messages"])
                writes["pending", message.id] = claimed(queued.to_json())
            await held.write(writes)
            return held.current.epoch

    async def log_reply(
        self,
        thread_id: str,
        reply: Json,
        at: datetime,
        *,
        used: Sequence[str],
        more: MoreWrites | None = None,
        checkpoints: str = "",
    ) -> Head:
        """Append the reply. The use of memories rides on this write, and so costs nothing more.

        Only with `checkpoints`, as for `log_message`, can a reply begin a thread.
        """
        async with self._store.locked(reading=[("threads", key_of(thread_id))]) as held:
            writes, thread = await _appended(held, thread_id, {"role": "assistant", **reply}, at)
            if checkpoints:
                thread["checkpoints"] = sorted({*thread["checkpoints"], checkpoints})
            if thread["checkpoints"]:  # or else it was deleted during the turn, and stays deleted
                writes |= await more(held, thread) if more else {}
                await held.write(writes | note_use(used, at))
            return held.current

    def checkpoint_id(self, thread_id: str) -> str:
        """The checkpointer's name for a thread. Two users' "t1" are two threads."""
        return f"{self._store.label}-{key_of(thread_id)}"

    def in_order(self, thread_id: str) -> AbstractAsyncContextManager[None]:
        """Wait for the thread's earlier turns in this process."""
        return in_order(self._store, self.checkpoint_id(thread_id))

    def lease(self, thread_id: str) -> AbstractAsyncContextManager[None]:
        """Hold the thread against every process, or raise Busy."""
        return thread_lease(self._store, thread_id)

    async def leased_elsewhere(self, thread_id: str) -> bool:
        """Whether another process is in the middle of a turn on the thread."""
        return await leased_elsewhere(self._store, thread_id)

    async def held(self, thread_id: str) -> Json:
        """The thread's lease, with `stop` if that was asked for. Empty if the thread is free."""
        return await live_lease(self._store, thread_id)

    async def ask_to_stop(self, thread_id: str) -> bool:
        return await ask_to_stop(self._store, thread_id)

    async def length(self, thread_id: str) -> int:
        row = await self._store.one("threads", key_of(thread_id))
        return int(row["messages"]) if row else 0

    async def was_removed(self, thread_id: str, epoch: str) -> bool:
        """Whether a thread that was logged in that epoch has been deleted, or its user erased."""
        return not await self._store.in_epoch(epoch, having=[("threads", key_of(thread_id))])

    async def drop_if_removed(self, thread_id: str, epoch: str) -> None:
        """A turn's checkpoint is saved last of all, so it can land after its thread has gone."""
        with suppress(Exception):  # if the database is away, `tidy` sweeps after each erasure
            if await self.was_removed(thread_id, epoch):
                await self._backend.saver.adelete_thread(self.checkpoint_id(thread_id))
                await self._backend.scrub()

    async def _row(self, thread_id: str) -> Json:
        row = await self._store.one("threads", key_of(checked_id(thread_id, "thread id")))
        if row is None:
            raise NotFound(f"There is no thread {thread_id!r} for this user.")
        return row


async def thread_rows(store: UserStore) -> list[Json]:
    """The most recent first."""
    rows = (await store.all("threads")).values()
    return sorted(rows, key=lambda row: datetime.fromisoformat(row["updated_at"]), reverse=True)


async def transcript_rows(store: UserStore, thread_id: str) -> list[Json]:
    return [entry for _, entry in sorted((await store.all(transcript_section(thread_id))).items())]


def title_of(text: str) -> str:
    return clip(" ".join(redact(text[:500]).split()), 16)


def transcript_section(thread_id: str) -> str:
    return f"transcript/{key_of(thread_id)}"


def message_key(message_id: str) -> str:
    return key_of(message_id, length=12) if message_id else ""


async def message_keys(store: UserStore, thread: Json) -> list[str]:
    """A hash of each entry's id, in order. The thread's row lists them, unless it is older."""
    if len(thread.get("keys", ())) == thread["messages"]:
        return list(thread.get("keys", ()))
    return [message_key(e.get("id", "")) for e in await transcript_rows(store, thread["id"])]


def place_of(thread_id: str, number: int) -> tuple[str, str]:
    """Where an entry is stored. The first is number 1."""
    return transcript_section(thread_id), f"{number:08}"


def _last_place(thread: Json) -> tuple[str, str]:
    return place_of(thread["id"], thread["messages"])


async def _appended(
    held: LockedUserStore, thread_id: str, entry: Json, at: datetime
) -> tuple[Writes, Json]:
    """The writes that add one entry, and the thread's row among them."""
    key, text = key_of(thread_id), clean(entry["text"])
    thread = await held.one("threads", key) or {
        "format": FORMAT,
        "id": thread_id,
        "title": "",
        "created_at": at.isoformat(),
        "messages": 0,
        "checkpoints": [],
    }
    thread, keys = dict(thread), await message_keys(held, thread)
    if entry["role"] == "user" and message_key(entry["id"]) in keys:
        return {("threads", key): thread}, thread
    thread["title"] = thread["title"] or title_of(text)
    thread["keys"] = [*keys, message_key(entry.get("id", ""))]
    thread["messages"] += 1
    thread["updated_at"] = at.isoformat()
    entry = {"format": FORMAT, **entry, "text": text, "at": at.isoformat()}
    return {("threads", key): thread, _last_place(thread): entry}, thread
