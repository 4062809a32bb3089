"""Searching a list of memories for a person, who expects nonsense to match nothing."""

from memory import Hit, Json, Memory, UserMemory, fold, terms

_SHARED = 200  # playbooks and spaces are searched too, and take places among the hits


async def matches(
    chosen: UserMemory, listed: list[Memory], query: str, kind: str, floor: float
) -> list[Json]:
    """All of `listed` that hold the query or one of its terms, or are relevant. The best first."""
    by_id, wanted, folded = {memory.id: memory for memory in listed}, set(terms(query)), fold(query)

    def is_match(hit: Hit) -> bool:
        return hit.relevance >= floor or not wanted.isdisjoint(terms(hit.text))

    hits = await chosen.search(query, limit=len(listed) + _SHARED, kind=kind or None)
    ranked = {hit.id: hit for hit in hits if hit.id in by_id and is_match(hit)}
    # Ranking knows whole words alone, and drops a memory that nearly repeats a better one.
    others = [m for m in listed if m.id not in ranked and folded and folded in fold(m.text)]
    return [
        *(with_reasons(by_id[id_], hit) for id_, hit in ranked.items()),
        *map(Memory.to_json, others),
    ]


def with_reasons(memory: Memory, hit: Hit) -> Json:
    return {**memory.to_json(), "score": hit.score, "why": hit.why}


def names_in(memory: Memory) -> list[str]:
    ends = (name for subject, _, object_ in memory.relations for name in (subject, object_))
    return list(dict.fromkeys([*memory.entities, *ends]))
