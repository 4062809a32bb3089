"""Runs an import. Ids derive from the rows, so a second run adds only what is missing."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import IO, NamedTuple, TypeVar

from langgraph.store.base import BaseStore

from ..admin.imports import Imported
from ..admin.progress import Progress, unwatched
from ..language.text import checked_id
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.scope import Scope
from ..writing import batching
from ..writing.commit import check_room
from ..writing.gate import worth_a_call
from ..writing.writer import Writer
from .batch import Batch, Spool, SpooledMemory
from .dates import with_date_order
from .destination import CHUNK, Destination
from .files import FileReader
from .formats.base import Owners
from .pacing import FullSpeed
from .rows import Row, json_lines
from .sorting import Sorter
from .threads import ImportedThread

T = TypeVar("T")


class Candidate(NamedTuple):
    """A message that no import has extracted from yet."""

    at: datetime
    id: str
    place: int
    worth_a_call: bool


@dataclass
class Importer:
    """One import. It keeps each text as given, secrets aside, or else extracts from the user's."""

    writer: Writer
    base: BaseStore
    extract: bool = False
    progress: Progress = unwatched
    tenant: str = ""
    dry_run: bool = False
    pace: FullSpeed = field(default_factory=FullSpeed)

    def __post_init__(self) -> None:
        self.result = Imported()
        self._began = self.writer.checks.clock()
        self._destinations: dict[Scope, Destination] = {}
        self._done = self._total = 0

    async def run_lines(self, lines: Iterable[bytes | str], owners: Owners) -> Imported:
        await self._run(with_date_order(json_lines(lines)), owners)
        return self.result

    async def run_file(self, file: IO[bytes], owners: Owners) -> Imported:
        reader = FileReader(progress=self.progress)
        await self._run(reader.rows(file), owners)
        self.warn(reader.warnings)
        return self.result

    def warn(self, warnings: Iterable[str]) -> None:
        self.result.warnings = list(dict.fromkeys([*self.result.warnings, *warnings]))

    async def destination(self, scope: Scope) -> Destination:
        if scope not in self._destinations:
            self._destinations[scope] = await Destination.open(
                self.writer, self.base, scope, self._began
            )
        return self._destinations[scope]

    async def _run(self, rows: Iterable[Row], owners: Owners) -> None:
        if user := owners.user_id or owners.default_user:  # to notice an erasure during the check
            await self.destination(Scope(checked_id(user, "user id"), self.tenant))
        with Spool() as spool:
            sorter = Sorter(self.writer.checks, spool, owners, self.extract or self.dry_run)
            await self.pace.collect(sorter.read(rows))
            self.warn(sorter.warnings)
            batches = sorter.by_owner(self.tenant or None)
            # Playbooks and spaces are always kept as given.
            candidates = {
                scope: await self.candidates(scope, batch)
                for scope, batch in batches.items()
                if scope.user and (self.extract or self.dry_run)
            }
            extracting = candidates if self.extract else {}
            for scope in extracting:
                batches[scope].memories, batches[scope].rows = {}, 0
            self._total = sum(map(len, extracting.values()))
            await self.store(batches)
            for scope, messages in extracting.items():
                await self._extract(scope, spool, messages)
        self.progress(self._total, self._total)

    async def store(self, batches: dict[Scope, Batch]) -> None:
        """Store the threads and memories, once it is known that every owner has room for them."""
        self.result.users = list(dict.fromkeys(scope.user for scope in batches if scope.user))
        new = {scope: await self._new_memories(scope, batch) for scope, batch in batches.items()}
        self._total += sum(len(batch.threads) + len(new[s]) for s, batch in batches.items())
        for scope, batch in batches.items():
            if not self.dry_run and (batch.threads or new[scope]):
                await (await self.destination(scope)).create()
        for scope, batch in batches.items():
            destination = await self.destination(scope)
            # Passages of older chats would be embedded, only to be dropped.
            newest = batch.newest_threads(self.writer.searcher.limits.max_passages)
            for spooled in batch.threads:
                self._advance(1)
                thread = batch.spool.get(spooled.place, ImportedThread)
                await self._store_thread(destination, thread, spooled.place in newest)
            for chunk in chunks(new[scope]):
                self._advance(len(chunk))
                await self._store_memories(destination, batch.spool, chunk)

    async def candidates(self, scope: Scope, batch: Batch) -> list[Candidate]:
        """List the messages to extract from: rows in the file's order, then chats by time."""
        destination = await self.destination(scope)
        done, spool = await destination.extracted_ids(), batch.spool

        def unread(messages: Iterable[tuple[str, str, PendingMessage]]) -> Iterator[Candidate]:
            for id_, former_id, message in messages:
                if done.isdisjoint({id_, former_id}):
                    worth = worth_a_call(message.text, asked=message.asked)
                    yield Candidate(message.at, id_, spool.put(message), worth)
                elif self.extract:
                    self.result.skipped += 1

        # A memory that came from one of the file's threads is extracted from that thread anew.
        threads = {thread.id for thread in batch.threads if thread.id}
        rows = await self.pace.collect(
            unread(
                (id_, row.former_id, spool.get(row.message, PendingMessage))
                for id_, row in batch.memories.items()
                if row.message is not None and row.extracted_in not in threads
            )
        )
        chats: dict[str, Candidate] = {}
        for spooled in batch.threads:
            thread = await destination.without_live_exchanges(
                spool.get(spooled.place, ImportedThread)
            )
            if thread.extractable:
                said = ((m.id, m.id, m) for _, m, _ in thread.exchanges())
                chats |= {found.id: found for found in await self.pace.collect(unread(said))}
        found = [*rows, *sorted(chats.values(), key=lambda candidate: candidate.at)]
        if self.dry_run:
            self.result.model_calls += sum(candidate.worth_a_call for candidate in found)
        return found

    async def _new_memories(self, scope: Scope, batch: Batch) -> list[SpooledMemory]:
        """List the memories that are not stored yet. Raises BadInput if there is no room."""
        known = await (await self.destination(scope)).memories()
        new = [
            memory
            for id_, memory in batch.memories.items()
            if id_ not in known and memory.former_id not in known
        ]
        check_room(self.writer.searcher.limits, len(known) + len(new))
        self.result.skipped += batch.rows - len(new)
        return new

    async def _store_memories(
        self, destination: Destination, spool: Spool, chunk: Sequence[SpooledMemory]
    ) -> None:
        async with self.pace.step():
            memories = [spool.get(memory.place, Memory) for memory in chunk]
            if not self.dry_run:
                memories = await destination.add_memories(memories)
        self.result.added += len(memories)
        self.result.held += sum(memory.status == "held" for memory in memories)
        self.result.masked += sum("[secret]" in memory.text for memory in memories)

    async def _store_thread(
        self, destination: Destination, thread: ImportedThread, is_recent: bool
    ) -> None:
        async with self.pace.step():
            thread = await destination.without_live_exchanges(thread)
            if self.dry_run:
                added, due = await destination.missing_entries(thread), None
            else:
                with_passages = is_recent or thread.passages is not None
                added = await destination.add_thread(thread, with_passages=with_passages)
                due = await destination.entries_due_passages(thread)
        self.result.threads += bool(added)
        self.result.messages += len(added)
        if due is not None:
            passages = list(filter(None, await self.pace.collect(thread.passages_from(due))))
            batches = chunks(passages) or [[]]
            for batch in batches:
                async with self.pace.step():
                    await destination.add_passages(thread.id, batch, last=batch is batches[-1])

    async def _extract(self, scope: Scope, spool: Spool, candidates: list[Candidate]) -> None:
        """Queue each message like a chat's, so that a failure is retried like one, and wait."""
        self.result.added += len(candidates)
        self.result.extracted += len(candidates)
        destination = await self.destination(scope)
        for chunk in () if self.dry_run else chunks(candidates):
            await destination.create()
            messages = [spool.get(candidate.place, PendingMessage) for candidate in chunk]
            ids = (candidate.id for candidate in chunk)
            for batch in batching.batches(messages, self.writer.batch_size):
                self._advance(len(batch))
                await destination.enqueue({next(ids): message for message in batch})
                self.warn((await destination.queue.finish(list(batch))).warnings)

    def _advance(self, steps: int) -> None:
        self.progress(self._done, self._total)
        self._done += steps


def chunks(items: list[T]) -> list[list[T]]:
    return [items[start : start + CHUNK] for start in range(0, len(items), CHUNK)]
