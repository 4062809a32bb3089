"""`EXTRACT_EVERY`: which queued messages share an extraction call, and which wait for more."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from msgspec.structs import replace

from ..errors import BadInput
from ..language.forgetting import may_ask_to_forget
from ..language.text import count_tokens
from ..proposals import Forget, Proposal, Proposals
from ..recall.rank import in_turn
from ..recall.search import Searcher
from ..storage.pending import PendingMessage
from ..storage.user_store import UserStore
from .briefing import earlier_turns, known_memories
from .evidence import Evidence

Batch = Sequence[PendingMessage]
Quoting = TypeVar("Quoting", bound=Proposal | Forget)

QUIET = timedelta(minutes=5)
"""How long a batch that is not full waits for another message."""
SUSPECT_AFTER = 3
"""The number of outages after which a message may itself be their cause."""

_MAX_TOKENS = 4000  # of a batch's messages together
_BETWEEN_CHARS = 300  # of the end of a reply between two of them


def batches(messages: Iterable[PendingMessage], size: int) -> list[Batch]:
    """Group messages that follow each other in one thread on one day, keeping their order."""
    grouped: list[list[PendingMessage]] = []
    for message in messages:
        if grouped and len(grouped[-1]) < size and _can_join(grouped[-1], message):
            grouped[-1].append(message)
        else:
            grouped.append([message])
    return list(grouped)


def can_wait(batch: Batch, size: int, now: datetime) -> bool:
    """Whether the newest batch has room, is in a thread that is in use, and has met no fault."""
    if len(batch) >= size or abs(now - batch[-1].at) >= QUIET:
        return False
    return not (_goes_alone(batch[-1]) or any(message.error for message in batch))


def as_one(batch: Batch) -> PendingMessage:
    """Join a batch's messages as numbered parts. A single message stays as it is."""
    numbered = (f"[{number}]\n{message.text}" for number, message in enumerate(batch, 1))
    return replace(batch[-1], text="\n\n".join(numbered)) if batch[1:] else batch[0]


async def known_for_batch(searcher: Searcher, store: UserStore, batch: Batch) -> dict[str, str]:
    """Take each message's known memories in turn. Each further message adds a quarter's room."""
    each = [await known_memories(searcher, store, message) for message in batch]
    tokens = max(sum(map(count_tokens, lines.values())) for lines in each)
    tokens += (len(batch) - 1) * searcher.limits.memory_tokens // 4
    known: dict[str, str] = {}
    for id_, line in in_turn(lines.items() for lines in each):
        if id_ not in known and (tokens := tokens - count_tokens(line)) >= 0:
            known[id_] = line
    return known


async def earlier_for_batch(store: UserStore, batch: Batch) -> list[str]:
    """List the turns before a batch, and the end of each reply that one of its messages follows."""
    lines = await earlier_turns(store, batch[0])
    for number, message in enumerate(batch[1:], 2):
        for line in (await earlier_turns(store, message))[-1:]:
            role, _, text = line.partition(": ")
            if role == "assistant":
                lines.append(f"assistant, before part {number}: {text[-_BETWEEN_CHARS:]}")
    return lines


def share_out(proposals: Proposals, batch: Batch) -> list[Proposals]:
    """Give each message the proposals whose quotes it holds.

    One that no message holds goes to the last, whose checks refuse it. If it reports a secret it
    goes to all of them, because any of them may hold that secret.
    """
    if len(batch) == 1:
        return [proposals]
    evidence = [Evidence(message) for message in batch]

    def divided(proposed: Sequence[Quoting]) -> list[list[Quoting]]:
        shares: list[list[Quoting]] = [[] for _ in batch]
        for each in proposed:
            holders = [s for s, said in zip(shares, evidence, strict=True) if _holds(said, each)]
            is_secret = isinstance(each, Proposal) and each.secret
            for share in holders or (shares if is_secret else shares[-1:]):
                share.append(each)
        return shares

    lists = divided(proposals.memories), divided(proposals.ends), divided(proposals.forget)
    return [Proposals(memories=m, ends=e, forget=f) for m, e, f in zip(*lists, strict=True)]


def _holds(evidence: Evidence, proposed: Proposal | Forget) -> bool:
    try:
        evidence.check_quote(proposed.quote)
    except BadInput:
        return False
    return True


def _can_join(batch: Batch, message: PendingMessage) -> bool:
    last = batch[-1]
    if (last.thread, last.at.date()) != (message.thread, message.at.date()):
        return False
    fits = sum(count_tokens(each.text) for each in (*batch, message)) <= _MAX_TOKENS
    return fits and not (_goes_alone(last) or _goes_alone(message))


def _goes_alone(message: PendingMessage) -> bool:
    """Whether a message needs a call of its own.

    A failing message must not fail others. A request to forget must see the memories of the
    messages before it. A secret must not reach a memory that is checked against another message.
    """
    failing = message.attempts > 0 or message.outages >= SUSPECT_AFTER
    return failing or may_ask_to_forget(message.text) or Evidence(message).has_secrets
