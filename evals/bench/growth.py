"""One thread of 300 turns on SQLite: does the prompt stop growing, and is storage linear?"""

import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import BaseMessage

from evals.bench.conversation import made_up
from evals.bench.fixtures import one_node_graph, settings_of
from evals.bench.provider import Provider
from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory.language.text import count_tokens


async def growth() -> None:
    print("| Graph | Prompt tokens at turn 300 | ÷ the largest of turns 30–60 |", end="")
    print(" MB stored at 100, 200, 300 turns |\n|---|---|---|---|")
    for name in ("Recollect", "One node, whole history"):
        prompts, stored = await _play(name == "Recollect")
        sizes = ", ".join(f"{size / 1e6:.1f}" for size in stored)
        print(f"| {name} | {prompts[-1]:,} | {prompts[-1] / max(prompts[29:60]):.2f} | {sizes} |")


async def _play(ours: bool) -> tuple[list[int], list[int]]:
    """Return the tokens of each prompt, and the database's size after every 100 turns."""
    exchanges, stored = made_up(300), []
    provider = Provider("recollect", exchanges)

    def scripted(name: str) -> ScriptedModel:
        def answer(prompt: list[BaseMessage]) -> Any:
            request = {"model": name, "messages": [{"content": each.text} for each in prompt]}
            return provider.answer(request)["choices"][0]["message"]["content"]

        return ScriptedModel(answer)

    model, config = scripted("chat"), {"configurable": {"thread_id": "t"}}
    with TemporaryDirectory() as folder:
        settings = settings_of(data_dir=folder)
        async with open_agent(settings, model=model, memory_model=scripted("memory")) as agent:
            peer = one_node_graph(model, agent.engine.checkpointer)
            for turn, exchange in enumerate(exchanges, 1):
                if ours:
                    await agent.chat(exchange.user, user_id="ana", thread_id="t")
                else:
                    await peer.ainvoke({"messages": [exchange.user]}, config, durability="exit")
                if turn % 100 == 0:
                    stored.append(_bytes(Path(folder) / "recollect.db"))
    return [sum(count_tokens(m.text) for m in prompt) for prompt in model.prompts], stored


def _bytes(path: Path) -> int:
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
        return int(database.execute(query).fetchone()[0])
