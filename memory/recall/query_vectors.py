"""Each user's latest query as a vector. A turn wants it twice: to recall, and for the extractor."""

import asyncio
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
        self._latest: TTLCache[str, tuple[object, asyncio.Task[Meaning]]]
        self._latest = TTLCache(_MOST_USERS, _SECONDS)

    def start(self, embedder: Embedder, label: str, text: str) -> asyncio.Future[Meaning]:
        """Begin to embed the text, unless it was this user's latest query too."""
        query = key_of(text), asyncio.get_running_loop()
        latest = self._latest.get(label)
        if latest is None or latest[0] != query:
            # A task keeps its context alive, and a node's holds the thread's messages.
            task = asyncio.create_task(self._embed(embedder, text), context=Context())
            latest = self._latest[label] = query, task
        return latest[1]

    async def of(self, embedder: Embedder, label: str, text: str) -> Meaning:
        meaning = await asyncio.shield(self.start(embedder, label, text))  # others may wait too
        if meaning.warnings:  # the next search tries again
            self.drop(label)
        return meaning

    def drop(self, label: str) -> None:
        self._latest.pop(label, None)

    async def _embed(self, embedder: Embedder, text: str) -> Meaning:
        if embedder.name.startswith(LOCAL) and not mostly_latin(text):
            return Meaning()  # an English embedder's vector for another script is worse than none
        try:
            with hurried():
                baseline = await self._baseline.of(embedder, text)
                [vector] = await embedder.embed([prefixed(self._prefix, text)])
        except Unavailable as error:
            return Meaning(warnings=(f"{error} Searched by keyword alone.",))
        return Meaning(vector, baseline)
