"""Cache the vector of each user's latest query, which recall and the extractor both need."""

import asyncio
from collections.abc import Sequence
from contextvars import Context
from typing import NamedTuple

from cachetools import TTLCache

from ..errors import Unavailable
from ..language.asking import mostly_latin
from ..options import MemoryLimits
from ..storage.scope import key_of
from .baseline import Baseline
from .embedders import LOCAL, Embedder, Vectors, prefixed
from .lazy_model import hurried

_MOST_USERS, _SECONDS = 2000, 60


class Meaning(NamedTuple):
    vector: Vectors | None = None
    baseline: float = 0
    warnings: tuple[str, ...] = ()


class QueryVectors:
    def __init__(self, limits: MemoryLimits) -> None:
        self._prefix, self._baseline = limits.embeddings_query_prefix, Baseline(limits)
        self._latest: TTLCache[str, tuple[object, asyncio.Task[list[Meaning]]]]
        self._latest = TTLCache(_MOST_USERS, _SECONDS)

    def start(self, embedder: Embedder, label: str, text: str) -> asyncio.Future[list[Meaning]]:
        """Begin to embed the text, unless it was this user's latest query too."""
        query = key_of(text), asyncio.get_running_loop()
        latest = self._latest.get(label)
        if latest is None or latest[0] != query:
            # A task keeps its context alive, and a node's holds the thread's messages.
            task = asyncio.create_task(self.of_each(embedder, [text]), context=Context())
            latest = self._latest[label] = query, task
        return latest[1]

    async def of(self, embedder: Embedder, label: str, text: str) -> Meaning:
        [meaning] = await asyncio.shield(self.start(embedder, label, text))  # others may wait too
        if meaning.warnings:  # the next search tries again
            self.drop(label)
        return meaning

    def drop(self, label: str) -> None:
        self._latest.pop(label, None)

    async def of_each(self, embedder: Embedder, texts: Sequence[str]) -> list[Meaning]:
        """Embed several queries in one request, and keep none of them."""
        # An English embedder's vector for another script is worse than none.
        readable = [t for t in texts if not embedder.name.startswith(LOCAL) or mostly_latin(t)]
        if not readable:
            return [Meaning() for _ in texts]
        try:
            with hurried():
                baselines = [await self._baseline.of(embedder, text) for text in readable]
                vectors = await embedder.embed([prefixed(self._prefix, text) for text in readable])
        except Unavailable as error:
            return [Meaning(warnings=(f"{error} Searched by keyword alone.",)) for _ in texts]
        meanings = dict(zip(readable, map(Meaning, vectors, baselines), strict=True))
        return [meanings.get(text, Meaning()) for text in texts]
