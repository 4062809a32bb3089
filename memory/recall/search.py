"""The recall pipeline: analyse the query, gather the signals, rank, fit. No model is called."""

import logging
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import partial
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
from .passages import PassageSearch
from .prompt_block import Recall
from .query import analyse, what_it_asks
from .query_vectors import QueryVectors
from .rank import Keep, Ranking

_RERANKED = 30

log = logging.getLogger("recollect.memory")


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    index: Index
    """The user's own."""
    warnings: list[str]
    timezone: str
    ranking: Ranking | None = None
    """None if there was nothing to search."""
    passages: PassageSearch | None = None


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
        found = await self.search(
            store, text, previous=previous, limit=limits.recall_limit, timezone=timezone, seen=seen
        )
        matched = any(hit.relevance >= limits.relevance_floor for hit in found.hits)
        conversations = found.passages.lines(limits.memory_tokens // 4) if found.passages else []
        recall = fill(
            found.ranking.standing() if found.ranking else [],
            found.hits,
            found.ranking.next_best(matched=matched) if found.ranking else (),
            limits,
            conversations=conversations,
            with_ids=with_ids,
        )
        return replace(recall, warnings=found.warnings + recall.warnings, timezone=found.timezone)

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
        """With `shared`, also search what the user shares with others, such as the playbooks.

        If `seen` is given, the result can also search all passages but those of these ids.
        """
        others = store.shared if shared else []
        head, *other_heads = await store.heads(store.label, *(other.label for other in others))
        timezone = timezone or (head.timezone if head else "")
        now = in_zone(self.clock(), timezone)
        own = await self.cache.index(store, head)
        indexes = [own]
        for other, other_head in zip(others, other_heads, strict=True):
            if other_head:
                indexes.append(await self.cache.index(other, other_head))
        wanted = seen is not None and self.limits.recall_conversations
        past = await self.cache.index(store, head, PASSAGES) if wanted else None
        if not any(index.memories for index in [*indexes, past] if index):
            return Found([], own, [], timezone)

        query = analyse(text, now=now, previous=previous, speakers=own.speakers)
        vector, baseline, warnings = await self._query_vector(store, query.text, indexes)
        signals = (
            await self.external.signals(store, head, own, query, vector) if head else Signals()
        )
        rank = partial(
            Ranking,
            indexes,
            query,
            vector,
            baseline=baseline,
            nearest=signals.nearest,
            linked=signals.linked,
        )
        ranking = rank()
        hits = ranking.hits(max(limit, _RERANKED) if self.reranker else limit, keep)
        if self.reranker and hits:
            try:
                hits = await self.reranker.rerank(query.text, hits)
            except Unavailable as error:
                warnings.append(str(error))
            ranking = rank()  # a write meanwhile changes the index under the scores
            hits = [hit for hit in hits if any(hit.id in index.memories for index in indexes)]
        passages = None
        if head and past and past.memories:
            topics = self.limits.sensitive_topics
            passages = PassageSearch(
                past, own, query, vector, topics, seen or (), head.queued, baseline
            )
        return Found(hits[:limit], own, [*warnings, *signals.warnings], timezone, ranking, passages)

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
