"""A search whose I/O is done, so that it can be scored without an `await`.

The cached indexes are live: any other task may write to them at an `await`, and rows then move.
Scores are arrays by row, so they are made, read and dropped in one synchronous step. Only plain
values, such as hits and memories, leave that step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ..storage.head import Head
from .embedders import Vectors
from .external import Signals
from .hit import Hit
from .index import Index
from .query import Query
from .rank import Keep, Ranking


@dataclass(frozen=True)
class PreparedSearch:
    """The inputs of a search. It holds no scores, so it stays valid while the indexes change."""

    indexes: Sequence[Index]
    """The user's own memories first, and then those that they share."""
    past: Index | None
    """The user's passages, if they were asked for."""
    head: Head | None
    timezone: str
    query: Query
    vector: Vectors | None = None
    baseline: float = 0
    signals: Signals = field(default_factory=Signals)
    reranked: Sequence[Hit] | None = None
    warnings: tuple[str, ...] = ()
    parts: Sequence["PreparedSearch"] = ()
    """The same for parts of the text that are also searched for by themselves."""

    def rank(self) -> Ranking:
        """Score the memories as they are now. Do not keep the result across an `await`."""
        return Ranking(
            self.indexes,
            self.query,
            self.vector,
            baseline=self.baseline,
            nearest=self.signals.nearest,
            linked=self.signals.linked,
        )

    def hits(self, ranking: Ranking, limit: int, keep: Keep | None = None) -> list[Hit]:
        """Return the best hits that still exist, in the reranker's order if there is one."""
        if self.reranked is None:
            return ranking.hits(limit, keep)
        kept = [h for h in self.reranked if any(h.id in index.memories for index in self.indexes)]
        return kept[:limit]
