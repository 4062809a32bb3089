"""Merge the scores of several indexes into one order, and drop near-duplicates."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from heapq import merge
from itertools import zip_longest
from typing import TypeVar

from ..language.asking import without_filler
from ..language.text import same_text
from ..record import Memory
from .hit import Hit
from .index import Index, Scores
from .query import Query
from .scoring import Scoring, searched

Keep = Callable[[Memory], bool]
Item = TypeVar("Item")

_PAGE = 128


class Ranking:
    """One query against a user's own index, which comes first, and those that they share.

    `nearest` (id to cosine) and `linked` (id to hops) come from outside databases, and stand in
    for the vectors and relations of the user's own index. `baseline` is the embedder's.
    """

    def __init__(
        self,
        indexes: Sequence[Index],
        query: Query,
        vector: Scores | None,
        *,
        baseline: float = 0,
        nearest: Mapping[str, float] | None = None,
        linked: Mapping[str, int] | None = None,
    ) -> None:
        self._now, self._scorings = query.now, []
        for place, index in enumerate(indexes):
            if searched(index, query).any():
                outside = (nearest, linked) if place == 0 else (None, None)
                self._scorings.append(Scoring(index, query, vector, baseline, *outside))

    def hits(self, limit: int, keep: Keep | None = None) -> list[Hit]:
        """The best matches, best first, each with its reasons. Only those to `keep`, if given.

        A question also gets a memory that is over, if that matches better than any current one.
        One that was replaced is never a hit, since its successor brings it along.
        """
        spare = 4 * limit + 20  # some will be duplicates
        kept = [(scoring, _kept(scoring, keep)) for scoring in self._scorings]
        best = max((scores.max(where=s.current, initial=0) for s, scores in kept), default=0)
        sources = [
            map(s.hit, s.index.best(scores * (s.current | s.over & (scores > best)), spare))
            for s, scores in kept
        ]
        distinct: dict[Hashable, Hit] = {}
        for hit in merge(*sources, key=lambda hit: -hit.score):
            distinct.setdefault(_claim(hit), hit)
            if len(distinct) >= limit:
                break
        return list(distinct.values())

    def why(self, memory_id: str) -> list[str]:
        """Why a memory that the search covered ranks where it does."""
        for scoring in self._scorings:
            if (row := scoring.index.rows.get(memory_id)) is not None and scoring.scores[row] > 0:
                return list(scoring.hit(row).why)
        return ["important or recent"]

    def standing(self) -> list[Memory]:
        """The profile and the pinned memories, the user's own first."""
        return [memory for s in self._scorings for memory in s.index.standing(self._now)]

    def next_best(self, *, matched: bool) -> Iterator[Memory]:
        """Every visible memory but the playbooks, best first, whether it matches or not."""
        sources = [_in_order(s, s.background_scores(matched)) for s in self._scorings]
        for _, memory in merge(*sources, key=lambda scored: -scored[0]):
            yield memory


def in_turn(rankings: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each ranking, then the second of each, and so on."""
    return (item for place in zip_longest(*rankings) for item in place if item is not None)


def _kept(scoring: Scoring, keep: Keep | None) -> Scores:
    if keep is None:
        return scoring.scores
    wanted = {id_: 1.0 for id_, memory in scoring.index.memories.items() if keep(memory)}
    return scoring.scores * scoring.index.spread(wanted)


def _in_order(scoring: Scoring, scores: Scores) -> Iterator[tuple[float, Memory]]:
    """Yield the best first, sorting a page at a time, since one page is usually enough."""
    done, count = 0, _PAGE
    while rows := scoring.index.best(scores, count)[done:]:
        for row in rows:
            yield scores.item(row), scoring.memory(row)
        done, count = count, count * 4


def _claim(hit: Hit) -> Hashable:
    """Return a key for near-duplicates. It ignores filler, but not "not", numbers or names."""
    memory = hit.memory
    day = memory.valid_from or (memory.kind == "episode" and memory.said_at.date())
    said = same_text(without_filler(memory.text.lower()))
    return said, memory.speaker, memory.field, day, hit.past
