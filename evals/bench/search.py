"""Search on Postgres, beside PostgresStore's exact pgvector search over the same memories."""

import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from contextlib import aclosing
from typing import Any, TypeVar

import numpy as np
import psycopg
from langgraph.store.base import BaseStore, PutOp, SearchOp
from langgraph.store.postgres import AsyncPostgresStore, PostgresStore

from evals.bench import fixtures
from evals.bench.fixtures import InstantEmbedder, scratch_database, sentence, settings_of
from memory import MemoryEngine
from memory.backends.hot_cache import open_hot_cache
from memory.backends.registry import open_backend
from memory.recall.search import Searcher
from memory.storage.head import MEMORIES
from memory.user import UserMemory

T = TypeVar("T")

_SIZES = (100, 1000, 10_000)
_OTHERS, _EACH, _ROUNDS = 1000, 10, 30
_PEER = "PostgresStore, pgvector exact"


def _embed(texts: Sequence[str]) -> list[list[float]]:
    return [fixtures.vector(text).tolist() for text in texts]


async def search(server: str, redis: str) -> None:
    index: Any = {"dims": fixtures.SIZE, "embed": _embed, "fields": ["text"]}
    index["ann_index_config"] = {"kind": "flat"}
    with scratch_database(server) as ours, scratch_database(server) as theirs:
        with PostgresStore.from_conn_string(theirs, index=index) as sync:
            sync.setup()  # the async store's set-up refuses an exact index
        async with (
            open_backend(settings_of(database_url=ours)) as backend,
            # Unprepared, as ours is: a prepared search can settle on a far slower generic plan.
            await psycopg.AsyncConnection[Any].connect(
                theirs, autocommit=True, prepare_threshold=None
            ) as connection,
        ):
            peer = AsyncPostgresStore(connection, index=index)
            users = {f"other{n}": _EACH for n in range(_OTHERS)} | {f"u{n}": n for n in _SIZES}
            for seed, (user, count) in enumerate(users.items()):
                made = fixtures.memories(count, seed)
                await fixtures.stock(backend.store, user, made)
                puts = [PutOp((user,), memory.id, memory.to_json()) for memory in made]
                for start in range(0, count, 500):
                    await peer.abatch(puts[start : start + 500])
            for url in (ours, theirs):
                async with await psycopg.AsyncConnection.connect(url, autocommit=True) as database:
                    await database.execute("VACUUM ANALYZE")
            timings = [await _measure(backend.store, peer, f"u{n}", redis) for n in _SIZES]

    print(f"| p50 / p95 in ms (ratio of p50s) | {' | '.join(f'{n:,}' for n in _SIZES)} |")
    print("|---|---|---|---|")
    for name in timings[0]:
        cells = [
            f"{np.median(t[name]):.1f} / {np.percentile(t[name], 95):.1f} "
            f"({np.median(t[name]) / np.median(t[_PEER]):.2f}×)"
            for t in timings
        ]
        print(f"| {name} | {' | '.join(cells)} |")


async def _measure(
    store: BaseStore, peer: BaseStore, user: str, redis: str
) -> dict[str, list[float]]:
    """The kinds of search take turns, so that noise on the machine falls on all alike."""
    chance, timings = random.Random(1), defaultdict[str, list[float]](list)

    async def timed(name: str, work: Awaitable[T]) -> T:
        began = time.perf_counter()
        result = await work
        timings[name].append((time.perf_counter() - began) * 1000)
        return result

    def process(**more: Any) -> UserMemory:
        searcher = Searcher(embedder=InstantEmbedder(), **more)
        return MemoryEngine(searcher=searcher).using(store).user(user)

    here, elsewhere = process(), process()  # they share nothing but the database
    await here.search("warm up")
    await here._searcher.cache.flush()  # it stores the packed index
    for _ in range(_ROUNDS):
        query = sentence(chance, 6)
        await timed(_PEER, peer.abatch([SearchOp((user,), query=query, refresh_ttl=False)]))
        await timed("Warm", here.search(query))
        for writer, whose in ((here, "this"), (elsewhere, "another")):
            added = await writer.add(sentence(chance))
            query = " ".join(added.text.split()[:6])
            hits = await timed(f"First after {whose} process wrote", here.search(query))
            if added.id not in [hit.id for hit in hits]:
                raise RuntimeError("A memory that was just written was not found.")
    for _ in range(_ROUNDS // 2):
        query = sentence(chance, 6)
        await timed(_PEER, peer.abatch([SearchOp((user,), query=query, refresh_ttl=False)]))
        await timed("Cold", process().search(query))
    if redis:
        async with aclosing(Searcher(hot=(hot := open_hot_cache(redis)))) as sharing:
            await process(hot=hot).search("fill the cache")
            for _ in range(_ROUNDS // 2):
                await timed("Cold, with CACHE_URL", process(hot=hot).search(sentence(chance, 6)))
            await sharing.cache.erase(here.label)
    for _ in range(_ROUNDS // 6):
        async with here.store.transaction() as tx:
            tx.put_packed(MEMORIES, None)
        builder = process()
        await timed("Cold, with no packed index", builder.search(sentence(chance, 6)))
        await builder._searcher.cache.flush()
    return timings
