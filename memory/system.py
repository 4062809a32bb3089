"""What all users' memories share within a process."""

import logging
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from settings import Limits

from .errors import Unavailable
from .kinds.builtin import KINDS
from .kinds.kind import Kind
from .options import MemoryLimits, MemorySettings
from .recall.cache import HotCache, IndexCache, open_hot_cache
from .recall.cross_encoder import Reranker, open_reranker
from .recall.embedders import Embedder, open_embedder, quantise
from .recall.external import ExternalIndexes, open_external_indexes

Clock = Callable[[], datetime]

log = logging.getLogger("recollect.memory")


def local_time() -> datetime:
    """With its offset, so that "yesterday" is the speaker's yesterday. TZ sets the zone."""
    return datetime.now().astimezone()


class MemorySystem:
    """Building one does no I/O. `MemorySystem()` searches by keyword alone, which suits a test."""

    def __init__(
        self,
        *,
        embedder: Embedder | None = None,
        limits: MemoryLimits | None = None,
        clock: Clock = local_time,
        kinds: Sequence[Kind] = KINDS,
        reranker: Reranker | None = None,
        external: ExternalIndexes | None = None,
        hot: HotCache | None = None,
    ) -> None:
        self.embedder, self.reranker, self.clock = embedder, reranker, clock
        self.embedder_name = embedder.name if embedder else ""
        self.limits = limits or Limits()
        self.kinds = {kind.name: kind for kind in kinds}
        self.external = external or ExternalIndexes()
        self.cache = IndexCache(
            self.limits, self.embedder_name, hold_vectors=not self.external.has_vectors, hot=hot
        )
        self.in_flight: set[str] = set()
        """Messages whose turn is running here, which another turn need not finish for them."""

    async def embed(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Vectors as they are stored, by text."""
        wanted = list(dict.fromkeys(texts))
        if not (self.embedder and wanted):
            return {}
        return dict(zip(wanted, quantise(await self.embedder.embed(wanted)), strict=True))

    async def vectors(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Like `embed`, but a write goes ahead without them if the embedder is down."""
        try:
            return await self.embed(texts)
        except Unavailable as error:
            log.warning("%s Stored without vectors; `recollect tidy` adds them later.", error)
            return {}

    async def aclose(self) -> None:
        await self.cache.close()
        await self.external.close()


def memory_system(
    settings: MemorySettings, kinds: Sequence[Kind] = KINDS, clock: Clock = local_time
) -> MemorySystem:
    embedder = open_embedder(settings)
    return MemorySystem(
        embedder=embedder,
        limits=settings,
        clock=clock,
        kinds=kinds,
        reranker=open_reranker(settings.reranker),
        external=open_external_indexes(settings, embedder.name if embedder else ""),
        hot=open_hot_cache(settings.cache_url.get_secret_value()) if settings.cache_url else None,
    )
