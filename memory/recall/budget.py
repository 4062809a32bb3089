"""Fill the prompt's budget: the standing memories, the relevant ones, then the next best."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

from ..language.text import clip, count_tokens
from ..options import MemoryLimits
from ..record import MAX_PINNED, Memory
from .hit import Hit
from .lines import Shown, as_conversations, memory_line, shown
from .passage_rules import is_sensitive
from .prompt_block import Recall

_SHORTEST = 20  # clipped below this many tokens, a memory says nothing
_LONG = 150  # a memory of up to this many tokens is never clipped to make room for others
_MOST_STANDING = 2 * MAX_PINNED  # only an import or a vast profile can pass this
_MISSES = 5  # the budget is full once this many memories have not fitted


def fill(
    standing: list[Memory],
    hits: list[Hit],
    next_best: Iterable[Memory],
    limits: MemoryLimits,
    *,
    conversations: Sequence[str] = (),
    events: Iterable[Memory] = (),
    versions: Callable[[Memory], list[Memory]] = lambda _: [],
    with_ids: bool = False,
) -> Recall:
    """Choose the memories that fit beside `conversations`. All the lists come best first.

    `events` are those near today. `versions` gives a memory's other values, which it brings along.
    """
    warnings = []
    if len(standing) > _MOST_STANDING:
        warnings.append(
            f"Of {len(standing)} pinned and profile memories, only the {_MOST_STANDING} most "
            "important are in every prompt. Unpin some."
        )
        standing = sorted(standing, key=lambda memory: -memory.importance)[:_MOST_STANDING]

    tokens = limits.memory_tokens
    budget = _Budget(tokens - count_tokens(as_conversations(conversations)), with_ids)
    always = {memory.id for memory in standing}
    relevant = [h for h in hits if h.relevance >= limits.relevance_floor and h.id not in always]
    recalled = [*standing, *(hit.memory for hit in relevant)]

    # However many standing memories there are, the relevant ones get up to a quarter.
    reserve = min(tokens // 4, sum(budget.cost(shown(hit.memory)) for hit in relevant))
    memories = budget.take_standing(standing, reserve)
    memories += budget.take_relevant(relevant, reserve)

    # History is shown beside what replaced it. A private match brings its private history too.
    taken, topics = {memory.id for memory in recalled}, limits.sensitive_topics
    matched_first = [*(hit.memory for hit in relevant), *standing]
    history = (old for m in matched_first for old in versions(m) if m.private or not old.private)

    def unasked(candidates: Iterable[Memory]) -> Iterator[Memory]:
        for candidate in candidates:
            if not (candidate.private or candidate.id in taken):
                yield candidate
                yield from (other for other in versions(candidate) if not other.private)

    def take(
        candidates: Iterable[Memory], most: int, why: str
    ) -> tuple[list[tuple[Memory, Shown]], bool]:
        allowed = (memory for memory in candidates if not is_sensitive(memory, topics))
        fitting, all_fit = budget.take_background(allowed, most, taken)
        return [(memory, {**facts, "why": [why]}) for memory, facts in fitting], all_fit

    background, _ = take(history, tokens // 5, "another value of a recalled memory")
    if limits.fills_budget:
        background += take(unasked(events), tokens // 8, "near today")[0]
    rest, all_fit = take(unasked(next_best), tokens, "next best")
    chosen = sorted([*recalled, *(memory for memory, _ in background + rest)], key=_when_said)

    steady = standing
    if all_fit:  # all that does not depend on the message
        steady = [m for m in chosen if m in standing or not (m.private or _merely_over(m))]
    return Recall(
        memories,
        warnings,
        background=[facts for _, facts in background + (rest if limits.fills_budget else [])],
        conversations=list(conversations),
        steady_ids=[memory.id for memory in sorted(steady, key=_when_said)],
        order=[memory.id for memory in chosen],
        with_ids=with_ids,
    )


def _when_said(memory: Memory) -> tuple[datetime, datetime, str]:
    return memory.last_said_at, memory.stored_at, memory.id


def _merely_over(memory: Memory) -> bool:
    """Whether a memory has ended, and is not an earlier value of a current one."""
    return memory.status != "current" and not memory.replaced_by


class _Budget:
    """The tokens that are left. Each `take_` method spends some."""

    def __init__(self, tokens: int, with_ids: bool) -> None:
        self._room, self._with_ids = tokens, with_ids
        self._days: set[str] = set()

    def cost(self, memory: Shown) -> int:
        """Count a line's tokens. Its date is free if another line already shows it."""
        dated = memory["said"] not in self._days
        return count_tokens(memory_line(memory, with_id=self._with_ids, dated=dated) + "\n")

    def take_standing(self, standing: list[Memory], reserve: int) -> list[Shown]:
        """Take all standing memories, even past the budget: one may be an allergy."""
        memories = [
            _explained(Hit(memory, 1.0, 1.0, ("pinned" if memory.pinned else "profile",)))
            for memory in standing
        ]
        longest = _fair_share(list(map(self.cost, memories)), self._room - reserve)
        taken = [self._take(memory, max(longest, _LONG)) for memory in memories]
        self._days.clear()  # the others may be in another block
        return taken

    def take_relevant(self, hits: list[Hit], reserve: int) -> list[Shown]:
        overdraft = max(reserve - self._room, 0)
        memories = list(map(_explained, hits))
        costs = list(map(self.cost, memories))
        longest = max(_fair_share(costs, self._room + overdraft), _LONG)
        taken = []
        for memory, cost in zip(memories, costs, strict=True):
            allowed = min(longest, self._room + overdraft)
            if allowed >= min(cost, _SHORTEST):
                taken.append(self._take(memory, allowed))
        return taken

    def take_background(
        self, others: Iterable[Memory], most: int, ids: set[str]
    ) -> tuple[list[tuple[Memory, Shown]], bool]:
        """Take what fits in `most` tokens, short ones first, and say whether all fitted.

        `ids` has those that are in the prompt already, and is added to.
        """
        taken, long, misses = [], dict[str, Memory](), 0
        kept_back = max(self._room - most, 0)
        for memory in (memory for memory in others if memory.id not in ids):
            facts = shown(memory)
            cost = self.cost(facts)
            if cost > _LONG:
                long[memory.id] = memory
            elif cost <= self._room - kept_back:
                taken.append((memory, facts))
                ids.add(memory.id)
                self._spend(facts, cost)
            else:
                misses += 1
            if misses >= _MISSES:
                break
        for memory in long.values():
            if self._room - kept_back < _SHORTEST:
                return taken, False
            taken.append((memory, self._take(shown(memory), self._room - kept_back)))
            ids.add(memory.id)
        return taken, not misses

    def _spend(self, memory: Shown, cost: int) -> None:
        self._room -= cost
        self._days.add(memory["said"])

    def _take(self, memory: Shown, most: int) -> Shown:
        """Take a memory, clipped so that its line costs at most `most` tokens."""
        cost = self.cost(memory)
        while cost > most and count_tokens(memory["text"]) > _SHORTEST // 2:
            tokens = count_tokens(memory["text"])
            shorter = clip(memory["text"], min(tokens * most // cost, tokens - 1))
            memory = {**memory, "text": shorter}
            cost = self.cost(memory)
        self._spend(memory, cost)
        return memory


def _explained(hit: Hit) -> Shown:
    return {**shown(hit.memory), "score": round(hit.score, 3), "why": list(hit.why)}


def _fair_share(costs: list[int], room: int) -> int:
    """Return the highest cost per item at which all fit, if only the longest are clipped."""
    for done, cost in enumerate(sorted(costs)):
        share = room // (len(costs) - done)
        if cost > share:
            return share
        room -= cost
    return max(costs, default=0)
