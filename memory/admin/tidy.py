"""`tidy`, the daily job. Each step is a short locked write, so it is safe beside live chats."""

from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from ..backends.backend import Backend
from ..errors import Erased, Unavailable, describe
from ..options import MemoryLimits
from ..recall.search import Searcher
from ..record import Event, Memory
from ..storage.lease import job_lease
from ..storage.user_store import UserStore, every_store, heads_with_a_reflection
from ..worker import Worker
from ..writing.commit import drafting
from ..writing.forgetting import sweep_tombstones
from ..writing.queue import WriteQueue
from ..writing.writer import Writer
from .erasure import finish_erasures
from .passages import embed_passages
from .reindex import embed, unembedded
from .retention import apply_retention

_BATCH = 64
_QUIET = timedelta(hours=1)


@dataclass
class Report:
    """What `tidy` did, or with `dry_run` would do."""

    finished_writes: int = 0
    failed_writes: int = 0
    expired: int = 0
    """Memories whose end has passed since the last run. They stay, as history."""
    archived: int = 0
    embedded: int = 0
    pruned_threads: int = 0
    warnings: list[str] = field(default_factory=list)
    old_messages: int = 0
    """Messages that are past RETENTION_DAYS."""
    old_memories: int = 0


async def tidy(worker: Worker, backend: Backend, *, dry_run: bool = False) -> Report:
    """Finish erasures and queued writes, age memories, prune checkpoints and reflect.

    A lease makes a second run wait for the first. Erasures come before the lease is taken,
    because a full disk would refuse it.
    """
    writer, removed_text = worker.writer, False
    report = Report(warnings=[] if dry_run else await finish_erasures(writer.searcher, backend))
    async with nullcontext() if dry_run else job_lease(backend.store, "tidy"):
        for store in await every_store(backend.store, on_damage=report.warnings.append):
            store.on_damage = report.warnings.append
            try:
                removed_text |= await _apply_retention(
                    writer.searcher, backend, store, report, dry_run
                )
                await _tidy_one(writer, backend, store, report, dry_run)
            except Erased:
                continue
            except Unavailable as error:
                report.warnings.append(describe(error))
            except (KeyError, TypeError, ValueError) as error:  # a row of some other shape
                report.warnings.append(f"Skipped the rest of {store.label}. {describe(error)}")
        if worker.reflector.enabled and not dry_run:
            heads = await heads_with_a_reflection(backend.store)
            await worker.reflector.reflect_on_each(UserStore.of(backend.store, h) for h in heads)
    if removed_text:
        await backend.scrub()
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


async def _apply_retention(
    searcher: Searcher, backend: Backend, store: UserStore, report: Report, dry_run: bool
) -> bool:
    """Remove what is past RETENTION_DAYS, and return whether anything was."""
    if not searcher.limits.retention_days or store.is_shared:
        return False
    cutoff = searcher.clock() - timedelta(days=searcher.limits.retention_days)
    old = await apply_retention(searcher, backend, store, cutoff, dry_run=dry_run)
    report.old_messages += old.messages
    report.old_memories += old.memories
    report.warnings += old.warnings
    return old.changed


async def _tidy_one(
    writer: Writer, backend: Backend, store: UserStore, report: Report, dry_run: bool
) -> None:
    searcher = writer.searcher
    await _journal_expiries(searcher, store, report, dry_run)
    await _finish_writes(WriteQueue(writer, store), report, dry_run)
    await _age(searcher, store, report, dry_run)
    await _prune(backend, store, searcher.clock(), report, dry_run)
    lacking = await unembedded(searcher, store)
    report.embedded += len(lacking) if dry_run else await embed(searcher, store, lacking)
    if not dry_run:
        await embed_passages(searcher, store)
        await searcher.external.sync(store)
        await sweep_tombstones(store, searcher.clock())


async def _finish_writes(queue: WriteQueue, report: Report, dry_run: bool) -> None:
    pending = await queue.pending()
    due = [message for message in pending if not message.failed]
    if dry_run:
        report.finished_writes += len(due)
    elif due:
        outcome = await queue.finish(due, wait_for_lease=True)
        report.finished_writes += outcome.finished
        report.warnings += outcome.warnings
        pending = await queue.pending()
    report.failed_writes += sum(message.failed for message in pending)


async def _journal_expiries(
    searcher: Searcher, store: UserStore, report: Report, dry_run: bool
) -> None:
    """Add the memories that have expired since the last run to the journal."""
    head, now = await store.head(), searcher.clock()
    noted_until = head and head.expiries_until
    expired = [
        memory.id
        for memory in (await searcher.index(store)).memories.values()
        if memory.status == "current"
        and memory.expired(now)
        and not (noted_until and memory.expired(noted_until))
    ]
    report.expired += len(expired)
    if expired and not dry_run:
        async with store.transaction() as tx:
            for id_ in expired:
                tx.journal(now, "expired", "tidy", memory=id_)
            tx.note_expiries_until(now)


async def _age(searcher: Searcher, store: UserStore, report: Report, dry_run: bool) -> None:
    if store.is_shared:  # the use of a shared memory is not noted beside it
        return
    now, limits = searcher.clock(), searcher.limits
    memories = await store.with_last_use(list((await searcher.index(store)).memories.values()))
    old = [memory for memory in memories if _faded(memory, now, limits)]
    report.archived += len(old)
    if dry_run:
        return
    for start in range(0, len(old), _BATCH):
        async with drafting(searcher, store) as draft:
            draft.source = "tidy"
            # Look again under the lock: a chat may have confirmed or pinned one meanwhile.
            for memory in filter(None, (draft.find(m.id) for m in old[start : start + _BATCH])):
                if _faded(memory, now, limits):
                    draft.put(memory.changed(Event(now, "archived", "tidy"), status="archived"))


def _faded(memory: Memory, now: datetime, limits: MemoryLimits) -> bool:
    touched = [memory.stored_at, memory.last_used_at, *(event.at for event in memory.events)]
    idle = now - max(filter(None, touched)) >= timedelta(days=limits.archive_days)
    minor = memory.importance < limits.archive_below and not memory.standing
    return memory.status_at(now) == "current" and minor and idle


async def _prune(
    backend: Backend, store: UserStore, now: datetime, report: Report, dry_run: bool
) -> None:
    """Keep only the latest checkpoint of each thread that has gone quiet, and is not paused."""
    for thread in await store.threads():
        if now - datetime.fromisoformat(thread.updated_at) < _QUIET:
            continue
        for id_ in thread.checkpoints:
            saved = backend.saver.alist({"configurable": {"thread_id": id_}}, limit=2)
            latest = [checkpoint async for checkpoint in saved]
            writes = [
                write for checkpoint in latest[:1] for write in checkpoint.pending_writes or ()
            ]
            paused = any(channel == "__interrupt__" for _, channel, _ in writes)
            if len(latest) > 1 and not paused:
                report.pruned_threads += 1
                if not dry_run:
                    await backend.saver.aprune([id_])
