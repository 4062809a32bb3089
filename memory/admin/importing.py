"""`memories import`. Ids derive from the lines, so a second run adds only what is missing."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
from langgraph.store.base import BaseStore

from ..errors import BadInput
from ..language.text import checked_id
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.scope import Scope
from ..storage.threads import transcript_section
from ..storage.user_store import Json, UserStore, Writes, key_of
from ..writing.commit import check_room, drafting
from ..writing.queue import WriteQueue
from ..writing.writer import Writer
from .import_format import Batch, read_lines
from .progress import Progress, unwatched

_CHUNK = 64  # what the head's log holds, so that other indexes can follow change by change
_NOT_THE_USER = {"assistant", "ai", "bot", "model", "developer", "system", "tool", "助手", "客服"}


@dataclass
class Imported:
    added: int = 0
    skipped: int = 0
    """Already there."""
    users: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Importer:
    """Keeps each text as given, secrets aside; or, with `extract`, extracts from the user's."""

    writer: Writer
    base: BaseStore
    extract: bool = False
    progress: Progress = unwatched
    tenant: str = ""

    async def run(
        self, lines: Iterable[bytes | str], *, user_id: str | None, default_user: str | None = None
    ) -> Imported:
        """`user_id` takes the lines that name no user, or all of a file that names just one."""
        searcher = self.writer.searcher
        batches = await asyncio.to_thread(
            read_lines, lines, self.writer.checks, user_id is not None
        )
        _assign_owner(batches, user_id, default_user)

        result, work = Imported(users=[user for user in batches if user]), []
        for user, batch in batches.items():
            store = UserStore(self.base, Scope(user, self.tenant))
            known = (await searcher.index(store)).memories
            done = await store.all("imported") if self.extract and user else known
            new = [memory for memory in batch.memories.values() if memory.id not in done]
            check_room(searcher.limits, len(known) + len(new))
            result.skipped += len(batch.memories) - len(new)
            work.append((store, batch, new))

        total, step = sum(len(new) for _, _, new in work), 1 if self.extract else _CHUNK
        for store, batch, new in work:
            for conversation in batch.conversations:
                await _restore(store, conversation)
            for start in range(0, len(new), step):
                self.progress(result.added, total)
                chunk = new[start : start + step]
                if self.extract and store.user_id:
                    result.warnings += await self._extract(store, new[max(start - 1, 0)], chunk[0])
                else:
                    await self._keep(store, chunk)
                result.added += len(chunk)
        self.progress(total, total)
        result.warnings = list(dict.fromkeys(result.warnings))
        return result

    async def _keep(self, store: UserStore, memories: list[Memory]) -> None:
        searcher = self.writer.searcher
        vectors = await searcher.vectors(memory.text for memory in memories)
        async with drafting(searcher, store, vectors=vectors) as draft:
            for memory in memories:
                if memory.field and memory.status == "current":
                    draft.settle(memory)  # a field holds one current value, whatever the file says
                else:
                    draft.put(memory)

    async def _extract(self, store: UserStore, before: Memory, line: Memory) -> list[str]:
        """Queue a line like a chat message, so that a failure is retried like one."""
        asked = before.speaker.lower() in _NOT_THE_USER and before.thread == line.thread
        message = PendingMessage(
            text=line.text,
            thread=line.thread,
            message=line.id,
            at=line.said_at,
            asked=before.text[-600:] if asked else "",
        )
        queue = [] if line.speaker.lower() in _NOT_THE_USER else [message]
        async with store.locked() as held:
            writes: Writes = {("pending", message.id): message.to_json() for message in queue}
            await held.write({**writes, ("imported", line.id): {"done": True}})
        return (
            await WriteQueue(self.writer, store.during(held.current.epoch)).finish(queue)
        ).warnings


def _assign_owner(
    batches: dict[str | None, Batch], user_id: str | None, default_user: str | None
) -> None:
    owners = [user for user in batches if user is not None]
    loose = batches.pop(owners[0] if user_id and len(owners) == 1 else "", None)
    if loose is None:
        return
    owner = user_id or default_user
    if not owner:
        raise BadInput("Some lines name no user, and no user id was given.")
    batch = batches.setdefault(checked_id(owner, "user id"), Batch())
    batch.memories |= loose.memories
    batch.conversations += loose.conversations


async def _restore(store: UserStore, whole: Json) -> None:
    """Put back one exported thread, unless the user has it already."""
    thread, writes = whole["conversation"], Writes()
    for row in whole["pending"]:
        writes["pending", msgspec.convert(row, PendingMessage).id] = row
    async with store.locked() as held:
        if thread:
            key, section = key_of(thread["id"]), transcript_section(thread["id"])
            if await held.one("threads", key):
                return
            rows = [((section, f"{n:08}"), entry) for n, entry in enumerate(whole["transcript"], 1)]
            for start in range(0, len(rows), _CHUNK):
                await held.write(dict(rows[start : start + _CHUNK]))
            writes["threads", key] = {**thread, "messages": len(rows), "checkpoints": []}
        await held.write(writes)
