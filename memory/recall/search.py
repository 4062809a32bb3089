"""The recall pipeline: analyse the query, gather the signals, rank, fit. No model is called."""

import logging
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ..backends.hot_cache import HotCache, open_hot_cache
from ..errors import Unavailable, command
from ..language.dates import Period
from ..options import MemoryLimits, MemorySettings
from ..storage.head import PASSAGES, Json
from ..storage.user_store import UserStore
from ..system import Clock, in_zone, local_time
from .cache import IndexCache
from .composing import for_a_turn, on_request
from .cross_encoder import Reranker, open_reranker
from .embedders import Embedder, open_embedder, prefixed, quantise
from .external import ExternalIndexes, Signals, open_external_indexes
from .hit import Hit
from .index import Index
from .lazy_model import hurried
from .passages import Passages
from .prepared import PreparedSearch
from .prompt_block import Recall
from .query import analyse, other_questions, what_it_asks
from .query_vectors import Meaning, QueryVectors
from .rank import Keep

_RERANKED = 30

log = logging.getLogger("recollect.memory")


@dataclass(frozen=True)
class Found:
    """The result of a search. It holds only values, so no later write can change it."""

    hits: list[Hit]
    warnings: list[str]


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
        """Build a searcher. Given only limits, it has no embedder and searches by keyword."""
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
        thread: str = "",
    ) -> Recall:
        """What a model should be told before it answers `text`, within the token budget.

        `seen` has the ids of the passages of this `thread` that the model already has.
        """
        search = await self.prepare(
            store,
            text,
            previous=previous,
            timezone=timezone,
            passages=True,
            parts=other_questions(text),
        )
        search = await self.reranked(search, self.limits.recall_limit)
        return for_a_turn(search, self.limits, thread, seen, with_ids=with_ids)

    async def recall_more(
        self, store: UserStore, topic: str, period: Period | None, tokens: int
    ) -> Recall:
        """The memories and exchanges on a topic, in a period, or both."""
        search = await self.prepare(store, topic, passages=True)
        query = replace(search.query, no_topic=search.query.no_topic or not topic)
        if period:
            query = replace(query, period=period, only_period=True)
        return on_request(replace(search, query=query), self.limits, tokens)

    async def conversations(
        self, store: UserStore, text: str, limit: int, tokens: int
    ) -> list[Json]:
        """The best past exchanges, with no floor, each cut to `tokens`."""
        search = await self.prepare(store, text, passages=True)
        return Passages(search, self.limits.sensitive_topics).best(limit, tokens)

    async def search(
        self,
        store: UserStore,
        text: str,
        *,
        limit: int,
        previous: str = "",
        shared: bool = True,
        timezone: str = "",
        keep: Keep | None = None,
    ) -> Found:
        """The best memories. With `shared`, the user's spaces and playbooks are searched too."""
        search = await self.prepare(
            store, text, previous=previous, timezone=timezone, shared=shared
        )
        search = await self.reranked(search, limit, keep)
        return Found(search.hits(search.rank(), limit, keep), [*search.warnings])

    async def prepare(
        self,
        store: UserStore,
        text: str,
        *,
        previous: str = "",
        timezone: str = "",
        shared: bool = True,
        passages: bool = False,
        parts: Sequence[str] = (),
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
        search = PreparedSearch(indexes, past, head, timezone, query)
        if not any(index.memories for index in [*indexes, past] if index):
            return search

        queries = [analyse(part, now=now, speakers=own.speakers) for part in parts]
        meanings = [Meaning()] * (1 + len(queries))
        if self.embedder and query.text:
            meanings = [
                await self.queries.of(self.embedder, store.label, query.text),
                *await self.queries.of_each(self.embedder, [each.text for each in queries]),
            ]
        searches, warnings = [], []
        for each, meaning in zip([query, *queries], meanings, strict=True):
            vector, signals = meaning.vector, Signals()
            if head:
                signals = await self.external.signals(store, head, own, each, vector)
            warnings += [*meaning.warnings, *signals.warnings]
            searches.append(
                replace(
                    search, query=each, vector=vector, baseline=meaning.baseline, signals=signals
                )
            )
        if self.embedder and (foreign := sum(index.foreign for index in indexes)):
            warnings.insert(
                0,
                f"The embedder has changed, so {foreign} memories are found by keyword alone. "
                f"Run {command('reindex')}.",
            )
        return replace(searches[0], parts=searches[1:], warnings=tuple(dict.fromkeys(warnings)))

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
            log.warning("%s Stored without vectors; %s adds them later.", error, command("tidy"))
            return {}

    async def aclose(self) -> None:
        await self.cache.close()
        await self.external.close()
