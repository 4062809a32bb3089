"""Each user's two search indexes, kept in the process, bounded in bytes and fresh at every turn."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass

from cachetools import TTLCache

from ..backends.hot_cache import HotCache
from ..backends.locks import local_lock
from ..errors import Unavailable
from ..options import MemoryLimits
from ..record import Entry, readable
from ..storage.counts import COUNTS
from ..storage.head import MEMORIES, PASSAGES, Head
from ..storage.reader import Reader
from ..storage.transaction import Transaction
from .index import Index
from .loading import Loader

_Key = tuple[str, str]
"""A user's label, and a section."""


@dataclass
class _Cached:
    index: Index
    epoch: str
    seq: int
    loaded: float


class IndexCache:
    def __init__(
        self, limits: MemoryLimits, embedder: str, *, hold_vectors: bool, hot: HotCache | None
    ) -> None:
        self._hot = hot
        self._loader = Loader(embedder, limits.cache_seconds, hold_vectors=hold_vectors, hot=hot)
        self._empty = Index([], embedder)
        self._cached: TTLCache[_Key, _Cached] = TTLCache(
            limits.cache_mb * 2**20, limits.cache_seconds, getsizeof=lambda c: c.index.nbytes
        )

    async def index(self, store: Reader, head: Head | None, section: str = MEMORIES) -> Index:
        """Return an index at least as new as `head`, reading only the changes if possible."""
        key, head = (store.label, section), head and head.of(section)
        if head is None or head.seq == 0:
            self._cached.pop(key, None)
            return self._empty
        index = await self._caught_up(store, head, section)
        if index is None and isinstance(store, Transaction):
            # It holds a connection, and so must not wait for a loader that needs one.
            return await self._load(store, head, section)
        if index is None:
            async with local_lock(f"load {id(self)} {key}"):  # many turns at once make one load
                index = await self._caught_up(store, head, section)
                if index is None:
                    return await self._load(store, head, section)
        COUNTS["cache_lookups", "hit"] += 1
        return index

    async def _caught_up(self, store: Reader, head: Head, section: str) -> Index | None:
        key = store.label, section
        while cached := self._usable(key, head):
            seq = cached.seq
            if seq == head.seq or (seq > head.seq and not isinstance(store, Transaction)):
                return cached.index
            if (ids := head.changed_since(seq)) is None:
                break
            rows = await store.get(section, ids)
            if cached.seq == seq:  # or else another task moved it on meanwhile: look again
                self._advance(key, cached, head, ids, readable(rows))
                return cached.index
        return None

    async def _load(self, store: Reader, head: Head, section: str) -> Index:
        COUNTS["cache_lookups", "miss"] += 1
        key = store.label, section
        index, loaded = await self._loader.load(store, head, section)
        self._keep(key, _Cached(index, head.epoch, head.seq, loaded))
        return index

    def wrote(
        self,
        label: str,
        head: Head,
        ids: list[str],
        entries: Iterable[Entry],
        section: str = MEMORIES,
    ) -> None:
        """Apply this process's own write, so that the next search reads only the head."""
        key, head = (label, section), head.of(section)
        cached = self._usable(key, head)
        if cached and cached.seq == head.seq - len(ids) and head.changed_since(cached.seq):
            self._advance(key, cached, head, ids, entries)

    async def unshare(self, label: str) -> None:
        await self._loader.unshare(label)

    async def flush(self) -> None:
        """Wait for the packed indexes that are being saved."""
        await asyncio.gather(*self._loader.saving)

    async def erase(self, label: str) -> None:
        """Drop every cached copy of a user's memories and passages, or raise Unavailable."""
        for section in MEMORIES, PASSAGES:
            self._cached.pop((label, section), None)
        if self._hot:
            await self._hot.drop(label)

    async def check(self) -> list[tuple[str, str | None]]:
        """For `doctor`: each shared cache, with its fault if it has one."""
        try:
            await self.erase("doctor")
        except Unavailable as error:
            return [("cache", str(error))]
        return [("cache", None)] if self._hot else []

    async def close(self) -> None:
        self._cached.clear()
        if self._hot:
            await self._hot.close()

    def _usable(self, key: _Key, head: Head) -> _Cached | None:
        # Edits made straight to the store do not move the head, so an index also has an age.
        cached = self._cached.get(key)
        young = cached and time.time() - cached.loaded < self._cached.ttl
        return cached if cached and young and cached.epoch == head.epoch else None

    def _advance(
        self, key: _Key, cached: _Cached, head: Head, ids: Iterable[str], entries: Iterable[Entry]
    ) -> None:
        cached.index.update(ids, entries)
        cached.seq = head.seq
        self._keep(key, cached)

    def _keep(self, key: _Key, cached: _Cached) -> None:
        self._cached.pop(key, None)
        if cached.index.nbytes <= self._cached.maxsize:
            self._cached[key] = cached
