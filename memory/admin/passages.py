"""Maintain passages outside a turn: index format 1 transcripts, export, and embed again."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from langgraph.store.base import BaseStore

from ..recall.search import Searcher
from ..record import Entry, Memory, encode, readable
from ..storage.head import PASSAGES, Json
from ..storage.pending import PendingMessage
from ..storage.user_store import UserStore, every_store
from ..writing.passages import add_passages, make_passage

_BATCH = 64
# How the template begins a reply that only quotes memories, when it has no model.
_NO_MODEL = (
    *("I recall:", "I recall nothing", "Got it.\nI recall:"),
    *("我记得：", "我没有想起", "好的。\n我记得："),
)


async def _store_passages(
    searcher: Searcher, store: UserStore, thread_id: str, passages: list[Memory]
) -> int:
    """Embed and store a thread's passages, unless it has gone or withholds their words."""
    done = 0
    for start in range(0, len(passages), _BATCH):
        batch = passages[start : start + _BATCH]
        vectors = await searcher.vectors([passage.text for passage in batch], wait=True)
        async with store.transaction() as tx:
            thread = await tx.thread(thread_id)
            entries = [
                Entry(passage, vectors.get(passage.text, b""), searcher.embedder_name)
                for passage in batch
                if thread and not thread.withholds(passage.text)
            ]
            await add_passages(searcher, tx, entries)
        done += len(entries)
    return done


async def exported_passages(store: UserStore) -> dict[str, list[Json]]:
    """Return the stored passages by thread. Rebuilding them would restore forgotten ones."""
    by_thread = defaultdict(list)
    for entry in readable(dict(sorted((await store.all(PASSAGES)).items()))):
        passage = entry.memory.changed(unread=False)  # no import is reflected on unasked
        by_thread[passage.thread].append(encode(Entry(passage)))
    return by_thread


async def embed_passages(searcher: Searcher, store: UserStore) -> None:
    """Give the present embedder's vectors to the passages that lack them."""
    if not searcher.embedder:
        return
    index = await searcher.cache.index(store, await store.head(), PASSAGES)
    lacking = [index.memories[id_] for id_ in sorted(index.unembedded)]
    for start in range(0, len(lacking), _BATCH):
        batch = lacking[start : start + _BATCH]
        vectors = await searcher.embed(passage.indexed_text for passage in batch)
        async with store.transaction() as tx:
            present = (await searcher.cache.index(tx, tx.current, PASSAGES)).memories
            unchanged = [passage for passage in batch if present.get(passage.id) == passage]
            entries = [Entry(p, vectors[p.indexed_text], searcher.embedder_name) for p in unchanged]
            await add_passages(searcher, tx, entries)


async def index_old_transcripts(searcher: Searcher, base: BaseStore) -> int:
    return sum([await _index_old(searcher, store) for store in await every_store(base)])


async def _index_old(searcher: Searcher, store: UserStore) -> int:
    """Make passages of format 1 exchanges. A thread is done once, so that no forget is undone."""
    done = 0
    for thread in await store.threads():
        if thread.format != 1 or thread.indexed or thread.unverified:
            continue
        known = {*(await searcher.index(store)).memories}
        known |= {*(await searcher.index(store.team)).memories}
        entries = await store.transcript(thread.id)
        old = [entry for entry in entries if entry.get("format") == 1]
        passages = list(_exchanges(thread.id, old, known))
        done += await _store_passages(searcher, store, thread.id, passages)
        async with store.transaction() as tx:
            if row := await tx.thread(thread.id):
                row.indexed = True
                tx.put_thread(row)
    return done


def _exchanges(thread_id: str, entries: list[Json], known: set[str]) -> Iterator[Memory]:
    asked = ""
    for entry, reply in pairwise(entries):
        if entry["role"] != "user":
            asked = entry["text"]
        elif reply["role"] == "assistant":
            recalled = [memory["id"] for memory in reply.get("recalled", [])]
            if reply["text"].startswith(_NO_MODEL) or not known.issuperset(recalled):
                continue  # a memory that has gone may have been forgotten
            at = datetime.fromisoformat(entry["at"])
            message = PendingMessage.of(
                entry["text"], thread=thread_id, id_=entry.get("id"), at=at, asked=asked
            )
            if passage := make_passage(message, reply["text"], recalled):
                yield passage
