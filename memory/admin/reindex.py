"""`reindex`: give memories the present embedder's vectors, and rebuild the outside indexes."""

from langgraph.store.base import BaseStore

from ..recall.search import Searcher
from ..storage.user_store import UserStore, every_store
from ..writing.commit import drafting
from .passages import embed_passages
from .progress import Progress

_BATCH = 64


async def reindex(searcher: Searcher, base: BaseStore, progress: Progress) -> int:
    """Embed memories again. Each batch is saved, so an interrupted run can be resumed."""
    work = [(store, await unembedded(searcher, store)) for store in await every_store(base)]
    done, total = 0, sum(len(ids) for _, ids in work)
    for store, ids in work:
        for start in range(0, len(ids), _BATCH):
            progress(done, total)
            done += await embed(searcher, store, ids[start : start + _BATCH])
        await embed_passages(searcher, store)
        await searcher.external.sync(store, rebuild=True)
    progress(done, total)
    return done


async def unembedded(searcher: Searcher, store: UserStore) -> list[str]:
    return sorted((await searcher.index(store)).unembedded) if searcher.embedder else []


async def embed(searcher: Searcher, store: UserStore, ids: list[str]) -> int:
    """Embed and save some memories, and return how many of them still existed."""
    done = 0
    for start in range(0, len(ids), _BATCH):
        known = (await searcher.index(store)).memories
        batch = [id_ for id_ in ids[start : start + _BATCH] if id_ in known]
        vectors = await searcher.embed(known[id_].indexed_text for id_ in batch)
        async with drafting(searcher, store, vectors=vectors) as draft:
            for memory in filter(None, map(draft.find, batch)):
                draft.put(memory)
        done += len(draft.changes)
    return done
