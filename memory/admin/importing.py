"""`memories import`. Ids derive from the lines, so a second run adds only what is missing."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from langgraph.store.base import BaseStore

from ..errors import BadInput
from ..record import Memory
from ..storage import threads as transcript
from ..storage.pending import PendingMessage
from ..storage.user_store import Json, UserStore, Writes, key_of
from ..system import MemorySystem
from ..user import Origin, UserMemory
from ..writing.commit import check_room, drafting
from ..writing.extractor import Extractor
from ..writing.queue import catch_up
from .import_format import Batch, read_lines
from .upkeep import Progress

_CHUNK = 64  # what the head's log holds, so that other indexes can follow change by change
_NOT_THE_USER = {"assistant", "ai", "bot", "model", "developer", "system", "tool", "助手", "客服"}


@dataclass
class Imported:
    added: int = 0
    skipped: int = 0
    """Already there."""
    users: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


async def import_lines(
    system: MemorySystem,
    store: BaseStore,
    lines: Iterable[bytes | str],
    *,
    user_id: str | None = None,
    default_user: str | None = None,
    extractor: Extractor | None = None,
    progress: Progress = lambda done, total: None,
) -> Imported:
    """Keep each text as given, secrets aside; or put the user's lines through `extractor`.

    `user_id` takes the lines that name no user, or all of a file that names just one.
    """
    batches = await asyncio.to_thread(read_lines, lines, system, user_id is not None)
    owners = [user for user in batches if user is not None]
    unnamed = owners[0] if user_id and len(owners) == 1 else ""
    if loose := batches.pop(unnamed, None):
        if not (owner := user_id or default_user):
            raise BadInput("Some lines name no user, and no user id was given.")
        batch = batches.setdefault(UserMemory(system, store, owner).user_id, Batch())
        batch.memories |= loose.memories
        batch.conversations += loose.conversations

    result, work = Imported(users=[user for user in batches if user]), []
    for user, batch in batches.items():
        shelf = UserStore(store, user)
        known = (await system.cache.index(shelf, await shelf.head())).memories
        done = await shelf.all("imported") if extractor and user else known
        new = [memory for memory in batch.memories.values() if memory.id not in done]
        check_room(system, len(known) + len(new))
        result.skipped += len(batch.memories) - len(new)
        work.append((shelf, batch, new))

    total = sum(len(new) for _, _, new in work)
    for shelf, batch, new in work:
        for conversation in batch.conversations:
            await _restore(shelf, conversation)
        for start in range(0, len(new), step := 1 if extractor else _CHUNK):
            progress(result.added, total)
            if extractor and shelf.user_id:
                result.warnings += await _extract(system, shelf, new[: start + 1][-2:], extractor)
            else:
                await _keep(system, shelf, new[start : start + step])
            result.added += len(new[start : start + step])
    progress(total, total)
    result.warnings = list(dict.fromkeys(result.warnings))
    return result


async def _keep(system: MemorySystem, shelf: UserStore, memories: list[Memory]) -> None:
    vectors = await system.vectors(memory.text for memory in memories)
    async with drafting(system, shelf, vectors=vectors) as draft:
        for memory in memories:
            if memory.field and memory.status == "current":
                draft.settle(memory)  # a field holds one current value, whatever the file says
            else:
                draft.put(memory)


async def _extract(
    system: MemorySystem, shelf: UserStore, lines: list[Memory], extractor: Extractor
) -> list[str]:
    """Queue the last line like a chat message, so that a failure is retried like one."""
    before, line = lines[0], lines[-1]
    asked = before.speaker.lower() in _NOT_THE_USER and before.thread == line.thread
    said = PendingMessage(
        text=line.text,
        thread=line.thread,
        message=line.id,
        at=line.said_at,
        asked=before.text[-600:] if asked else "",
    )
    queue = [] if line.speaker.lower() in _NOT_THE_USER else [said]
    async with shelf.locked() as held:
        writes: Writes = {("pending", said.id): said.to_json() for said in queue}
        await held.write({**writes, ("imported", line.id): {"done": True}})
    memory = UserMemory(system, shelf.store, shelf.user_id or "", Origin(held.current.epoch))
    return (await catch_up(memory, queue, extractor)).warnings


async def _restore(shelf: UserStore, whole: Json) -> None:
    writes: Writes = {
        ("pending", msgspec.convert(s, PendingMessage).id): s for s in whole["pending"]
    }
    async with shelf.locked() as held:
        if thread := whole["conversation"]:
            key, section = key_of(thread["id"]), transcript.section(thread["id"])
            if await held.get("threads", [key]):
                return
            rows = [((section, f"{n:08}"), entry) for n, entry in enumerate(whole["transcript"], 1)]
            for start in range(0, len(rows), _CHUNK):
                await held.write(dict(rows[start : start + _CHUNK]))
            writes["threads", key] = {**thread, "messages": len(rows), "checkpoints": []}
        await held.write(writes)
