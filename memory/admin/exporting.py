"""`memories export`: JSON Lines that `memories import` reads back without loss."""

from collections.abc import AsyncIterator

import msgspec
from langgraph.store.base import BaseStore

from ..record import FORMAT
from ..storage import threads as transcript
from ..storage.user_store import Json, users
from ..system import MemorySystem
from ..user import UserMemory
from ..writing.queue import pending
from .playbooks import Playbooks


async def export_user(memory: UserMemory, *, threads: bool = False) -> AsyncIterator[str]:
    """Memories of every status. With `threads`, transcripts and pending writes too.

    Vectors are left out: import makes them again, with whichever embedder is set there.
    """
    for record in await memory.list(status="all"):
        yield _line({"user": memory.user_id, **record.to_json()})
    if not threads:
        return
    queue = [said.to_json() for said in await pending(memory)]
    known = {thread["id"]: thread for thread in await transcript.threads(memory.shelf)}
    # A message from `import --extract` can be pending with no thread behind it.
    for name in sorted({*known, *(said["thread"] for said in queue)}):
        thread = known.get(name)
        whole = {
            "user": memory.user_id,
            "conversation": thread and {**thread, "checkpoints": []},  # checkpoints do not move
            "transcript": await transcript.read(memory.shelf, name) if thread else [],
            "pending": [said for said in queue if said["thread"] == name],
        }
        yield _line(whole)


async def export_all(system: MemorySystem, store: BaseStore) -> AsyncIterator[str]:
    """Every user with their threads, and the playbooks: what a move to another store needs."""
    for playbook in await Playbooks(system, store).all():
        yield _line(playbook.to_json())
    for user_id in await users(store):
        async for line in export_user(UserMemory(system, store, user_id), threads=True):
            yield line


def _line(value: Json) -> str:
    return msgspec.json.encode({"format": FORMAT, **value}, order="sorted").decode() + "\n"
