"""Time to the first token with an instant model, beside a one-node graph on the same saver."""

import random
import time
from typing import Any

import numpy as np

from evals.bench.fixtures import (
    memories,
    one_node_graph,
    scratch_database,
    sentence,
    settings_of,
    stock,
)
from graph.agent import open_agent
from graph.testing import ScriptedModel


async def first_token(server: str) -> None:
    print("| 1,000 memories | Recollect, p50 / p95 in ms | One node | Ratio of p50s |")
    print("|---|---|---|---|")
    for embeddings in ("none", "local"):
        with scratch_database(server) as url:
            ours, theirs = await _measure(url, embeddings)
        cells = [f"{np.median(t):.1f} / {np.percentile(t, 95):.1f}" for t in (ours, theirs)]
        ratio = np.median(ours) / np.median(theirs)
        print(f"| EMBEDDINGS={embeddings} | {' | '.join(cells)} | {ratio:.1f}× |", flush=True)


async def _measure(url: str, embeddings: str) -> tuple[list[float], list[float]]:
    chance, model = random.Random(0), ScriptedModel("OK.")
    settings, silent = (
        settings_of(database_url=url, embeddings=embeddings),
        ScriptedModel({"memories": []}),
    )
    ours, theirs, tokens = [], [], list[float]()
    async with open_agent(settings, model=model, memory_model=silent) as agent:
        await stock(
            agent.engine.store, "ana", memories(1000, 0), agent.engine.searcher.embedder_name
        )
        peer = one_node_graph(model, agent.engine.checkpointer)
        for n in range(105):
            text, thread = sentence(chance), f"t{n // 5}"
            began = time.perf_counter()
            await agent.chat(
                text,
                user_id="ana",
                thread_id=thread,
                on_token=lambda _: tokens.append(time.perf_counter()),
            )
            ours.append((tokens[0] - began) * 1000)
            tokens.clear()

            config: Any = {"configurable": {"thread_id": thread}}
            began = time.perf_counter()
            async for _ in peer.astream(
                {"messages": [text]}, config, stream_mode="messages", durability="exit"
            ):
                tokens.append(time.perf_counter())
            theirs.append((tokens[0] - began) * 1000)
            tokens.clear()
    return ours[5:], theirs[5:]  # the first turns load the embedder and the index
