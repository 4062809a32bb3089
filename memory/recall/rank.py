"""Merge the scores of several indexes into one order, and drop near-duplicates."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from heapq import merge

from ..language.asking import without_filler
from ..language.text import same_text
from ..record import Memory
from .hit import Hit
from .index import Index, Scores
from .query import Query
from .scoring import Scoring

Keep = Callable[[Memory], bool]
Gist = Callable[[Hit], Hashable]
"""Of the hits that have the same gist, only the best is given."""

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
            if index.visible(query.now, past=query.past, over=query.past_tense).any():
                outside = (nearest, linked) if place == 0 else (None, None)
                self._scorings.append(Scoring(index, query, vector, baseline, *outside))

    def hits(self, limit: int, keep: Keep | None = None) -> list[Hit]:
        """The best matches, best first, each with its reasons. Only those to `keep`, if given."""
        return list(self.each_hit(limit, _gist, keep))

    def each_hit(self, limit: int, gist_of: Gist, keep: Keep | None = None) -> Iterator[Hit]:
        """The same, with each worked out only when it is asked for."""
        spare = 4 * limit + 20  # some will be duplicates
        sources = [map(s.hit, s.index.best(_kept(s, keep), spare)) for s in self._scorings]
        gists: set[Hashable] = set()
        for hit in merge(*sources, key=lambda hit: -hit.score):
            if (gist := gist_of(hit)) not in gists:
                gists.add(gist)
                yield hit
            if len(gists) >= limit:
                break

    def standing(self) -> list[Memory]:
        """The profile and the pinned memories, the user's own first."""
        return [memory for s in self._scorings for memory in s.index.standing(self._now)]

    def next_best(self, *, matched: bool) -> Iterator[Memory]:
        """Every visible memory but the playbooks, best first, whether it matches or not."""
        sources = [_in_order(s, s.background_scores(matched)) for s in self._scorings]
        for _, memory in merge(*sources, key=lambda scored: -scored[0]):
            yield memory


def _kept(scoring: Scoring, keep: Keep | None) -> Scores:
    if keep is None:
        return scoring.scores
    wanted = {id_: 1.0 for id_, memory in scoring.index.memories.items() if keep(memory)}
    return scoring.scores * scoring.index.spread(wanted)


def _in_order(scoring: Scoring, scores: Scores) -> Iterator[tuple[float, Memory]]:
    """Sorted a page at a time, since a budget seldom holds more than the first."""
    done, count = 0, _PAGE
    while rows := scoring.index.best(scores, count)[done:]:
        for row in rows:
            yield scores.item(row), scoring.memory(row)
        done, count = count, count * 4


def _gist(hit: Hit) -> Hashable:
    """Equal only when nothing but filler differs: "not", a number or a name keeps two apart."""
    memory = hit.memory
    day = memory.valid_from or (memory.kind == "episode" and memory.said_at.date())
    said = same_text(without_filler(memory.text.lower()))
    return said, memory.speaker, memory.field, day, hit.past
