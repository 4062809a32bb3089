"""Following relations from the names in a query: "my sister's employer" is two away."""

from ..language.terms import terms
from ..language.text import fold
from ..record import Memory
from .entities import HUB, USER, edges
from .index import Index
from .query import Query


def named(index: Index, query: Query) -> list[str]:
    """The names in a query, and those it reaches by a relation: "my sister" gives "mia"."""
    found = index.links.among(query.entities)
    for key in index.links.among(f"my {term}" for term in query.terms):
        for memory in _holding(index, key, query):
            for subject, relation, target in memory.relations:
                ends = {fold(subject), fold(target)}
                if USER in ends and set(terms(relation)) <= query.terms.keys():
                    found |= ends if terms(relation) else set()
    return sorted(found - {USER, ""})


def traverse(index: Index, query: Query) -> dict[str, int]:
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


def _holding(index: Index, key: str, query: Query) -> list[Memory]:
    visible = index.visible(query.now)
    return [index.memories[id_] for id_ in index.links.get(key) if visible[index.rows[id_]]]
