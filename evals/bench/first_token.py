"""A turn's CPU and its time to the first token, beside a one-node graph on the same saver."""

import random
import time
from functools import partial
from typing import Any

import numpy as np
from langchain_core.messages import BaseMessage
from langgraph.graph import START, MessagesState, StateGraph
from numpy.typing import NDArray

from evals.bench import fixtures
from evals.bench.fixtures import scratch_database, sentence, settings_of
from graph.agent import Agent, open_agent
from graph.streaming import OnToken
from graph.testing import ScriptedModel

_PEER = "One node"
_TURNS, _WARMING = 100, 5  # the first turns load the embedder and the index


async def first_token(server: str) -> None:
    print("| p50 in ms (ratio) | First token | CPU for the turn |\n|---|---|---|")
    for embeddings in ("none", "local"):
        with scratch_database(server) as url:
            medians = await _measure(url, embeddings)
        for name, ours in medians.items():
            pairs = zip(ours, medians[_PEER], strict=True)
            cells = " | ".join(f"{ms:.1f} ({ms / peers:.1f}×)" for ms, peers in pairs)
            print(f"| {name}, `EMBEDDINGS={embeddings}` | {cells} |", flush=True)


async def _measure(url: str, embeddings: str) -> dict[str, NDArray[np.float64]]:
    """The graphs take turns, so that noise on the machine falls on all alike."""
    chance, model, extractor = random.Random(0), ScriptedModel("OK."), ScriptedModel(_extract)
    extractor.disable_streaming = True  # as an OpenAI client's extraction is
    settings = settings_of(database_url=url, embeddings=embeddings)
    async with open_agent(settings, model=model, memory_model=extractor) as agent:
        engine, saver = agent.engine, agent.engine.checkpointer
        made = fixtures.memories(1000, 0)
        await fixtures.stock(engine.store, "ana", made, engine.searcher.embedder_name)
        graphs = {
            _PEER: partial(_stream, fixtures.one_node_graph(model, saver)),
            "Six bare nodes": partial(_stream, _bare_nodes(model, extractor).compile(saver)),
            "Recollect": partial(_chat, agent),
        }
        timings: dict[str, list[tuple[float, float]]] = {name: [] for name in graphs}
        tokens: list[float] = []
        for n in range(_WARMING + _TURNS):
            text = f"I have {sentence(chance)}."
            for name, turn in graphs.items():
                tokens.clear()
                began, cpu = time.perf_counter(), time.process_time()
                await turn(text, f"{name} {n // 5}", lambda _: tokens.append(time.perf_counter()))
                timings[name].append((tokens[0] - began, time.process_time() - cpu))
    return {name: np.median(each[_WARMING:], axis=0) * 1000 for name, each in timings.items()}


def _extract(prompt: list[BaseMessage]) -> dict[str, Any]:
    return {"memories": [{"text": prompt[-1].text, "quote": prompt[-1].text}]}


async def _chat(agent: Agent, text: str, thread: str, on_token: OnToken) -> None:
    turn = await agent.chat(text, user_id="ana", thread_id=thread, on_token=on_token)
    if [change["action"] for change in turn.remembered] != ["added"]:
        raise RuntimeError(f"A turn did not store its memory. {turn.warnings}")


async def _stream(graph: Any, text: str, thread: str, on_token: OnToken) -> None:
    given, config = {"messages": [text]}, {"configurable": {"thread_id": thread}}
    async for chunk, _ in graph.astream(given, config, stream_mode="messages", durability="exit"):
        on_token(chunk.text)


def _bare_nodes(model: ScriptedModel, extractor: ScriptedModel) -> Any:
    """The steps and the two model calls of Recollect's turn, with none of its work."""

    async def nothing(state: MessagesState) -> None:
        return None

    async def reply(state: MessagesState) -> dict[str, Any]:
        return {"messages": [await model.ainvoke(state["messages"])]}

    async def extract(state: MessagesState) -> None:
        await extractor.ainvoke(state["messages"][-1:])

    steps: list[Any] = [nothing, nothing, reply, nothing, extract, nothing]
    graph = StateGraph(MessagesState).add_sequence([(str(n), s) for n, s in enumerate(steps)])
    return graph.add_edge(START, "0")
