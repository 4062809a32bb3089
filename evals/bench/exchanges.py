"""Does a long past slow a warm recall? Two users have the same memories, and one has passages."""

import random
import time

import numpy as np

from evals.bench.conversation import made_up
from evals.bench.fixtures import (
    InstantEmbedder,
    memories,
    scratch_database,
    settings_of,
    stock,
)
from memory import MemoryEngine, clip
from memory.recall.search import Searcher
from memory.storage.head import PASSAGES

_EXCHANGES, _ROUNDS = 10_000, 100


async def exchanges(server: str) -> None:
    chance, engine = random.Random(0), MemoryEngine(searcher=Searcher(embedder=InstantEmbedder()))
    passages = [
        each.changed(text=f"{said.user}\n{_as_stored(said.assistant)}", entities=(), relations=())
        for each, said in zip(memories(_EXCHANGES, seed=1), made_up(_EXCHANGES), strict=True)
    ]
    timings: dict[str, list[float]] = {"None": [], f"{_EXCHANGES:,}": []}
    with scratch_database(server) as url:
        async with engine.connected(settings_of(database_url=url)):
            await stock(engine.store, f"{_EXCHANGES:,}", passages, section=PASSAGES)
            for user in timings:
                await stock(engine.store, user, memories(1000, seed=0))
                await engine.user(user).recall("warm up")
            await engine.flush()
            for _ in range(_ROUNDS):
                query = chance.choice(passages).text.partition("\n")[0]
                for user, times in timings.items():
                    began = time.perf_counter()
                    recall = await engine.user(user).recall(query)
                    times.append((time.perf_counter() - began) * 1000)
                if not recall.conversations:
                    raise RuntimeError("A past exchange was not found by its own words.")

    print("| Past exchanges | Warm recall, p50 / p95 in ms | Ratio of p50s |\n|---|---|---|")
    for user, times in timings.items():
        ratio = np.median(times) / np.median(timings["None"])
        print(
            f"| {user} | {np.median(times):.1f} / {np.percentile(times, 95):.1f} | {ratio:.1f}× |"
        )


def _as_stored(reply: str) -> str:
    return clip(" ".join(reply.split()), 700)
