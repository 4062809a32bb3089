"""Put together what a model is told: for a turn, or when it asks for more. Nothing here waits."""

from collections.abc import Collection
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import islice

import numpy as np

from ..language.review import sensitive_topic
from ..language.text import count_tokens
from ..options import MemoryLimits
from ..record import Memory
from .budget import fill
from .index import Index
from .passages import Lines, Passages
from .prepared import PreparedSearch
from .prompt_block import Recall
from .rank import in_turn
from .scoring import as_of, searched

_LINE_TOKENS = 5  # what a line costs beside its text
_DAYS_BEHIND, _DAYS_AHEAD = 3, 21
_MOST_VERSIONS = 6
_RUNNERS_UP = 5
_HITS_FOR_A_PART = 3
_HITS_ON_REQUEST = 40


def for_a_turn(
    search: PreparedSearch,
    limits: MemoryLimits,
    thread: str,
    seen: Collection[str],
    *,
    with_ids: bool,
) -> Recall:
    """A new thread also gets the latest exchanges, and the events around today."""
    passages = Passages(search, limits.sensitive_topics, seen)
    earlier = max(len(seen) // 2, passages.count_in(thread))
    # A first message is often just a greeting, and "Where were we?" comes second.
    is_new = earlier == 0 or (earlier == 1 and search.query.is_question)
    ranking = search.rank()
    matches = [search.hits(ranking, limits.recall_limit)]
    matches += [part.rank().hits(_HITS_FOR_A_PART) for part in search.parts]
    floor = limits.relevance_floor
    relevant = in_turn([hit for hit in hits if hit.relevance >= floor] for hits in matches)
    hits = list({hit.id: hit for hit in relevant}.values())[: limits.recall_limit]
    tokens = limits.memory_tokens
    spare = tokens - _size_of_memories(search)[1]  # exchanges get what the memories do not need
    lines = passages.matching(max(tokens // 4, spare), tokens // 4, fill=limits.fills_budget)
    recall = fill(
        [memory for memory in ranking.standing() if memory.pinned or not memory.private],
        hits,
        ranking.next_best(matched=bool(hits)),
        limits,
        conversations=[line for _, line in _oldest_first(lines)],
        events=_events_near_today(search) if is_new else (),
        versions=partial(_other_versions, search),
        with_ids=with_ids,
    )
    if is_new:  # these may go past the budget, since they say nothing about this message
        spare -= count_tokens("".join(recall.conversations))
        lines = passages.latest(max(tokens // 7, min(spare, tokens // 4))) | lines
    shown = {memory["id"] for memory in (*recall.memories, *recall.background)}
    others = (m.id for m in ranking.next_best(matched=bool(hits)) if m.id not in shown)
    runners_up = [{"id": id_, "why": ranking.why(id_)} for id_ in islice(others, _RUNNERS_UP)]
    recall = replace(recall, runners_up=runners_up)
    if limits.reflects and search.head and (overview := search.head.overview):
        topics = limits.sensitive_topics  # they may have been set since it was written
        allowed = [line for line in overview.lines if not sensitive_topic(line, topics)]
        recall = replace(recall, overview=[f"As of {overview.at:%Y-%m-%d}:", *allowed])
    return _completed(recall, search, passages, lines, limits)


def on_request(search: PreparedSearch, limits: MemoryLimits, tokens: int) -> Recall:
    """As much on the query as fits in `tokens`, without what every prompt already holds."""
    limits = MemoryLimits(memory_tokens=tokens, sensitive_topics=limits.sensitive_topics)
    passages, ranking = Passages(search, limits.sensitive_topics), search.rank()
    hits = [hit for hit in ranking.hits(_HITS_ON_REQUEST) if hit.memory.kind != "procedure"]
    lines = passages.on_request(max(tokens // 3, tokens - _size_of_memories(search)[1]))
    recall = fill(
        [],
        [] if search.query.no_topic else hits,
        ranking.next_best(matched=not search.query.no_topic),
        limits,
        conversations=[line for _, line in _oldest_first(lines)],
        versions=partial(_other_versions, search),
    )
    return replace(_completed(recall, search, passages, lines, limits), steady_ids=[])


def _completed(
    recall: Recall, search: PreparedSearch, passages: Passages, lines: Lines, limits: MemoryLimits
) -> Recall:
    """With its exchanges, the search's warnings, and the count of what did not fit.

    Whether anything is left out depends on the user's size and not on the message, so that a tool
    for the rest is offered on every turn, and a provider's cache holds.
    """
    count, tokens = _size_of_memories(search)
    exchanges = np.minimum(passages.sizes(), limits.memory_tokens // 4) + _LINE_TOKENS
    left_out = 0
    if tokens + exchanges.sum() > limits.memory_tokens:
        memories = [m for m in (*recall.memories, *recall.background) if m["kind"] != "procedure"]
        left_out = count + len(exchanges) - len(memories) - len(lines)
    return replace(
        recall,
        conversations=[line for _, line in _oldest_first(lines)],
        passage_ids=[passage.id for passage, _ in _oldest_first(lines)],
        warnings=[*search.warnings, *recall.warnings],
        timezone=search.timezone,
        left_out=max(left_out, 0),
    )


def _oldest_first(lines: Lines) -> list[tuple[Memory, str]]:
    return sorted(lines.values(), key=lambda each: each[0].said_at)


def _size_of_memories(search: PreparedSearch) -> tuple[int, int]:
    """How many memories the search covers, history included, and about how many tokens."""
    count = tokens = 0
    for index in search.indexes:
        sizes = index["tokens"][searched(index, search.query) & ~index["playbook"]]
        count, tokens = count + len(sizes), tokens + int(sizes.sum())
    return count, tokens + count * _LINE_TOKENS


def _events_near_today(search: PreparedSearch) -> list[Memory]:
    """The current memories of what happens around today, nearest first."""
    now, events = search.query.now, []
    today = now.date()
    recently = (now - timedelta(days=_DAYS_BEHIND)).timestamp()
    for index in search.indexes:
        visible, days = index.visible(now), index["day"] - today.toordinal()
        dated = (days >= -_DAYS_BEHIND) & (days <= _DAYS_AHEAD)
        undated = index["episode"] & (index["day"] == 0) & (index["said"] >= recently)
        events += index.at(visible & (dated | undated))
    return sorted(events, key=lambda m: abs((m.valid_from or m.said_at.date()) - today))


def _other_versions(search: PreparedSearch, memory: Memory) -> list[Memory]:
    """The values that a memory replaced. One that is history also brings what came after it."""
    for index in search.indexes:
        if memory.id in index.memories:
            versions = [
                *_what_followed(index, memory),
                *index.earlier_values(memory, _MOST_VERSIONS),
            ]
            now = search.query.now
            return [as_of(m, now) for m in versions if m.status in {"current", "replaced"}]
    return []


def _what_followed(index: Index, memory: Memory) -> list[Memory]:
    """A memory's successors, latest first, or else what was said in the message that ended it."""
    later = list[Memory]()
    while len(later) < _MOST_VERSIONS and memory.status == "replaced":
        if not (successor := index.memories.get(memory.replaced_by or memory.ended_by)):
            ending = next((e for e in reversed(memory.events) if e.action == "ended"), None)
            if ending and ending.message:
                said = [m for m in index.of_message(ending.message) if m.thread == ending.thread]
                return [*said[:2], *later]
            break
        later.insert(0, memory := successor)
    return later
