"""Load an index that is not cached: from a valid packed copy, or else from the rows.

docs/reference/storage.md says where the copies are, and when they are made and removed.
"""

import asyncio
import logging
import time
from collections.abc import Collection
from contextlib import suppress

from ..backends.hot_cache import HotCache
from ..errors import Erased, Unavailable, describe
from ..record import readable
from ..storage.head import MEMORIES, Head
from ..storage.reader import Reader
from ..storage.transaction import PACKED_FROM
from ..storage.user_store import UserStore
from .index import Index
from .packed import Source, pack, unpack

_MOST_BYTES = 64 * 2**20  # writing more would hold the user's lock for seconds

log = logging.getLogger("recollect.cache")


class Loader:
    def __init__(
        self, embedder: str, seconds: float, *, hold_vectors: bool, hot: HotCache | None
    ) -> None:
        self._embedder, self._seconds, self._hold_vectors = embedder, seconds, hold_vectors
        self._hot = hot
        self.saving: set[asyncio.Task[None]] = set()

    async def load(self, store: Reader, head: Head, section: str) -> tuple[Index, float]:
        """The index as of `head` or later, and the time when it last agreed with every row."""
        # Playbooks and passages are in no outside index, and passages are in no shared cache.
        hold = self._hold_vectors or store.is_shared or section != MEMORIES
        hot = self._hot if section == MEMORIES else None
        began, versions = time.time(), None
        data = shared = await hot.load(store.label) if hot else None
        if store.has_versions and head.seq >= PACKED_FROM:
            if shared:
                versions = await store.versions(section)
            else:
                versions, data = await asyncio.gather(
                    store.versions(section), store.packed(section)
                )
        now = Source(head.epoch, head.seq, began, versions)

        found = await self._from_packed(data, store, head, section, now, hold) if data else None
        if found is None:
            entries = readable(await store.memories(section))
            index = await asyncio.to_thread(Index, entries, self._embedder, hold_vectors=hold)
            found, data, shared = (index, began), None, None
            if hot or versions is not None:
                data = await asyncio.to_thread(pack, index, now)
            if data and versions is not None and isinstance(store, UserStore):
                self.saving.add(task := asyncio.create_task(_save(store, head, section, data)))
                task.add_done_callback(self.saving.discard)
        if hot and data and not shared:
            await hot.save(store.label, data, self._seconds)
            if await store.head() != head:  # a forget or an erasure may have overtaken the save
                await self.unshare(store.label)
        return found

    async def unshare(self, label: str) -> None:
        """Delete the shared cache's copy after a forget, since it still holds the text."""
        try:
            if self._hot:
                await self._hot.drop(label)
        except Unavailable as error:
            log.warning("%s The cached copy will expire within CACHE_SECONDS.", error)

    async def _from_packed(
        self, data: bytes, store: Reader, head: Head, section: str, now: Source, hold: bool
    ) -> tuple[Index, float] | None:
        unpacked = await asyncio.to_thread(unpack, data, self._embedder, hold_vectors=hold)
        if unpacked is None:
            return None
        index, then = unpacked
        ids: Collection[str] | None
        if now.versions is not None:
            ids, loaded = _changed(then.versions or {}, now.versions), now.loaded
        else:  # the head knows nothing of edits made straight to the store, so age counts too
            young = now.loaded - then.loaded < self._seconds
            ids, loaded = head.changed_since(then.seq) if young else None, then.loaded
        if ids is None or then.epoch != head.epoch:
            return None
        index.update(ids, readable(await store.get(section, ids)))
        return index, loaded


def _changed(then: dict[str, str], now: dict[str, str]) -> list[str] | None:
    """List the ids changed since packing, or None if a row has gone or too many changed."""
    ids = [id_ for id_, version in now.items() if then.get(id_) != version]
    gone = len(then) + sum(id_ not in then for id_ in ids) - len(now)
    return None if gone or len(ids) > len(now) // 4 else ids


async def _save(store: UserStore, head: Head, section: str, data: bytes) -> None:
    try:
        with suppress(Erased):
            async with store.during(head.epoch).transaction() as tx:
                # After any other write, the copy might hold something that is forgotten.
                if tx.current.of(section).seq == head.seq:
                    tx.put_packed(section, data if len(data) <= _MOST_BYTES else None)
    except Exception as error:
        log.warning("A packed index could not be saved. %s", describe(error))
