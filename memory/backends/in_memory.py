"""DATABASE_URL=memory:// keeps nothing after the process ends. It is for tests."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from ..options import MemorySettings
from .backend import Backend


class _Saver(InMemorySaver):
    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread_id in thread_ids:
            last = await self.aget_tuple({"configurable": {"thread_id": thread_id}})
            await self.adelete_thread(thread_id)
            if last and strategy == "keep_latest":
                await self.aput(
                    {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}},
                    last.checkpoint,
                    last.metadata,
                    last.checkpoint["channel_versions"],
                )


def in_memory_backend() -> Backend:
    return Backend(_Saver(), InMemoryStore(), "this process's memory")


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    yield in_memory_backend()
