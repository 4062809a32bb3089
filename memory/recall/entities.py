"""The people, places and things that memories name, and the relations between them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import TYPE_CHECKING

from ..language.terms import terms
from ..language.text import fold
from ..record import Memory
from .query import Query

if TYPE_CHECKING:
    from .index import Index

USER = "user"
"""Related to everything, so never a name and never a step on a path."""
HUB = 100
"""A name in more memories than this singles none of them out, and is left to keywords."""


def names(memory: Memory) -> set[str]:
    """The entities of a memory and the ends of its relations, each under `fold`."""
    ends = [end for subject, _, target in memory.relations for end in (subject, target)]
    return set(map(fold, (*memory.entities, *ends))) - {USER, ""}


def edges(memory: Memory) -> list[tuple[str, str]]:
    """The pairs of names that a memory relates. A path may follow one in either direction."""
    others = [relation for relation in memory.relations if USER not in relation[::2]]
    pairs = [(fold(subject), fold(target)) for subject, _, target in others]
    return [pair for pair in pairs if not {USER, ""} & set(pair)]


class Links:
    """Memory ids by name, and by "my " + each term of a relation to the user."""

    def __init__(self) -> None:
        self._ids: dict[str, set[str]] = defaultdict(set)

    def add(self, memories: Iterable[Memory]) -> None:
        keys = cache(partial(_keys, normal=cache(fold), split=cache(terms)))  # names recur
        for memory in memories:
            for part in memory.entities + memory.relations:
                for key in keys(part):
                    self._ids[key].add(memory.id)

    def remove(self, memory: Memory) -> None:
        for part in memory.entities + memory.relations:
            for key in _keys(part, fold, terms):
                self._ids[key].discard(memory.id)
                if not self._ids[key]:
                    del self._ids[key]

    def get(self, key: str) -> Iterable[str]:
        ids = self._ids.get(key, ())
        return ids if len(ids) <= HUB else ()

    def among(self, keys: Iterable[str]) -> set[str]:
        return self._ids.keys() & keys if self._ids else set()


def named(index: "Index", query: Query) -> list[str]:
    """The names in a query, and those it reaches by a relation: "my sister" gives "mia"."""
    found = index.links.among(query.entities)
    for key in index.links.among(f"my {term}" for term in query.terms):
        for memory in _holding(index, key, query):
            for subject, relation, target in memory.relations:
                ends = {fold(subject), fold(target)}
                if USER in ends and set(terms(relation)) <= query.terms.keys():
                    found |= ends if terms(relation) else set()
    return sorted(found - {USER, ""})


def traverse(index: "Index", query: Query) -> dict[str, int]:
    """For each memory, the relations between a name in it and one in the query: 0, 1 or 2."""
    hops: dict[str, int] = {}
    reached = named(index, query)
    seen = set(reached)
    for hop in range(3):
        memories = [memory for name in reached for memory in _holding(index, name, query)]
        hops = dict.fromkeys((memory.id for memory in memories), hop) | hops
        if hop == 2 or len(hops) > HUB:
            break
        onward = [pair for memory in memories for pair in edges(memory) if seen & set(pair)]
        reached = list({name for pair in onward for name in pair} - seen)
        seen.update(reached)
    return hops


def _holding(index: "Index", key: str, query: Query) -> list[Memory]:
    statuses = ("current", "replaced") if query.past else ("current",)
    memories = (index.memories[id] for id in index.links.get(key))
    return [m for m in memories if m.status in statuses and not m.expired(query.now)]


def _keys(
    part: str | tuple[str, str, str],
    normal: Callable[[str], str],
    split: Callable[[str], list[str]],
) -> set[str]:
    """Of one entity, or one relation."""
    if isinstance(part, str):
        return {normal(part)} - {USER, ""}
    ends = {normal(part[0]), normal(part[2])}
    return ends - {USER, ""} | {f"my {term}" for term in split(part[1]) if USER in ends}
