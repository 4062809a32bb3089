"""Imports a file that was sent to a server for one user, and that may reach no other."""

import io
from collections.abc import Iterable, Iterator

from ..admin.imports import MAX_UPLOAD, Imported
from ..backends.locks import local_lock
from ..errors import BadInput, NotAllowed
from ..storage.pending import PendingMessage
from ..user import UserMemory
from ..worker import Worker
from .batch import Batch, Spool
from .destination import Destination
from .files import FileReader
from .formats.base import Owners
from .importer import Candidate, Importer, chunks
from .pacing import Throttled
from .review import Reviewer
from .rows import Row, refusal
from .sorting import Sorter

_SPARE_ROWS = 50_000  # beyond MAX_MEMORIES, for threads and replies


async def import_upload(
    worker: Worker, memory: UserMemory, body: bytes, *, review: bool, extract: bool, dry_run: bool
) -> Imported:
    """Import the file into `memory`, whichever user and tenant it names."""
    writer, scope, limits = worker.writer, memory.store.scope, worker.writer.searcher.limits
    limit = limits.import_extract_limit if review else None
    if extract and limit == 0:
        raise NotAllowed("Only an operator may have memories extracted from a file.")
    pace = Throttled()
    importer = Importer(writer, memory.store.base, dry_run=dry_run, pace=pace)
    destination = await importer.destination(scope)
    # One user's uploads wait for each other, so that they cannot crowd out another user's.
    async with local_lock(f"upload {scope.label}"):
        with Spool() as spool:
            reader = FileReader(limit=MAX_UPLOAD, progress=pace.pause)
            sorter = Sorter(writer.checks, spool, Owners(user_id=memory.user_id))
            rows = _at_most(limits.max_memories + _SPARE_ROWS, reader.rows(io.BytesIO(body)))
            await pace.collect(sorter.read(rows))
            importer.warn([*reader.warnings, *sorter.warnings])
            batches = sorter.by_owner(memory.tenant, upload=True)
            if batches.keys() - {scope}:
                raise BadInput("The file holds spaces or several users. Import it with the CLI.")
            batch = batches.get(scope, Batch(spool))
            if review:
                reviewer = Reviewer(writer.checks, spool, await destination.memories())
                await pace.collect(reviewer.review(batch))
                importer.warn(reviewer.warnings)
                batch = reviewer.reviewed
            wanted = await importer.candidates(scope, batch) if extract or dry_run else []
            await importer.store({scope: batch})
            if limit is not None:
                used = len(await destination.extracted_ids())
                importer.result.extract_limit = max(0, limit - used)
            if extract:
                await _queue_messages(importer, destination, spool, wanted, limit)
    if batch.threads and not dry_run:
        worker.drain(memory.store)
    return importer.result


async def _queue_messages(
    importer: Importer,
    destination: Destination,
    spool: Spool,
    wanted: list[Candidate],
    limit: int | None,
) -> None:
    """Queue for extraction the newest messages that are within the limit."""
    result, candidates = importer.result, [found for found in wanted if found.worth_a_call]
    room = len(candidates) if result.extract_limit is None else result.extract_limit
    chosen = candidates[max(0, len(candidates) - room) :]
    for chunk in chunks(chosen):
        async with importer.pace.step():
            messages = {found.id: spool.get(found.place, PendingMessage) for found in chunk}
            queued = len(chunk) if importer.dry_run else await destination.enqueue(messages, limit)
        result.extracted += queued
    if result.extract_limit is not None and not importer.dry_run:
        result.extract_limit -= result.extracted
    if left := len(candidates) - result.extracted:
        importer.warn([f"{left:,} older messages are not extracted from: the limit is {limit:,}."])


def _at_most(limit: int, rows: Iterable[Row]) -> Iterator[Row]:
    for number, row in enumerate(rows, 1):
        if number > limit:
            raise refusal("The file", f"it has more than the limit of {limit:,} rows")
        yield row
