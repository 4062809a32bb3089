"""Choose what goes into the prompt."""

from dataclasses import replace

from ..language.text import clip, count_tokens
from ..record import Memory
from .hit import Hit

_OVERHEAD = 15  # a memory's id, kind and date in the prompt
_SHORTEST = 20  # clipped below this, a memory says nothing


def fit(standing: list[Memory], hits: list[Hit], *, floor: float, tokens: int) -> list[Hit]:
    """The profile and the pinned, then the hits above the floor, within `tokens`.

    Standing memories are clipped to leave a quarter for the hits, but never left out: a great
    many of them overrun the budget, since dropping an allergy would be worse.
    """
    always = {m.id: Hit(m, 1.0, 1.0, ("pinned" if m.pinned else "profile",)) for m in standing}
    wanted = {hit.id: hit for hit in hits if hit.relevance >= floor and hit.id not in always}
    reserve = min(tokens // 4, sum(map(_cost, wanted.values())))

    room, longest = tokens - reserve, tokens
    for done, cost in enumerate(sorted(map(_cost, always.values()))):
        if cost > (share := room // (len(always) - done)):
            longest = max(share - _OVERHEAD, _SHORTEST)
            break
        room -= cost
    chosen = [_clipped(hit, longest) for hit in always.values()]

    room = max(tokens - sum(map(_cost, chosen)), reserve)
    for left, hit in zip(range(len(wanted), 0, -1), wanted.values(), strict=True):
        # One long memory may not take all the room from those after it.
        allowed = min(room - _OVERHEAD, room if left == 1 else max(room // 2, _SHORTEST))
        if allowed >= min(_SHORTEST, count_tokens(hit.text)):
            chosen.append(_clipped(hit, allowed))
            room -= _cost(chosen[-1])
    return chosen


def _cost(hit: Hit) -> int:
    return _OVERHEAD + count_tokens(hit.text)


def _clipped(hit: Hit, tokens: int) -> Hit:
    return replace(hit, memory=hit.memory.changed(text=clip(hit.text, tokens)))
