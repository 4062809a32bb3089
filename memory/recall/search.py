"""The recall pipeline: analyse the query, gather the signals, rank. No model is called."""

from dataclasses import dataclass

from ..errors import Unavailable
from ..storage.user_store import TEAM, UserStore
from ..system import MemorySystem
from .external import Signals
from .hit import Hit
from .index import Index
from .query import analyse
from .rank import rank


@dataclass(frozen=True)
class Found:
    hits: list[Hit]
    index: Index
    warnings: list[str]


async def search(
    system: MemorySystem,
    shelf: UserStore,
    text: str,
    *,
    limit: int,
    previous: str = "",
    playbooks: bool = True,
) -> Found:
    now, warnings = system.clock(), []
    head, team_head = await shelf.heads(shelf.label, TEAM)
    indexes = [await system.cache.index(shelf, head)]
    if playbooks and team_head and shelf.label != TEAM:
        indexes.append(await system.cache.index(UserStore(shelf.store, None), team_head))
    if not any(index.memories for index in indexes):
        return Found([], indexes[0], [])

    query = analyse(text, now=now, previous=previous, speakers=indexes[0].speakers)
    vector = None
    if system.embedder:
        try:
            vector = (await system.embedder.embed([query.text]))[0]
        except Unavailable as error:
            warnings.append(f"{error} Searched by keyword alone.")
        if foreign := sum(index.foreign for index in indexes):
            warnings.append(
                f"The embedder has changed, so {foreign} memories are found by keyword alone. "
                "Run `recollect reindex`."
            )

    signals = Signals()
    if head:
        signals = await system.external.signals(shelf, head, indexes[0], query, vector)
    hits = rank(
        indexes,
        query,
        vector,
        now=now,
        limit=max(limit, 30) if system.reranker else limit,
        nearest=signals.nearest,
        linked=signals.linked,
    )
    if system.reranker and hits:
        try:
            hits = await system.reranker.rerank(query.text, hits)
        except Unavailable as error:
            warnings.append(str(error))
    return Found(hits[:limit], indexes[0], [*warnings, *signals.warnings])
