"""`tidy` and `reindex`. Each step is a short locked write, so both are safe beside live chats."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ..backends.backend import Backend
from ..errors import Erased, Unavailable, describe
from ..options import MemoryLimits
from ..record import Event, Memory
from ..storage.threads import threads
from ..storage.user_store import UserStore, users
from ..system import MemorySystem
from ..user import Origin, UserMemory
from ..writing.commit import drafting
from ..writing.extractor import Extractor
from ..writing.queue import catch_up, pending
from .erasure import finish_erasures

Progress = Callable[[int, int], None]
"""Called with the work done so far, and the total."""

_BATCH = 64
_QUIET = timedelta(hours=1)


@dataclass
class Report:
    """What `tidy` did, or with `dry_run` would do."""

    finished_writes: int = 0
    failed_writes: int = 0
    expired: int = 0
    archived: int = 0
    embedded: int = 0
    pruned_threads: int = 0
    warnings: list[str] = field(default_factory=list)


async def tidy(
    system: MemorySystem, backend: Backend, extractor: Extractor, *, dry_run: bool = False
) -> Report:
    report = Report(warnings=[] if dry_run else await finish_erasures(system, backend))
    for user_id in [*await users(backend.store), None]:
        shelf = UserStore(backend.store, user_id)
        try:
            if user_id is not None and (head := await shelf.head()):
                memory = UserMemory(system, backend.store, user_id, Origin(head.epoch))
                await _finish_writes(memory, extractor, report, dry_run)
                await _age(memory, report, dry_run)
                await _prune(memory, backend, report, dry_run)
            lacking = await _unembedded(system, shelf)
            report.embedded += len(lacking) if dry_run else await _embed(system, shelf, lacking)
            if not dry_run:
                await system.external.level(shelf)
        except Erased:
            continue
        except Unavailable as error:
            report.warnings.append(describe(error))
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


async def reindex(system: MemorySystem, backend: Backend, progress: Progress) -> int:
    """Embed what the present embedder has not, and rebuild the derived indexes.

    Each batch is saved as it is made, so an interrupted run goes on where it stopped.
    """
    shelves = [UserStore(backend.store, user_id) for user_id in [*await users(backend.store), None]]
    work = [(shelf, await _unembedded(system, shelf)) for shelf in shelves]
    done, total = 0, sum(len(ids) for _, ids in work)
    for shelf, ids in work:
        for start in range(0, len(ids), _BATCH):
            progress(done, total)
            done += await _embed(system, shelf, ids[start : start + _BATCH])
        await system.external.level(shelf, rebuild=True)
    progress(done, total)
    return done


def _faded(memory: Memory, now: datetime, limits: MemoryLimits) -> bool:
    touched = [memory.stored_at, memory.last_used_at, *(event.at for event in memory.events)]
    idle = now - max(filter(None, touched)) >= timedelta(days=limits.archive_days)
    minor = memory.importance < limits.archive_below and not memory.standing
    return memory.status == "current" and minor and idle


async def _finish_writes(
    memory: UserMemory, extractor: Extractor, report: Report, dry_run: bool
) -> None:
    queue = await pending(memory)
    if dry_run:
        report.finished_writes += sum(not said.failed for said in queue)
    elif queue:
        outcome = await catch_up(memory, queue, extractor)
        report.finished_writes += outcome.finished
        report.warnings += outcome.warnings
        queue = await pending(memory)
    report.failed_writes += sum(said.failed for said in queue)


async def _age(memory: UserMemory, report: Report, dry_run: bool) -> None:
    now, limits = memory.system.clock(), memory.system.limits
    old = [m for m in await memory.list(status="all") if m.expired(now) or _faded(m, now, limits)]
    report.expired += sum(m.expired(now) for m in old)
    report.archived += sum(not m.expired(now) for m in old)
    for start in range(0, 0 if dry_run else len(old), _BATCH):
        async with memory.drafting() as draft:
            # Look again under the lock: a chat may have confirmed or pinned one meanwhile.
            for m in filter(None, (draft.find(m.id) for m in old[start : start + _BATCH])):
                if m.expired(now):
                    draft.expire(m)
                elif _faded(m, now, limits):
                    draft.put(m.changed(Event(now, "archived", "tidy"), status="archived"))


async def _prune(memory: UserMemory, backend: Backend, report: Report, dry_run: bool) -> None:
    """Keep only the latest checkpoint of each thread that has gone quiet."""
    for thread in await threads(memory.shelf):
        if memory.system.clock() - datetime.fromisoformat(thread["updated_at"]) < _QUIET:
            continue
        for id_ in thread["checkpoints"]:
            saved = backend.saver.alist({"configurable": {"thread_id": id_}}, limit=2)
            if len([checkpoint async for checkpoint in saved]) > 1:
                report.pruned_threads += 1
                if not dry_run:
                    await backend.saver.aprune([id_])


async def _unembedded(system: MemorySystem, shelf: UserStore) -> list[str]:
    if not system.embedder:
        return []
    return sorted((await system.cache.index(shelf, await shelf.head())).unembedded)


async def _embed(system: MemorySystem, shelf: UserStore, ids: list[str]) -> int:
    done = 0
    for start in range(0, len(ids), _BATCH):
        known = (await system.cache.index(shelf, await shelf.head())).memories
        batch = [known[id_] for id_ in ids[start : start + _BATCH] if id_ in known]
        vectors = await system.embed(memory.text for memory in batch)
        async with drafting(system, shelf, vectors=vectors) as draft:
            for memory in filter(None, (draft.find(memory.id) for memory in batch)):
                draft.put(memory)
        done += len(draft.changes)
    return done
