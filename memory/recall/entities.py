"""The people, places and things that memories name, and the relations between them."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache, partial

from ..language.terms import terms
from ..language.text import fold
from ..record import Memory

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


def _keys(
    part: str | tuple[str, str, str],
    normal: Callable[[str], str],
    split: Callable[[str], list[str]],
) -> set[str]:
    """Return the lookup keys of one entity or one relation."""
    if isinstance(part, str):
        return {normal(part)} - {USER, ""}
    ends = {normal(part[0]), normal(part[2])}
    return ends - {USER, ""} | {f"my {term}" for term in split(part[1]) if USER in ends}
