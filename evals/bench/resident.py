"""Does the process stay the same size as 10,000 users pass through its cache?"""

import resource
import sys
from tempfile import TemporaryDirectory

from evals.bench.fixtures import InstantEmbedder, memories, settings_of, stock
from memory import MemoryEngine
from memory.backends.registry import open_backend
from memory.recall.search import Searcher

_USERS = 10_000


async def resident() -> None:
    made = memories(10, seed=0)
    with TemporaryDirectory() as folder:
        async with open_backend(settings_of(data_dir=folder)) as backend:
            for user in range(_USERS):
                await stock(backend.store, str(user), made)
            print("| CACHE_MB | Peak resident MB after 2,000, 4,000 … 10,000 users |\n|---|---|")
            for megabytes in (32, 100_000):  # the bounded cache first, since a peak never falls
                limits, peaks = settings_of(cache_mb=megabytes, cache_seconds=3600), []
                searcher = Searcher(limits, embedder=InstantEmbedder())
                engine = MemoryEngine(searcher=searcher).using(backend.store)
                for user in range(_USERS):
                    await engine.user(str(user)).search(made[0].text)
                    if (user + 1) % 2000 == 0:
                        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                        peaks.append(peak >> (20 if sys.platform == "darwin" else 10))
                print(f"| {megabytes:,} | {', '.join(map(str, peaks))} |", flush=True)
