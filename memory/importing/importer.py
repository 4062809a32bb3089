"""`memories import`. Ids derive from the rows, so a second run adds only what is missing."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from langgraph.store.base import BaseStore

from ..admin.imports import Imported
from ..admin.passages import import_passages
from ..admin.progress import Progress, unwatched
from ..record import Memory
from ..storage.pending import PendingMessage
from ..storage.scope import Scope
from ..storage.user_store import UserStore
from ..writing.commit import check_room, drafting
from ..writing.forgetting import Tombstone, tombstones, unless_forgotten
from ..writing.queue import WriteQueue
from ..writing.writer import Writer
from .files import FileReader
from .formats.base import Owners
from .rows import Row, json_lines
from .sorting import Batch, Sorter, Spool
from .threads import CHUNK, missing_entries, restore


@dataclass(frozen=True)
class Importer:
    """Keeps each text as given, secrets aside; or, with `extract`, extracts from the user's."""

    writer: Writer
    base: BaseStore
    extract: bool = False
    progress: Progress = unwatched
    tenant: str = ""
    dry_run: bool = False

    async def run_lines(self, lines: Iterable[bytes | str], owners: Owners) -> Imported:
        return await self.run(json_lines(lines), owners)

    async def run_file(self, file: IO[bytes], owners: Owners) -> Imported:
        reader = FileReader(progress=self.progress)
        result = await self.run(reader.rows(file), owners)
        result.warnings += dict.fromkeys(reader.warnings)
        return result

    async def run(self, rows: Iterable[Row], owners: Owners) -> Imported:
        with Spool() as spool:
            sorter = Sorter(self.writer.checks, spool, owners, self.extract, self.dry_run)
            await asyncio.to_thread(sorter.read, rows)
            batches = sorter.by_owner(self.tenant or None)
            result = await self.store(batches, spool)
            if self.dry_run:
                result.model_calls = await self._model_calls(batches)
        result.warnings = list(dict.fromkeys([*sorter.warnings, *result.warnings]))
        return result

    async def store(self, batches: dict[Scope, Batch], spool: Spool) -> Imported:
        result = Imported(users=list(dict.fromkeys(s.user for s in batches if s.user)))
        work = []
        for scope, batch in batches.items():
            store = await UserStore(self.base, scope).in_present_epoch()
            new = await self._new(store, batch)
            result.skipped += len(batch.items) - len(new)
            work.append((store, batch.threads, new))

        if not self.dry_run:
            work = [
                (await _watching_for_erasure(store), threads, new)
                for store, threads, new in work
                if threads or new
            ]
        forgotten_before = {store.label: await tombstones(store) for store, _, _ in work}
        done, total = 0, sum(len(threads) + len(new) for _, threads, new in work)
        for store, threads, new in work:
            recent = _recent(spool, threads, self.writer.searcher.limits.max_passages)
            for place in threads:
                self.progress(done, total)
                add = missing_entries if self.dry_run else restore
                whole = spool.get(place)
                entries = await add(store, whole)
                if entries and not self.dry_run and (place in recent or "passages" in whole):
                    await import_passages(self.writer.searcher, store, whole, entries)
                result.threads += bool(entries)
                result.messages += len(entries)
                done += 1
            extract = self._extracts(store)
            step = 1 if extract else CHUNK
            for start in range(0, len(new), step):
                self.progress(done, total)
                chunk = {id_: spool.get(place) for id_, place in new[start : start + step]}
                if extract:
                    await self._extract(store, *chunk.popitem(), result)
                else:
                    await self._keep(
                        store, list(chunk.values()), forgotten_before[store.label], result
                    )
                done += min(step, len(new) - start)
        self.progress(total, total)
        return result

    def _extracts(self, store: UserStore) -> bool:
        """Playbooks and spaces are always kept as given."""
        return self.extract and not store.is_shared

    async def _new(self, store: UserStore, batch: Batch) -> list[tuple[str, int]]:
        """The id and place of each item that is not stored yet. Raises if there is no room."""
        searcher = self.writer.searcher
        known = (await searcher.index(store)).memories
        done = await store.all("imported") if self._extracts(store) else known
        new = [
            (id_, item.place)
            for id_, item in batch.items.items()
            if id_ not in done and item.former_id not in done
        ]
        check_room(searcher.limits, len(known) + len(new))
        return new

    async def _model_calls(self, batches: dict[Scope, Batch]) -> int:
        calls = 0
        for scope, batch in batches.items():
            done = await UserStore(self.base, scope).all("imported")
            calls += sum(
                id_ not in done and former not in done for id_, former in batch.calls.items()
            )
        return calls

    async def _keep(
        self,
        store: UserStore,
        memories: list[Memory],
        forgotten_before: list[Tombstone],
        result: Imported,
    ) -> None:
        """What the user has forgotten since the import began is left out."""
        result.added += len(memories)
        if self.dry_run:
            return
        searcher = self.writer.searcher
        vectors = await searcher.vectors([memory.indexed_text for memory in memories], wait=True)
        async with drafting(searcher, store, vectors=vectors) as draft:
            since = [t for t in await tombstones(draft.store) if t not in forgotten_before]
            for given in memories:
                memory = unless_forgotten(given, since)
                if memory is None:
                    result.added -= 1
                elif memory.field and memory.status == "current":
                    draft.settle(memory)  # a field holds one current value, whatever the file says
                else:
                    draft.put(memory)

    async def _extract(
        self, store: UserStore, id_: str, message: PendingMessage, result: Imported
    ) -> None:
        """Queue a message like a chat's, so that a failure is retried like one."""
        result.added += 1
        if self.dry_run:
            return
        async with store.locked() as held:
            pending = {("pending", message.id): message.to_json()}
            await held.write({**pending, ("imported", id_): {"done": True}})
        queue = WriteQueue(self.writer, store.during(held.current.epoch))
        result.warnings += (await queue.finish([message])).warnings


def _recent(spool: Spool, threads: list[int], most_passages: int) -> set[int]:
    """The newest threads that fill MAX_PASSAGES. Older ones would be embedded, then dropped."""
    sizes = []
    for place in threads:
        if entries := spool.get(place)["transcript"]:
            exchanges = sum(e["role"] == "user" and not e.get("private") for e in entries)
            sizes.append((datetime.fromisoformat(entries[-1]["at"]), place, exchanges))
    recent, room = set(), most_passages
    for _, place, exchanges in sorted(sizes, reverse=True):
        if room > 0:
            recent.add(place)
        room -= exchanges
    return recent


async def _watching_for_erasure(store: UserStore) -> UserStore:
    """A new owner gets an epoch at once, so that erasing them stops the import at any point."""
    if store.epoch:
        return store
    async with store.locked() as held:
        await held.write({("imported", "begun"): None})  # any write saves the head
    return store.during(held.current.epoch)
