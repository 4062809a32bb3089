"""One user's threads: their transcripts, which are in the store, and their checkpoints."""

import asyncio
import builtins
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ..backends.backend import Backend
from ..backends.locks import local_lock
from ..errors import Erased, NotFound
from ..language.text import checked_id
from .head import Json
from .lease import Lease
from .rows import Pause, ThreadRow
from .scope import key_of
from .transcript import delete_thread
from .user_store import UserStore


class Threads:
    def __init__(self, store: UserStore, backend: Backend) -> None:
        self._store, self._backend = store, backend

    async def list(self) -> builtins.list[Json]:
        """List the threads, the most recent first."""
        shown = ("id", "title", "created_at", "updated_at")
        return [
            {name: getattr(row, name) for name in shown} | {"messages": row.messages - row.expired}
            for row in await self._store.threads()
            if not row.all_expired
        ]

    async def transcript(self, thread_id: str) -> builtins.list[Json]:
        """List each message's `id`, `role`, `text` and `at`. A reply says what was `recalled`."""
        await self._row(thread_id)
        entries = await self._store.transcript(thread_id)
        return [{k: v for k, v in entry.items() if k != "format"} for entry in entries]

    async def check_exists(self, thread_id: str) -> None:
        """Raise NotFound unless the user has this thread."""
        await self._row(thread_id)

    async def length(self, thread_id: str) -> int:
        """Count a thread's messages. A thread that does not exist has none."""
        row = await self._store.thread(thread_id)
        return row.messages - row.expired if row else 0

    async def pause(self, thread_id: str) -> Pause | None:
        row = await self._store.thread(thread_id)
        return row.pause if row else None

    async def set_pause(self, thread_id: str, pause: Pause | None) -> None:
        """Note that a turn has paused, so that the review queue need not read every checkpoint."""
        async with self._store.transaction() as tx:
            if (row := await tx.thread(thread_id)) and row.pause != pause:
                row.pause = pause
                tx.put_thread(row)

    async def checkpoints(self, thread_id: str) -> builtins.list[Json]:
        """List a thread's checkpoints, the oldest first."""
        found = [
            {
                "id": saved.checkpoint["id"],
                "at": saved.checkpoint["ts"],
                "messages": len(saved.checkpoint["channel_values"].get("messages", [])),
                "summary": saved.checkpoint["channel_values"].get("summary", ""),
            }
            for id_ in (await self._row(thread_id)).checkpoints
            async for saved in self._backend.saver.alist({"configurable": {"thread_id": id_}})
        ]
        return sorted(found, key=lambda checkpoint: checkpoint["id"])

    async def delete(self, thread_id: str) -> None:
        """Delete the transcript, passages, checkpoints and queued messages. Memories stay."""
        for id_ in (await self._row(thread_id)).checkpoints:
            await self._backend.saver.adelete_thread(id_)
        async with self._store.transaction() as tx:
            await delete_thread(tx, thread_id)

    def checkpoint_id(self, thread_id: str) -> str:
        """Return the checkpointer's id for a thread, which differs between two users' "t1"."""
        return f"{self._store.label}-{key_of(thread_id)}"

    @asynccontextmanager
    async def thread_lock(self, thread_id: str) -> AsyncIterator[None]:
        """Wait for the thread's earlier turns in this process.

        Two turns at once would start from the same checkpoint, and one would be lost. Raises Erased
        if the user was erased during the wait, so that the waiting turn cannot bring them back.
        """
        lock = local_lock(self.checkpoint_id(thread_id))
        reading = asyncio.ensure_future(self._store.head()) if lock.locked() else None
        async with lock:
            if before := reading and await reading:
                now = await self._store.head()
                if now is None or now.epoch != before.epoch:
                    raise Erased("This user was erased while the message waited its turn.")
            yield

    def lease(self, thread_id: str) -> Lease:
        """Return the lease that keeps other processes' turns off the thread."""
        return Lease(self._store, key_of(thread_id))

    async def _row(self, thread_id: str) -> ThreadRow:
        row = await self._store.thread(checked_id(thread_id, "thread id"))
        if row is None or row.all_expired:
            raise NotFound(f"There is no thread {thread_id!r} for this user.")
        return row
