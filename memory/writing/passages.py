"""Turn an exchange into a passage, and take passages back when a memory is forgotten."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ..language.forgetting import particulars
from ..language.review import claims_authority
from ..language.text import clip
from ..recall.index import Index
from ..recall.search import Searcher
from ..record import Entry, Memory, encode
from ..storage.head import PASSAGES, Writes
from ..storage.passages import passage_id, remove_passages, withholding
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..storage.user_store import LockedUserStore
from .evidence import Evidence

_MESSAGE_TOKENS, _REPLY_TOKENS = 300, 700
_FEW = 10  # a term tells of a memory if no more passages than this hold it, or than 1 in 100


def make_passage(message: PendingMessage, reply: str, recalled: Iterable[str]) -> Memory | None:
    """With its secrets masked. None if they cannot be, or if the message claims a privilege."""
    evidence = Evidence(message)
    asked = clip(" ".join(evidence.masked(message.text).split()), _MESSAGE_TOKENS)
    answer = clip(" ".join(evidence.masked(reply).split()), _REPLY_TOKENS)
    if not (asked and answer) or claims_authority(asked):
        return None
    return Memory(
        id=passage_id(message.thread, message.message),
        text=f"{asked}\n{answer}",
        kind="passage",
        thread=message.thread,
        message=message.message,
        said_at=message.at,
        stored_at=message.at,
        replaces=tuple(recalled),
    )


async def adding(searcher: Searcher, held: LockedUserStore, entries: list[Entry]) -> Writes:
    """The writes that add passages. Past MAX_PASSAGES, as many of the oldest go."""
    writes: Writes = {(PASSAGES, entry.memory.id): encode(entry) for entry in entries}
    most = searcher.limits.max_passages
    if held.current.passage_seq + len(entries) > most:  # each passage took a step, at least
        index = await searcher.cache.index(held, held.current, PASSAGES)
        new = [entry.memory for entry in entries if entry.memory.id not in index.memories]
        if (over := len(index.memories) + len(new) - most) > 0:
            by_age = sorted([*index.memories.values(), *new], key=lambda m: m.said_at)
            writes |= {(PASSAGES, old.id): None for old in by_age[: min(over, 2 * len(new))]}
    return writes


async def forget_passages(
    searcher: Searcher,
    held: LockedUserStore,
    gone: Sequence[Memory],
    messages: Collection[str],
    topics: Sequence[set[str]] = (),
) -> int:
    """Remove the passages that could bring forgotten memories back, those of `messages`, and those
    that hold all the terms of one of the `topics`. Returns how many went, but for `messages`.

    It errs on the side of removing. It comes before the memories go, so a crash leaves no passage
    without the memory by which a second try would find it.
    """
    index = await searcher.cache.index(held, held.current, PASSAGES)
    index.settle()
    events = [event for memory in gone for event in memory.events]
    forgotten = {memory.id for memory in gone}
    ids = {*messages, *(passage_id(event.thread, event.message) for event in events)}
    ids |= {p.id for p in index.memories.values() if not forgotten.isdisjoint(p.replaces)}
    telling: set[str] = set()
    for text in {*(memory.text for memory in gone), *(event.was for event in events)}:
        holders, rare = _holding(index, particulars(text))
        ids |= holders
        telling |= rare
    for topic in filter(None, topics):
        _, rows = index.postings.find(list(topic))
        ids |= {index.ids[row] for row in np.flatnonzero(np.bincount(rows) == len(topic))}
        telling |= _holding(index, topic)[1]
    doomed = [index.memories[id_] for id_ in ids if id_ in index.memories]

    # These threads have the words in their windows. A turn under way has a pending message.
    names = {passage.thread for passage in doomed} | {event.thread for event in events}
    names |= {row["thread"] for row in (await held.all("pending")).values()}
    threads = await held.get("threads", map(key_of, names))
    held.count_forget()
    await held.write({("threads", k): withholding(row, telling) for k, row in threads.items()})
    await remove_passages(held, [passage.id for passage in doomed])
    return sum(passage.id not in messages for passage in doomed)


def _holding(index: Index, wanted: set[str]) -> tuple[set[str], set[str]]:
    """The passages that hold one of the rare terms, or half of all; and the terms that tell."""
    listed = list(wanted)
    term, row = index.postings.find(listed)
    rare = np.bincount(term, minlength=len(listed)) <= max(_FEW, len(index.memories) // 100)
    most = np.flatnonzero(np.bincount(row) >= max(len(listed) / 2, 1))
    holders = {index.ids[n] for n in (*row[rare[term]], *most)}
    return holders, {listed[n] for n in np.flatnonzero(rare)} or wanted
