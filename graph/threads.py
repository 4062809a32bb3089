"""One user's threads: their transcripts, which are in the store, and their checkpoints."""

import builtins
from typing import Any

from memory.backends.backend import Backend
from memory.language.text import checked_id
from memory.storage import threads as transcript
from memory.storage.user_store import UserStore


class Threads:
    def __init__(self, backend: Backend, user_id: str) -> None:
        self._saver = backend.saver
        self._shelf = UserStore(backend.store, checked_id(user_id, "user id"))

    async def list(self) -> builtins.list[dict[str, Any]]:
        """The most recent first."""
        shown = ("id", "title", "messages", "created_at", "updated_at")
        return [{k: thread[k] for k in shown} for thread in await transcript.threads(self._shelf)]

    async def transcript(self, thread_id: str) -> builtins.list[dict[str, Any]]:
        """Every message, with its `role`, `text` and `at`. A reply says what was `recalled`."""
        entries = await transcript.read(self._shelf, thread_id)
        return [{k: v for k, v in entry.items() if k != "format"} for entry in entries]

    async def checkpoints(self, thread_id: str) -> builtins.list[dict[str, Any]]:
        """Oldest first."""
        found = [
            {
                "id": saved.checkpoint["id"],
                "at": saved.checkpoint["ts"],
                "messages": len(saved.checkpoint["channel_values"].get("messages", [])),
                "summary": saved.checkpoint["channel_values"].get("summary", ""),
            }
            for id_ in (await transcript.find_thread(self._shelf, thread_id))["checkpoints"]
            async for saved in self._saver.alist({"configurable": {"thread_id": id_}})
        ]
        return sorted(found, key=lambda checkpoint: checkpoint["id"])

    async def delete(self, thread_id: str) -> None:
        """The transcript, summary and checkpoints go. Memories made from the thread stay."""
        for id_ in (await transcript.find_thread(self._shelf, thread_id))["checkpoints"]:
            await self._saver.adelete_thread(id_)
        await transcript.delete(self._shelf, thread_id)
