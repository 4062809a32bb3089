"""`memories export`: JSON Lines that `memories import` reads back without loss."""

from collections.abc import AsyncIterator

import msgspec

from ..backends.backend import Backend
from ..language.text import terminal_safe
from ..record import FORMAT
from ..storage.head import Json
from ..storage.rows import to_json
from ..storage.user_store import every_store
from ..user import UserMemory
from ..worker import Worker
from .passages import exported_passages

WITHOUT_CHECKPOINTS: Json = {"checkpoints": [], "pause": None, "expired": 0, "summary_after": 0}
"""Checkpoints and expired entries are not exported, and a pause needs its checkpoint."""


async def export_user(memory: UserMemory, *, threads: bool = False) -> AsyncIterator[str]:
    """Yield memories of every status. With `threads`, transcripts, passages and pending writes too.

    Vectors are left out: import makes them again, with whichever embedder is set there.
    """
    await memory.note_access("exported")
    owner = {k: v for k, v in {"user": memory.user_id, "tenant": memory.tenant}.items() if v}
    for record in await memory.list(status="all"):
        yield _line({**owner, **record.to_json()})
    if not threads:
        return
    queue = [message.to_json() for message in await memory.queue.pending()]
    known = {
        thread.id: to_json(thread)
        for thread in await memory.store.threads()
        if not thread.all_expired
    }
    passages = await exported_passages(memory.store)
    # A message from `import --extract` can be pending with no thread behind it.
    for name in sorted({*known, *(message["thread"] for message in queue)}):
        thread = known.get(name)
        whole = {
            **owner,
            "conversation": thread and thread | WITHOUT_CHECKPOINTS,
            "transcript": await memory.store.transcript(name) if thread else [],
            "passages": passages.get(name, []),
            "pending": [message for message in queue if message["thread"] == name],
        }
        yield _line(whole)


async def export_all(worker: Worker, backend: Backend, tenant: str | None) -> AsyncIterator[str]:
    """Yield everything of one tenant, or of all."""
    for store in await every_store(backend.store, tenant):
        async for line in export_user(UserMemory(worker, backend, store), threads=True):
            yield line


def _line(value: Json) -> str:
    line = msgspec.json.encode({"format": FORMAT, **value}, order="sorted").decode()
    return terminal_safe(line) + "\n"
