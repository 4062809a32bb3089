"""Choose the past exchanges that a message needs. docs/conversations.md has the rules."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from ..language.forgetting import particulars
from ..language.looking_back import ADVICE_WORDS, asks_what_was_said
from ..language.review import sensitive_topic
from ..language.sentences import sentences
from ..language.terms import terms
from ..language.text import clip, count_tokens
from ..record import Memory
from ..storage.head import Json
from ..storage.passages import said_in
from .index import Index, Scores
from .query import Query
from .rank import Ranking

FLOOR = 0.4
"""The relevance that a passage needs to reach a prompt. Passages are long, and match by chance."""
_MOST = 8  # the budget holds fewer, unless they are short
_MOST_FOUND = 100
_SPARE = 4  # some of the best may be hidden
_ADVICE = dict.fromkeys(terms(ADVICE_WORDS), 0.3)
_OVERHEAD = 20  # tokens of a line's date and names
_SHORTEST = 60  # clipped below this, a passage says nothing


@dataclass(frozen=True)
class PassageSearch:
    """One query against one user's passages."""

    passages: Index
    memories: Index
    query: Query
    vector: Scores | None
    sensitive_topics: str
    seen: Collection[str]
    """The ids of the passages that the model already has, in its window."""
    queued: Collection[str]
    """The ids of those that wait for the extractor, which may hold a memory from them."""
    baseline: float = 0

    def lines(self, tokens: int) -> list[str]:
        """For a prompt: those above the floor, best first, within `tokens`."""
        found = list(islice(self._found(_MOST, FLOOR), _MOST))
        lines = []
        for place, (passage, outdated) in enumerate(found, 1):
            share = tokens if place == len(found) else max(tokens * 2 // 3, _SHORTEST)
            line = _line(_shown(passage, outdated, self.query, max(share, _SHORTEST) - _OVERHEAD))
            if (cost := count_tokens(f"{line}\n")) <= tokens:
                lines.append(line)
                tokens -= cost
        return lines

    def found(self) -> "FoundPassages":
        """As many as a search can ask for, with no floor."""
        return FoundPassages(list(islice(self._found(_MOST_FOUND, 0), _MOST_FOUND)), self.query)

    def _found(self, limit: int, floor: float) -> Iterator[tuple[Memory, bool]]:
        """Each passage that may be shown, and whether it is outdated."""
        unsettled, hidden = None, {*self.seen, *self.queued}
        for passage in self._ranked(limit + _SPARE + len(hidden), floor):
            if passage.id in hidden or (self.sensitive_topics and self._is_sensitive(passage)):
                continue
            if unsettled is None:
                unsettled = self._unsettled()
            if not any(m.status == "held" and _repeats(passage, m) for m in unsettled):
                ended = any(m.status != "held" and _outdates(m, passage) for m in unsettled)
                yield passage, ended or self._is_corrected(passage)

    def _is_sensitive(self, passage: Memory) -> bool:
        """It names a topic, or its turn gave or recalled a memory that the extractor flagged."""
        flagged = any(memory.doubtful for memory in self._memories_of(passage))
        return flagged or bool(sensitive_topic(passage.text, self.sensitive_topics))

    def _is_corrected(self, passage: Memory) -> bool:
        events = (event for memory in self._memories_of(passage) for event in memory.events)
        return any(event.action == "edited" and event.at > passage.said_at for event in events)

    def _memories_of(self, passage: Memory) -> list[Memory]:
        """Those that its turn gave, and those that it recalled."""
        given = [m for m in self.memories.of_message(passage.message) if said_in(m, passage)]
        return [*given, *filter(None, map(self.memories.memories.get, passage.replaces))]

    def _ranked(self, count: int, floor: float) -> Iterator[Memory]:
        """A question about what was said needs no floor, and falls back on the latest exchanges."""
        index, query, latest = self.passages, self.query, []
        if asks_what_was_said(query.text):
            query, floor = replace(query, terms=_ADVICE | query.terms), 0
            wanted = index.visible(query.now)
            if query.period:
                wanted &= index.during(query.period, query.now)
            latest = [index.ids[row] for row in index.best(index["said"] * wanted, count)]
        query = replace(query, overview=False)
        ranking = Ranking([index], query, self.vector, baseline=self.baseline)
        hits = ranking.each_hit(count, lambda hit: hit.memory.text.casefold())
        given = set()
        for id_ in chain((hit.id for hit in hits if hit.relevance >= floor), latest):
            if (text := index.memories[id_].text.casefold()) not in given:
                given.add(text)
                yield index.memories[id_]

    def _unsettled(self) -> list[Memory]:
        """The memories that wait for review, or have stopped being true."""
        index = self.memories
        ids = (index.ids[row] for row in np.flatnonzero(~index.visible(self.query.now)))
        return [index.memories[i] for i in ids if i and index.memories[i].status != "archived"]


@dataclass(frozen=True)
class FoundPassages:
    """The best passages of a search, each with whether it is outdated."""

    passages: list[tuple[Memory, bool]]
    query: Query

    def best(self, limit: int, tokens: int) -> list[Json]:
        """The first `limit` of them, each cut to `tokens`."""
        return [_shown(*found, self.query, tokens) for found in self.passages[:limit]]


def _shown(passage: Memory, outdated: bool, query: Query, tokens: int) -> Json:
    asked, _, reply = passage.text.partition("\n")
    asked = _excerpt(asked, query, max(tokens // 3, tokens - count_tokens(reply)))
    return {
        "thread": passage.thread,
        "said": passage.said_at.date().isoformat(),
        "user": asked,
        "assistant": _excerpt(reply, query, tokens - count_tokens(asked)),
        "outdated": outdated,
    }


def _excerpt(text: str, query: Query, tokens: int) -> str:
    """A text that is too long is shown from the sentence that matches best."""
    if count_tokens(text) <= tokens:
        return text
    parts, weights = list(sentences(text)), query.terms
    matches = [sum(weights.get(term, 0) for term in set(terms(part))) for part in parts]
    start = matches.index(max(matches))
    if count_tokens("".join(parts[: start + 2])) < tokens:
        start = 0
    return clip("[…] " * bool(start) + "".join(parts[start:]).strip(), tokens)


def _line(shown: Json) -> str:
    """The words hold no double quote or tag, so a user's cannot pass for the assistant's."""
    asked, reply = (shown[who].replace('"', "'") for who in ("user", "assistant"))
    line = f'{shown["said"]}{" outdated" * shown["outdated"]}: user "{asked}"'
    return " ".join((f'{line} you "{reply}"' if reply else line).replace("<", "&lt;").split())


def _repeats(passage: Memory, memory: Memory) -> bool:
    """It is where the memory was said, or it shares a word with it in the same thread."""
    if said_in(memory, passage):
        return True
    nearby = memory.thread == passage.thread
    return nearby and not particulars(memory.text).isdisjoint(terms(passage.text))


def _outdates(memory: Memory, passage: Memory) -> bool:
    if said_in(memory, passage):
        return True
    # The turn that ended a memory recalled it too, and is the news.
    return memory.id in passage.replaces and not any(
        (event.thread, event.message) == (passage.thread, passage.message)
        for event in memory.events
    )
