"""Searching a list of memories for a person, who expects nonsense to match nothing."""

from memory import Hit, Json, Memory, UserMemory

_RANKED = 400  # playbooks and spaces are searched too, and take places among the hits


async def matches(
    chosen: UserMemory, listed: list[Memory], query: str, kind: str, floor: float
) -> list[Json | Memory]:
    """Return all of `listed` that hold the query or one of its terms, or are relevant.

    The best come first, with their scores. The rest keep the list's order, since explaining a
    score for each of many thousands would take seconds.
    """
    hits = await chosen.search(query, limit=_RANKED, kind=kind or None)
    containing = await chosen.ids_containing(query, kind=kind)
    by_id = {memory.id: memory for memory in listed}
    ranked = [
        with_reasons(by_id.pop(hit.id), hit)
        for hit in hits
        if hit.id in by_id and (hit.relevance >= floor or hit.id in containing)
    ]
    return [*ranked, *(memory for id_, memory in by_id.items() if id_ in containing)]


def with_reasons(memory: Memory, hit: Hit) -> Json:
    return {**memory.to_json(), "score": hit.score, "why": hit.why}


def names_in(memory: Memory) -> list[str]:
    ends = (name for subject, _, object_ in memory.relations for name in (subject, object_))
    return list(dict.fromkeys([*memory.entities, *ends]))
