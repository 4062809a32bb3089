"""Route a query, merge the hits of the indexes, and drop near-duplicates."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import datetime
from heapq import merge

import numpy as np

from ..language.text import words
from .digest import digests
from .hit import Hit
from .index import Index, Scores
from .query import Query
from .scoring import Scoring

_FILLER = re.compile(
    r"\b(?:an?(?= \w)|the|really|very|just|also|i|user)\b|用户|非常|[我的很也啊呀呢]"
)


def rank(
    indexes: Sequence[Index],
    query: Query,
    vector: Scores | None,
    *,
    now: datetime,
    limit: int,
    nearest: Mapping[str, float] | None = None,
    linked: Mapping[str, int] | None = None,
) -> list[Hit]:
    """The best hits, best first. The first index is the user's own.

    `nearest` (id to cosine) and `linked` (id to hops) come from outside databases, and stand in
    for the vectors and relations of the user's index.
    """
    own, spare = indexes[0], 4 * limit + 20  # some will be duplicates
    sources = [_searched(own, query, vector, now, spare, nearest, linked)]
    sources += [_searched(index, query, vector, now, spare) for index in indexes[1:]]
    if query.route == "overview":
        sources = [_overview(own, now, spare)]
    elif query.route == "conversation":
        sources.append(iter(digests(own, query)))
    hits: dict[Hashable, Hit] = {}
    for hit in merge(*sources, key=lambda hit: -hit.score):
        hits.setdefault(_gist(hit), hit)
        if len(hits) >= limit:
            break
    return list(hits.values())


def _searched(
    index: Index,
    query: Query,
    vector: Scores | None,
    now: datetime,
    count: int,
    nearest: Mapping[str, float] | None = None,
    linked: Mapping[str, int] | None = None,
) -> Iterator[Hit]:
    if index.visible(now, past=query.past).any():
        scoring = Scoring(index, query, vector, now, nearest, linked)
        yield from map(scoring.hit, index.best(scoring.scores, count))


def _overview(index: Index, now: datetime, count: int) -> Iterator[Hit]:
    visible = index.visible(now)
    years = np.maximum(now.timestamp() - index["said"], 0) / (365 * 86_400)
    scores = (index["importance"] + index["standing"] + 0.3 / (1 + years)) * visible
    for row in index.best(scores, count):
        why = ("overview: important or recent",)
        yield Hit(index.memories[index.ids[row]], float(scores[row]), 0.8, why)


def _gist(hit: Hit) -> Hashable:
    """Equal only when nothing but filler differs: "not", a number or a name keeps two apart."""
    memory = hit.memory
    day = memory.valid_from or (memory.kind == "episode" and memory.said_at.date())
    return (
        *words(_FILLER.sub(" ", memory.text.lower())),
        memory.speaker,
        memory.field,
        day,
        hit.past,
    )
