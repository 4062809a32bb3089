"""Choose the past exchanges that a message needs. docs/reference/conversations.md has the rules."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from ..language.excerpts import excerpt
from ..language.terms import terms
from ..language.text import count_tokens
from ..record import Memory
from ..storage.head import Json
from ..storage.passages import lines_of
from .index import Index, Mask, Scores
from .passage_rules import PassageRules
from .prepared import PreparedSearch
from .rank import in_turn
from .scoring import Scoring, searched

FLOOR = 0.4
"""The relevance that an excerpt needs to reach a prompt. Passages are long, and match by chance."""
_LATEST = 6
_MOST_EXCERPTS = 8
_OVERHEAD = 20  # tokens of a line's date and names
_SHORTEST = 60  # clipped below this, an excerpt says nothing
_SPARE = 12  # some of the best may be hidden
_MISSES = 4  # the room is full once this many lines have not fitted

Lines = dict[str, tuple[Memory, str]]
"""Passages with their lines for a prompt, by the passage's text, so that a repeat is shown once."""


class Passages:
    """One search of a user's passages. It holds scores, so do not keep it across an `await`."""

    def __init__(
        self, search: PreparedSearch, sensitive_topics: str, seen: Collection[str] = ()
    ) -> None:
        self._search, self._index = search, search.past or Index([], "")
        queued = search.head.queued if search.head else ()
        self._rules = PassageRules(search.indexes, search.query.now, sensitive_topics)
        # A message that waits for the extractor may yet give a memory that is held or private.
        hidden = self._index.spread(dict.fromkeys([*seen, *queued], 1)) > 0
        self._rows = searched(self._index, search.query) & ~hidden
        self._scorings = [
            Scoring(self._index, replace(each.query, no_topic=False), each.vector, each.baseline)
            for each in (search, *search.parts)
            if self._rows.any()
        ]

    def count_in(self, thread: str) -> int:
        number = self._index.threads.get(thread)
        return int(np.count_nonzero(self._index["thread"] == number)) if number else 0

    def sizes(self) -> NDArray[np.int64]:
        """The tokens of each passage that the model does not have yet, or of its gist."""
        sizes: NDArray[np.int64] = self._index["tokens"][self._rows]
        return sizes

    def matching(self, tokens: int, for_excerpts: int, *, fill: bool) -> Lines:
        """The best exchanges that fit in `tokens`, of which excerpts may take `for_excerpts`.

        An exchange with no gist is shown as an excerpt, if it reaches the floor. A gist is short,
        so with `fill` it needs no match.
        """
        count = tokens // 10
        gists = self._best(count, floor=0 if fill else FLOOR, gists=True)
        unmatched = self._newest(count, self._index["has_gist"]) if fill else ()
        excerpts = self._best(_MOST_EXCERPTS, floor=FLOOR, gists=False)
        rows = chain(in_turn([gists, gists, excerpts]), unmatched)  # two gists to an excerpt
        return self._fitted(self._allowed(rows), tokens, for_excerpts, for_excerpts * 2 // 3)

    def on_request(self, tokens: int) -> Lines:
        """The best exchanges with no floor or, with no topic, the latest. Excerpts are short."""
        rows = self._newest if self._search.query.no_topic else self._best
        return self._fitted(self._allowed(rows(tokens // 10)), tokens, tokens, 2 * _SHORTEST)

    def latest(self, tokens: int) -> Lines:
        """The last few exchanges, whatever they were about."""
        newest = islice(self._allowed(self._newest(_SPARE)), _LATEST)
        return self._fitted(newest, tokens, tokens, tokens // 2)

    def _fitted(
        self, passages: Iterable[Memory], tokens: int, for_excerpts: int, longest: int
    ) -> Lines:
        """The lines that fit in `tokens`, with no excerpt over `longest`."""
        chosen = Lines()
        misses = 0
        for passage in passages:
            room = tokens if passage.gist else min(tokens, for_excerpts)
            if (text := passage.text.casefold()) in chosen:
                continue
            size = max(min(longest, room), _SHORTEST) - _OVERHEAD
            too_long = not passage.gist and room < size < count_tokens(passage.text)
            line = "" if too_long else self._line(passage, size)
            if line and (cost := count_tokens(line)) <= room:
                chosen[text] = passage, line
                tokens -= cost
                for_excerpts -= 0 if passage.gist else cost
            elif (misses := misses + 1) >= _MISSES:
                break
        return chosen

    def best(self, limit: int, tokens: int) -> list[Json]:
        """The best matches with no floor, each within `tokens`.

        A question such as "What did you suggest?" shares no word with its answer, so after the
        matches it gets the latest exchanges.
        """
        spare, asks = limit + _SPARE, self._search.query.is_question
        found = self._allowed(chain(self._best(spare), self._newest(spare) if asks else ()))
        distinct: dict[str, Memory] = {}
        for passage in found:
            distinct.setdefault(passage.text.casefold(), passage)
        return [self._shown(passage, tokens) for passage in islice(distinct.values(), limit)]

    def _best(self, count: int, *, floor: float = 0, gists: bool | None = None) -> Iterator[int]:
        """The rows that match best, for each of the message's questions in turn."""
        rows = self._rows if gists is None else self._rows & (self._index["has_gist"] == gists)

        def for_one(scoring: Scoring) -> Iterator[int]:
            best = self._index.best(scoring.scores * rows, count)
            return (row for row in best if not floor or scoring.hit(row).relevance >= floor)

        return in_turn(map(for_one, self._scorings))

    def _newest(self, count: int, among: Mask | bool = True) -> list[int]:
        said: Scores = self._index["said"] * self._rows * among
        return self._index.best(said, count)

    def _allowed(self, rows: Iterable[int]) -> Iterator[Memory]:
        """As much of each passage as may be shown. A private one needs a real match."""
        for row in rows:
            passage = self._rules.visible_part(self._index.memories[self._index.ids[row]])
            if passage and (not passage.private or self._really_matches(row)):
                yield passage

    def _really_matches(self, row: int) -> bool:
        has_topic = not self._search.query.no_topic
        return has_topic and any(each.direct_relevance(row) >= FLOOR for each in self._scorings)

    def _shown(self, passage: Memory, tokens: int) -> Json:
        asked, reply, attached = lines_of(passage)
        weights = self._search.query.terms
        attached = excerpt(attached, weights, tokens // 2)
        tokens -= count_tokens(attached)
        asked = excerpt(asked, weights, max(tokens // 3, tokens - count_tokens(reply)))
        return {
            "thread": passage.thread,
            "said": passage.said_at.date().isoformat(),
            "user": asked,
            "assistant": excerpt(reply, weights, tokens - count_tokens(asked)),
            **({"attached": attached} if attached else {}),
            "gist": passage.gist,
            "outdated": self._rules.is_outdated(passage),
            "private": passage.private,
        }

    def _line(self, passage: Memory, tokens: int) -> str:
        """The words hold no double quote or tag, so a user's cannot pass for the assistant's."""
        words = passage.gist.replace('"', "'")
        if not words:
            shown = self._shown(passage, tokens)
            asked, reply = (shown[who].replace('"', "'") for who in ("user", "assistant"))
            words = f'user "{asked}" you "{reply}"' if reply else f'user "{asked}"'
        weights, attached = self._search.query.terms, lines_of(passage)[2]
        if attached and (not passage.gist or weights.keys() & terms(attached)):
            words += ' attached "{}"'.format(
                excerpt(attached, weights, tokens // 2).replace('"', "'")
            )
        notes = " outdated" * self._rules.is_outdated(passage) + " private" * passage.private
        line = f"{passage.said_at.date().isoformat()}{notes}: {words}"
        return " ".join(line.replace("<", "&lt;").split())
