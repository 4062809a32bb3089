"""One system in a process of its own, which plays a turn for each line of its input.

The peers run this file in their own environment, so each system imports only what it needs.
"""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

DIMENSIONS = 384

_USER = "ana"
_WINDOW = 12  # messages that the peers' graph sends to the model

Recall = Callable[[str], Awaitable[list[str]]]
Remember = Callable[[list[dict[str, str]]], Awaitable[object]]


@dataclass
class System:
    turn: Callable[[str, str], Awaitable[object]]
    """Takes the thread and the user's message."""
    finish: Callable[[], Awaitable[int]]
    """Does whatever work is left, and returns the number of memories."""


@asynccontextmanager
async def recollect(url: str, **settings: Any) -> AsyncIterator[System]:
    from evals.bench.fixtures import settings_of
    from graph.agent import open_agent

    given = {"model": "chat", "memory_model": "memory", "embeddings": "openai:mock", **settings}
    async with open_agent(settings_of(database_url=url, **given)) as agent:

        async def turn(thread: str, text: str) -> None:
            done = await agent.chat(text, user_id=_USER, thread_id=thread)
            if done.warnings:
                raise RuntimeError(done.warnings[0])

        async def finish() -> int:
            await agent.engine.flush()
            await agent.memory(_USER).reflect()
            return len(await agent.memory(_USER).list(status="all"))

        yield System(turn, finish)


@asynccontextmanager
async def floor(url: str) -> AsyncIterator[System]:
    async def none() -> int:
        return 0

    async with _graph(url) as turn:
        yield System(turn, none)


@asynccontextmanager
async def mem0(url: str) -> AsyncIterator[System]:
    from mem0 import Memory  # type: ignore[import-not-found]

    table = {"connection_string": url, "embedding_model_dims": DIMENSIONS}
    embedder = {"model": "mock", "embedding_dims": DIMENSIONS}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "pgvector", "config": table},
            "embedder": {"provider": "openai", "config": embedder},
            "llm": {"provider": "openai", "config": {"model": "memory"}},
        }
    )
    own = {"user_id": _USER}

    async def recall(text: str) -> list[str]:
        return [found["memory"] for found in memory.search(text, filters=own)["results"]]

    async def remember(exchange: list[dict[str, str]]) -> None:
        memory.add(exchange, **own)

    async def count() -> int:
        return len(memory.get_all(filters=own, top_k=100_000)["results"])

    async with _graph(url, recall, remember) as turn:
        yield System(turn, count)


@asynccontextmanager
async def langmem(url: str) -> AsyncIterator[System]:
    from langchain_openai import ChatOpenAI, OpenAIEmbeddings
    from langgraph.store.postgres import AsyncPostgresStore
    from langmem import create_memory_store_manager  # type: ignore[import-not-found]

    embedder = OpenAIEmbeddings(model="mock", check_embedding_ctx_length=False)
    own, index = ("memories", _USER), {"dims": DIMENSIONS, "embed": embedder}
    async with AsyncPostgresStore.from_conn_string(url, index=index) as store:  # type: ignore[arg-type]
        await store.setup()
        extractor = ChatOpenAI(model="memory")
        manager = create_memory_store_manager(extractor, namespace=own, store=store)

        async def recall(text: str) -> list[str]:
            return [json.dumps(found.value) for found in await store.asearch(own, query=text)]

        async def remember(exchange: list[dict[str, str]]) -> None:
            await manager.ainvoke({"messages": exchange})

        async def count() -> int:
            return len(await store.asearch(own, limit=100_000))

        async with _graph(url, recall, remember) as turn:
            yield System(turn, count)


@asynccontextmanager
async def _graph(
    url: str, recall: Recall | None = None, remember: Remember | None = None
) -> AsyncIterator[Callable[[str, str], Awaitable[object]]]:
    """Make a graph of one node, which recalls, replies and remembers, on Postgres checkpoints."""
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
    from langgraph.graph import START, MessagesState, StateGraph

    model = ChatOpenAI(model="chat")

    async def chat(state: MessagesState) -> dict[str, Any]:
        said = state["messages"][-1].text
        known = "\n".join(await recall(said)) if recall else ""
        reply = await model.ainvoke([("system", known), *state["messages"][-_WINDOW:]])
        if remember:
            exchange = {"user": said, "assistant": reply.text}
            await remember([{"role": role, "content": text} for role, text in exchange.items()])
        return {"messages": [reply]}

    async with AsyncPostgresSaver.from_conn_string(url) as saver:
        await saver.setup()
        graph: Any = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(saver)
        yield lambda thread, text: graph.ainvoke(
            {"messages": [text]}, {"configurable": {"thread_id": thread}}, durability="exit"
        )


async def _play(name: str, url: str, options: str) -> None:
    """Report when each turn began, and the CPU used so far, which includes background work."""
    systems: dict[str, Any] = {f.__name__: f for f in (recollect, floor, mem0, langmem)}
    output, sys.stdout = sys.stdout, sys.stderr  # a library may print
    async with systems[name](url, **json.loads(options)) as system:
        while line := await asyncio.to_thread(sys.stdin.readline):
            began = time.time()
            await system.turn(*json.loads(line))
            print(json.dumps([began, time.process_time()]), file=output, flush=True)
        print(json.dumps([await system.finish(), time.process_time()]), file=output, flush=True)


if __name__ == "__main__":
    asyncio.run(_play(*sys.argv[1:]))
