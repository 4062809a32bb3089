"""The recall pipeline: analyse the query, gather the signals, rank, fit. No model is called."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Self

from ..backends.hot_cache import HotCache, open_hot_cache
from ..errors import Unavailable
from ..options import MemoryLimits, MemorySettings
from ..storage.head import PASSAGES
from ..storage.user_store import UserStore
from ..system import Clock, in_zone, local_time
from .budget import fill
from .cache import IndexCache
from .cross_encoder import Reranker, open_reranker
from .embedders import Embedder, Vectors, open_embedder, prefixed, quantise
from .external import ExternalIndexes, Signals, open_external_indexes
from .hit import Hit
from .index import Index
from .lazy_model import hurried
from .passages import FoundPassages
from .prepared import PreparedSearch
from .prompt_block import Recall
from .query import analyse, what_it_asks
from .query_vectors import QueryVectors
from .rank import Keep

_RERANKED = 30

log = logging.getLogger("recollect.memory")


@dataclass(frozen=True)
class Found:
    """The result of a search. It holds only values, so no later write can change it."""

    hits: list[Hit]
    warnings: list[str]
    passages: FoundPassages | None = None


class Searcher:
    """What all users' searches share within a process. Making one does no I/O."""

    def __init__(
        self,
        limits: MemoryLimits | None = None,
        clock: Clock = local_time,
        *,
        embedder: Embedder | None = None,
        reranker: Reranker | None = None,
        external: ExternalIndexes | None = None,
        hot: HotCache | None = None,
    ) -> None:
        self.limits, self.clock = limits or MemoryLimits(), clock
        self.embedder, self.reranker = embedder, reranker
        self.embedder_name = embedder.name if embedder else ""
        self.queries = QueryVectors(self.limits)
        self.external = external or ExternalIndexes()
        self.cache = IndexCache(
            self.limits, self.embedder_name, hold_vectors=not self.external.has_vectors, hot=hot
        )

    @classmethod
    def from_settings(cls, settings: MemoryLimits, clock: Clock = local_time) -> Self:
        """Mere limits name no embedder or outside index, so they search by keyword."""
        if not isinstance(settings, MemorySettings):
            return cls(settings, clock)
        embedder, cache_url = open_embedder(settings), settings.cache_url
        return cls(
            settings,
            clock,
            embedder=embedder,
            reranker=open_reranker(settings.reranker),
            external=open_external_indexes(settings, embedder.name if embedder else ""),
            hot=open_hot_cache(cache_url.get_secret_value()) if cache_url else None,
        )

    def expect(self, store: UserStore, text: str) -> None:
        if self.embedder:
            self.queries.start(self.embedder, store.label, what_it_asks(text))

    async def recall(
        self,
        store: UserStore,
        text: str,
        *,
        previous: str = "",
        timezone: str = "",
        with_ids: bool = False,
        seen: Collection[str] = (),
    ) -> Recall:
        """The standing memories, the relevant ones and the next best, within the token budget.

        Passages may take a quarter of it, but for those that the model has `seen`.
        """
        limits = self.limits
        search = await self.prepare(
            store, text, previous=previous, timezone=timezone, passages=True
        )
        search = await self.reranked(search, limits.recall_limit)
        ranking = search.rank()
        hits = search.hits(ranking, limits.recall_limit)
        matched = any(hit.relevance >= limits.relevance_floor for hit in hits)
        passages = search.passages(limits.sensitive_topics, seen)
        recall = fill(
            ranking.standing(),
            hits,
            ranking.next_best(matched=matched),
            limits,
            conversations=passages.lines(limits.memory_tokens // 4) if passages else [],
            with_ids=with_ids,
        )
        warnings = [*search.warnings, *recall.warnings]
        return replace(recall, warnings=warnings, timezone=search.timezone)

    async def search(
        self,
        store: UserStore,
        text: str,
        *,
        limit: int,
        previous: str = "",
        shared: bool = True,
        seen: Collection[str] | None = None,
        timezone: str = "",
        keep: Keep | None = None,
    ) -> Found:
        """The best memories. With `shared`, the user's spaces and playbooks are searched too.

        If `seen` is given, the result also has the best passages, except those with these ids.
        """
        search = await self.prepare(
            store,
            text,
            previous=previous,
            timezone=timezone,
            shared=shared,
            passages=seen is not None,
        )
        search = await self.reranked(search, limit, keep)
        passages = search.passages(self.limits.sensitive_topics, seen or ())
        hits = search.hits(search.rank(), limit, keep)
        return Found(hits, [*search.warnings], passages.found() if passages else None)

    async def prepare(
        self,
        store: UserStore,
        text: str,
        *,
        previous: str = "",
        timezone: str = "",
        shared: bool = True,
        passages: bool = False,
    ) -> PreparedSearch:
        """Do all the waiting that a search needs: for the indexes, the embedder and databases."""
        others = store.shared if shared else []
        head, *other_heads = await store.heads(store.label, *(other.label for other in others))
        timezone = timezone or (head.timezone if head else "")
        own = await self.cache.index(store, head)
        indexes = [own]
        for other, other_head in zip(others, other_heads, strict=True):
            if other_head:
                indexes.append(await self.cache.index(other, other_head))
        wanted = passages and self.limits.recall_conversations
        past = await self.cache.index(store, head, PASSAGES) if wanted else None
        now = in_zone(self.clock(), timezone)
        query = analyse(text, now=now, previous=previous, speakers=own.speakers)
        search = PreparedSearch(indexes, past, head.queued if head else (), timezone, query)
        if not any(index.memories for index in [*indexes, past] if index):
            return search

        vector, baseline, warnings = await self._query_vector(store, query.text, indexes)
        signals = Signals()
        if head:
            signals = await self.external.signals(store, head, own, query, vector)
        return replace(
            search,
            vector=vector,
            baseline=baseline,
            signals=signals,
            warnings=(*warnings, *signals.warnings),
        )

    async def reranked(
        self, search: PreparedSearch, limit: int, keep: Keep | None = None
    ) -> PreparedSearch:
        """The search with the reranker's order for its best hits, if a reranker is set."""
        if not self.reranker:
            return search
        hits = search.rank().hits(max(limit, _RERANKED), keep)
        try:
            order = await self.reranker.rerank(search.query.text, hits) if hits else None
        except Unavailable as error:
            return replace(search, warnings=(*search.warnings, str(error)))
        return replace(search, reranked=order)

    async def index(self, store: UserStore) -> Index:
        """All of a user's memories, as they are now."""
        return await self.cache.index(store, await store.head())

    async def embed(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Vectors as they are stored, by text. A memory's is made from its `indexed_text`."""
        wanted = list(dict.fromkeys(texts))
        if not (self.embedder and wanted):
            return {}
        prefix = self.limits.embeddings_memory_prefix
        vectors = await self.embedder.embed([prefixed(prefix, text) for text in wanted])
        return dict(zip(wanted, quantise(vectors), strict=True))

    async def vectors(self, texts: Iterable[str], *, wait: bool = False) -> dict[str, bytes]:
        """Like `embed`, but a write goes ahead without them if the embedder is down.

        Only a job that no user is watching should `wait` for the embedder to be downloaded.
        """
        try:
            with hurried(not wait):
                return await self.embed(texts)
        except Unavailable as error:
            log.warning("%s Stored without vectors; `recollect tidy` adds them later.", error)
            return {}

    async def aclose(self) -> None:
        await self.cache.close()
        await self.external.close()

    async def _query_vector(
        self, store: UserStore, text: str, indexes: list[Index]
    ) -> tuple[Vectors | None, float, list[str]]:
        """The vector, the embedder's baseline, and warnings of what keeps meaning out."""
        if not self.embedder:
            return None, 0, []
        meaning = await self.queries.of(self.embedder, store.label, text)
        warnings = list(meaning.warnings)
        if foreign := sum(index.foreign for index in indexes):
            warnings.append(
                f"The embedder has changed, so {foreign} memories are found by keyword alone. "
                "Run `recollect reindex`."
            )
        return meaning.vector, meaning.baseline, warnings
