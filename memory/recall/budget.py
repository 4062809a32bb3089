"""Fill the prompt's budget: the standing memories, the relevant ones, then the next best."""

from collections.abc import Iterable, Sequence

from ..language.review import sensitive_topic
from ..language.text import clip, count_tokens
from ..options import MemoryLimits
from ..record import MAX_PINNED, Memory
from .hit import Hit
from .lines import Shown, memory_line, one_line, shown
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
    with_ids: bool = False,
) -> Recall:
    """`hits`, `next_best` and `conversations` each come best first."""
    warnings = []
    if len(standing) > _MOST_STANDING:
        warnings.append(
            f"Of {len(standing)} pinned and profile memories, only the {_MOST_STANDING} most "
            "important are in every prompt. Unpin some."
        )
        standing = sorted(standing, key=lambda memory: -memory.importance)[:_MOST_STANDING]

    budget = _Budget(limits.memory_tokens, with_ids)
    quarter = limits.memory_tokens // 4
    always = {memory.id for memory in standing}
    relevant = [h for h in hits if h.relevance >= limits.relevance_floor and h.id not in always]

    lines = budget.take_lines(conversations, quarter)
    # However many standing memories there are, the relevant ones get up to a quarter.
    reserve = min(quarter, sum(budget.cost(shown(hit.memory)) for hit in relevant))
    memories = budget.take_standing(standing, reserve)
    memories += budget.take_relevant(relevant, reserve)

    taken = always | {hit.id for hit in relevant}
    others = (m for m in next_best if m.id not in taken and not _sensitive(m, limits))
    background, all_fit = budget.take_background(others)

    steady = standing
    if all_fit:
        steady = [*standing, *(hit.memory for hit in relevant), *(m for m, _ in background)]
    steady = sorted(steady, key=lambda m: (not m.standing, m.said_at, m.stored_at, m.id))
    return Recall(
        memories,
        warnings,
        background=[facts for _, facts in background] if limits.fills_budget else [],
        conversations=lines,
        steady_ids=[memory.id for memory in steady],
        with_ids=with_ids,
    )


def _sensitive(memory: Memory, limits: MemoryLimits) -> bool:
    if not limits.sensitive_topics:
        return False
    about = "\n".join([memory.indexed_text, memory.field or "", memory.quote])
    return memory.doubtful or bool(sensitive_topic(about, limits.sensitive_topics))


class _Budget:
    """The tokens that are left. Each `take_` method spends some."""

    def __init__(self, tokens: int, with_ids: bool) -> None:
        self._room, self._with_ids = tokens, with_ids

    def cost(self, memory: Shown) -> int:
        return count_tokens(memory_line(memory, with_id=self._with_ids) + "\n")

    def take_lines(self, lines: Sequence[str], most: int) -> list[str]:
        taken = []
        for line in map(one_line, lines):
            cost = count_tokens(line + "\n")
            if cost <= most:
                taken.append(line)
                most -= cost
                self._room -= cost
        return taken

    def take_standing(self, standing: list[Memory], reserve: int) -> list[Shown]:
        """All of them, even past the budget: dropping an allergy would be worse."""
        memories = [
            _explained(Hit(memory, 1.0, 1.0, ("pinned" if memory.pinned else "profile",)))
            for memory in standing
        ]
        longest = _fair_share(list(map(self.cost, memories)), self._room - reserve)
        return [self._take(memory, max(longest, _LONG)) for memory in memories]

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

    def take_background(self, others: Iterable[Memory]) -> tuple[list[tuple[Memory, Shown]], bool]:
        """Those that fit, and whether all did. Long ones wait until the short have their room."""
        taken, long, misses = [], [], 0
        for memory in others:
            facts = shown(memory)
            cost = self.cost(facts)
            if cost > _LONG:
                long.append(memory)
            elif cost <= self._room:
                taken.append((memory, facts))
                self._room -= cost
            else:
                misses += 1
            if misses >= _MISSES:
                break
        for memory in long:
            if self._room < _SHORTEST:
                return taken, False
            taken.append((memory, self._take(shown(memory), self._room)))
        return taken, not misses

    def _take(self, memory: Shown, most: int) -> Shown:
        """The memory, clipped until its line costs no more than `most`."""
        cost = self.cost(memory)
        while cost > most and count_tokens(memory["text"]) > _SHORTEST // 2:
            tokens = count_tokens(memory["text"])
            shorter = clip(memory["text"], min(tokens * most // cost, tokens - 1))
            memory = {**memory, "text": shorter}
            cost = self.cost(memory)
        self._room -= cost
        return memory


def _explained(hit: Hit) -> Shown:
    return {**shown(hit.memory), "score": round(hit.score, 3), "why": list(hit.why)}


def _fair_share(costs: list[int], room: int) -> int:
    """The most that one may cost if all are to fit, when only the longest are clipped."""
    for done, cost in enumerate(sorted(costs)):
        share = room // (len(costs) - done)
        if cost > share:
            return share
        room -= cost
    return max(costs, default=0)
