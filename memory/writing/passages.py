"""Turn an exchange into a passage, and delete passages when a memory is forgotten."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from ..language.forgetting import particulars
from ..language.review import claims_authority
from ..language.terms import terms
from ..language.text import clip
from ..recall.index import Index
from ..recall.postings import Postings
from ..recall.search import Searcher
from ..record import Entry, Memory
from ..storage.head import PASSAGES
from ..storage.passages import passage_id
from ..storage.pending import PendingMessage
from ..storage.rows import THREADS
from ..storage.scope import key_of
from ..storage.transaction import Transaction
from .evidence import Evidence

_MESSAGE_TOKENS, _REPLY_TOKENS = 300, 700
_MOST_REPEATED = 20
_RECENT_TURNS = 24
_RARE = 10  # a term is rare if at most this many passages have it, or at most 1 in 100


def make_passage(
    message: PendingMessage, reply: str, recalled: Iterable[str], attached: str = ""
) -> Memory | None:
    """Make a passage with its secrets masked, or None if that fails or it claims a privilege."""
    evidence = Evidence(message)
    asked = clip(" ".join(evidence.masked(message.text).split()), _MESSAGE_TOKENS)
    answer = clip(" ".join(evidence.masked(reply).split()), _REPLY_TOKENS)
    attached = " ".join(evidence.masked(attached).split())
    if not ((asked or attached) and answer) or claims_authority(asked):
        return None
    return Memory(
        id=passage_id(message.thread, message.message),
        text=f"{asked}\n{answer}\n{attached}".rstrip(),
        kind="passage",
        thread=message.thread,
        message=message.message,
        said_at=message.at,
        stored_at=message.at,
        replaces=tuple(recalled),
    )


async def add_passages(searcher: Searcher, tx: Transaction, entries: list[Entry]) -> None:
    """Store passages. Past MAX_PASSAGES, delete as many of the oldest."""
    oldest: list[str] = []
    limit = searcher.limits.max_passages
    if tx.current.passage_seq + len(entries) > limit:  # there are at most `passage_seq` passages
        index = await searcher.cache.index(tx, tx.current, PASSAGES)
        new = [entry.memory for entry in entries if entry.memory.id not in index.memories]
        if (excess := len(index.memories) + len(new) - limit) > 0:
            by_age = sorted([*index.memories.values(), *new], key=lambda m: m.said_at)
            oldest = [passage.id for passage in by_age[: min(excess, 2 * len(new))]]
    kept = [entry for entry in entries if entry.memory.id not in oldest]
    for entry in kept:
        tx.put_passage(entry)
    tx.evict_passages(oldest)

    async def update_index() -> None:
        changed = [*(entry.memory.id for entry in kept), *oldest]
        searcher.cache.wrote(tx.label, tx.current, changed, kept, PASSAGES)

    tx.after_commit.append(update_index)


def repeated_in(passage: Memory, index: Index, *, only_private: bool = False) -> list[str]:
    """List the memories of which an exchange holds half the terms, however it came by them."""
    wanted = index.searchable() & (index["private"] | (not only_private))
    if not wanted.any():
        return []
    said = set(terms(passage.text))
    _, rows = index.postings.find(list(said))
    shared = np.bincount(rows, minlength=len(wanted)) * wanted / np.maximum(index["length"], 1)
    likely = (index.memories[index.ids[row]] for row in index.best(shared, _MOST_REPEATED))
    return [m.id for m in likely if 2 * len(said & (own := particulars(m.text))) >= len(own) > 0]


def carried_over(passage: Memory, passages: Index, spaces: Sequence[Index]) -> list[str]:
    """List the shared memories that its thread lately drew on, and of which it has a word.

    A reply can repeat them from the earlier turns, without their being recalled again.
    """
    passages.settle()
    in_thread = passages["thread"] == passages.threads.get(passage.thread, -1)
    latest = passages.best(passages["said"] * in_thread, _RECENT_TURNS)
    ids = {id_ for row in latest for id_ in passages.memories[passages.ids[row]].replaces}
    shared = [space.memories[id_] for space in spaces for id_ in ids if id_ in space.memories]
    said = set(terms(passage.text)) if shared else set()
    return sorted(memory.id for memory in shared if said & particulars(memory.text))


async def forget_passages(
    searcher: Searcher,
    tx: Transaction,
    gone: Sequence[Memory],
    messages: Collection[str],
    topics: Sequence[set[str]] = (),
) -> int:
    """Delete the passages that could bring forgotten memories back. When in doubt, it deletes.

    It also deletes the passages of `messages`, and those that have all the terms of one of the
    `topics`. Returns how many it deleted, not counting those of `messages`.
    """
    index = await searcher.cache.index(tx, tx.current, PASSAGES)
    events = [event for memory in gone for event in memory.events]
    forgotten = {memory.id for memory in gone}
    ids = {*messages, *(passage_id(event.thread, event.message) for event in events)}
    ids |= {p.id for p in index.memories.values() if not forgotten.isdisjoint(p.replaces)}
    rare_terms, in_gists = set[str](), set[str]()
    for text in {text for memory in gone for text in memory.wordings}:
        holders, rare = _holding(index, index.postings, particulars(text))
        in_gists |= _holding(index, index.cue_postings, particulars(text))[0]
        ids |= holders
        rare_terms |= rare
    for topic in filter(None, topics):
        _, rows = index.postings.find(list(topic))
        ids |= {index.ids[row] for row in np.flatnonzero(np.bincount(rows) == len(topic))}
        rare_terms |= _holding(index, index.postings, topic)[1]
        in_gists |= _holding(index, index.cue_postings, topic)[0]
    passages = [index.memories[id_] for id_ in ids if id_ in index.memories]

    # These threads have the words in their windows. A turn in progress has a queued message.
    names = {passage.thread for passage in passages} | {event.thread for event in events}
    names |= {message.thread for message in await tx.pending()}
    for thread in (await tx.read_many(THREADS, map(key_of, names))).values():
        thread.withhold(rare_terms)
        tx.put_thread(thread)
    tx.count_forget()
    for id_ in in_gists - ids:  # a gist can repeat anything that its call saw
        tx.drop_gist(index.memories[id_])
    tx.delete_passages(passage.id for passage in passages)
    return sum(passage.id not in messages for passage in passages)


async def drop_corrected_gists(
    searcher: Searcher, tx: Transaction, changes: Iterable[tuple[Memory, Memory]]
) -> None:
    """Drop the gists that repeat what was edited out of a memory, retracted or made private.

    Each change is a memory as it was, and as it is now.
    """
    for old, new in changes:
        retracted = new.status == "retracted" and old.status != "retracted"
        hidden = retracted or (new.private and not old.private)
        if not (hidden or new.text != old.text):
            continue
        index = await searcher.cache.index(tx, tx.current, PASSAGES)
        if gone := particulars(old.text) - (set() if hidden else particulars(new.text)):
            tx.gists_to_drop |= _holding(index, index.cue_postings, gone)[0]


def _holding(index: Index, postings: Postings, wanted: set[str]) -> tuple[set[str], set[str]]:
    """Find the passages with a rare one of these terms or half of them, and the rare terms."""
    listed = list(wanted)
    term, row = postings.find(listed)
    rare = np.bincount(term, minlength=len(listed)) <= max(_RARE, len(index.memories) // 100)
    most = np.flatnonzero(np.bincount(row) >= max(len(listed) / 2, 1))
    holders = {index.ids[n] for n in (*row[rare[term]], *most)}
    return holders, {listed[n] for n in np.flatnonzero(rare)} or wanted
