"""Each user's two search indexes, kept in the process, bounded in bytes and fresh at every turn."""

import asyncio
import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass

from cachetools import TTLCache

from ..backends.hot_cache import HotCache, Snapshot
from ..errors import Unavailable
from ..options import MemoryLimits
from ..record import Entry, readable
from ..storage.user_store import MEMORIES, PASSAGES, Head, LockedUserStore, UserStore
from .index import Index

log = logging.getLogger("recollect.cache")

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
        self._embedder, self._hold_vectors, self._hot = embedder, hold_vectors, hot
        self._empty = Index([], embedder)
        self._cached: TTLCache[_Key, _Cached] = TTLCache(
            limits.cache_mb * 2**20, limits.cache_seconds, getsizeof=lambda c: c.index.nbytes
        )

    async def index(self, store: UserStore, head: Head | None, section: str = MEMORIES) -> Index:
        """The index as of `head`, or later. Only what changed is read, if the head can tell."""
        key, head = (store.label, section), head and head.of(section)
        if head is None or head.seq == 0:
            self._cached.pop(key, None)
            return self._empty
        while cached := self._usable(key, head):
            seq = cached.seq
            if seq == head.seq or (seq > head.seq and not isinstance(store, LockedUserStore)):
                return cached.index
            if (ids := head.changed_since(seq)) is None:
                break
            rows = await store.get(section, ids)
            if cached.seq == seq:  # or else another task moved it on meanwhile: look again
                self._advance(key, cached, head, ids, readable(rows))
                return cached.index
        if section == MEMORIES:
            snapshot = await self._shared(store, head) or await self._stored(store, head)
        else:  # passages are in no shared cache
            snapshot = await _loaded(store, head, section)
        # Playbooks and passages are in no outside index.
        hold = self._hold_vectors or store.is_shared or section == PASSAGES
        index = await asyncio.to_thread(Index, snapshot.entries, self._embedder, hold_vectors=hold)
        self._keep(key, _Cached(index, head.epoch, head.seq, snapshot.loaded))
        return index

    def wrote(
        self,
        label: str,
        head: Head,
        ids: list[str],
        entries: Iterable[Entry],
        section: str = MEMORIES,
    ) -> None:
        """Take in this process's own write, so that the next search reads nothing but the head."""
        key, head = (label, section), head.of(section)
        cached = self._usable(key, head)
        if cached and cached.seq == head.seq - len(ids) and head.changed_since(cached.seq):
            self._advance(key, cached, head, ids, entries)

    async def unshare(self, label: str) -> None:
        """After a forget: a stale snapshot is never believed, but it still holds the text."""
        try:
            if self._hot:
                await self._hot.drop(label)
        except Unavailable as error:
            log.warning("%s Its copy expires within CACHE_SECONDS.", error)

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

    async def _shared(self, store: UserStore, head: Head) -> Snapshot | None:
        snapshot = await self._hot.load(store.label) if self._hot else None
        if not snapshot or snapshot.epoch != head.epoch:
            return None
        if (ids := head.changed_since(snapshot.seq)) is None:
            return None
        changed, rows = set(ids), await store.get("memories", ids)
        kept = [entry for entry in snapshot.entries if entry.memory.id not in changed]
        return snapshot._replace(entries=[*kept, *readable(rows)])

    async def _stored(self, store: UserStore, head: Head) -> Snapshot:
        snapshot = await _loaded(store, head, MEMORIES)
        if self._hot:
            await self._hot.save(store.label, snapshot, self._cached.ttl)
            if await store.head() != head:  # a forget or an erasure may have overtaken the save
                await self.unshare(store.label)
        return snapshot

    def _usable(self, key: _Key, head: Head) -> _Cached | None:
        # Edits made straight to the store do not move the head, so an index also has an age.
        cached = self._cached.get(key)
        young = cached and time.time() - cached.loaded < self._cached.ttl
        return cached if cached and young and cached.epoch == head.epoch else None

    def _advance(
        self, key: _Key, cached: _Cached, head: Head, ids: Iterable[str], entries: Iterable[Entry]
    ) -> None:
        kept = {entry.memory.id: entry for entry in entries}
        for id_ in dict.fromkeys(ids):
            if id_ in kept:
                cached.index.put(kept[id_])
            elif id_ in cached.index.memories:
                cached.index.drop(id_)
        cached.seq = head.seq
        self._keep(key, cached)

    def _keep(self, key: _Key, cached: _Cached) -> None:
        self._cached.pop(key, None)
        if cached.index.nbytes <= self._cached.maxsize:
            self._cached[key] = cached


async def _loaded(store: UserStore, head: Head, section: str) -> Snapshot:
    loaded, rows = time.time(), await store.memories(section)
    entries = await asyncio.to_thread(list[Entry], readable(rows))
    return Snapshot(head.epoch, head.seq, loaded, entries)
