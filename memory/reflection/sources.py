"""Choose what reflection may read. Nothing here is async, so the indexes cannot change."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from ..language.text import count_tokens
from ..recall.index import Index
from ..recall.passage_rules import PassageRules, is_sensitive
from ..recall.query import analyse
from ..recall.rank import Ranking, in_turn
from ..record import Memory
from ..storage.head import Head
from ..storage.passages import lines_of
from .prompt import Sources, line_for

_MEMORY_TOKENS = 800
_REBUILD_TOKENS = 2000  # of memories, and half as many of gists, when there is no overview
_RELATED = 4  # for each new memory, the older ones that it may have made stale


class ReadableSources:
    """The user's own memories and passages, without those that are private, hidden or shared."""

    def __init__(
        self, head: Head, own: Index, team: Index, passages: Index, now: datetime, topics: str
    ) -> None:
        self._head, self._own, self._passages = head, own, passages
        self.now, self._topics = now, topics
        # With no space among the indexes, a reply that drew on one is not visible.
        self._rules = PassageRules([own, team], now, topics)

    def unread(self, *, older_too: bool = False) -> list[Memory]:
        """The exchanges to read, oldest first. `older_too` adds those that no turn marked."""
        index = self._passages
        rows = ~index["reflected"] if older_too else index["unread"]
        return list(filter(self.allows, index.at(rows)))

    def allows(self, passage: Memory) -> bool:
        """Whether it is stored as it is, has no known mistake, and any prompt could show it all."""
        stored = self._passages.memories.get(passage.id) == passage
        waiting = passage.id in self._head.queued
        visible = stored and not waiting and self._rules.visible_part(passage) == passage
        return visible and not self._rules.holds_a_mistake(passage)

    def whole_exchanges(self, ids: Sequence[str]) -> list[Memory]:
        """These passages, or none unless each one exists, has its reply and may be read."""
        found = [self._passages.memories.get(id_) for id_ in ids]
        whole = [each for each in found if each and lines_of(each)[1] and self.allows(each)]
        return whole if len(whole) == len(ids) else []

    def sources(self, exchanges: Sequence[Memory]) -> Sources:
        """The exchanges, with their memories and older ones like them."""
        own, overview = self._own, self._head.overview
        new = [memory for passage in exchanges for memory in self._rules.given(passage)]
        related = in_turn(self._related(memory) for memory in new)
        memories: Iterable[Memory] = chain(new, related)
        if overview:
            return Sources(
                exchanges, self._within_budget(memories, _MEMORY_TOKENS), overview.lines, []
            )

        anything = replace(analyse("", now=self.now), no_topic=True)
        important = Ranking([own], anything, None).next_best(matched=False)
        memories = chain(own.standing(self.now), memories, important)
        earlier, tokens = list[Memory](), _REBUILD_TOKENS // 2
        for passage in filter(self.allows, reversed(self._passages.at(self._passages["has_gist"]))):
            if (tokens := tokens - count_tokens(passage.gist)) < 0:
                break
            if not self._rules.is_outdated(passage):
                earlier.insert(0, passage)
        return Sources(exchanges, self._within_budget(memories, _REBUILD_TOKENS), [], earlier)

    def _related(self, memory: Memory) -> list[Memory]:
        query = replace(analyse(memory.indexed_text, now=self.now), period=None, no_topic=False)
        hits = Ranking([self._own], query, self._own.vector_of(memory)).hits(1 + _RELATED)
        return [hit.memory for hit in hits]

    def _within_budget(self, memories: Iterable[Memory], tokens: int) -> list[Memory]:
        """The first of the memories that may be read, within `tokens`, oldest first."""
        chosen: dict[str, Memory] = {}
        for memory in memories:
            hidden = memory.private or is_sensitive(memory, self._topics)
            if memory.id in chosen or hidden or memory.status_at(self.now) != "current":
                continue
            if (tokens := tokens - count_tokens(line_for(memory))) < 0:
                break
            chosen[memory.id] = memory
        return sorted(chosen.values(), key=lambda memory: memory.last_said_at)
