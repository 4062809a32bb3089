"""One thread of 300 turns on SQLite: does the prompt stop growing, and is storage linear?"""

import random
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from langchain_core.messages import BaseMessage

from evals.bench.fixtures import one_node_graph, sentence, settings_of
from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory.language.text import count_tokens


async def growth() -> None:
    print("| Graph | Prompt tokens at turn 300 | ÷ the largest of turns 30–60 |", end="")
    print(" Largest of all ÷ the same | MB at 100, 200, 300 |\n|---|---|---|---|---|")
    for name in ("Recollect", "One node, whole history"):
        prompts, stored = await _play(name == "Recollect")
        early, sizes = max(prompts[29:60]), ", ".join(f"{size / 1e6:.1f}" for size in stored)
        ratios = f"{prompts[-1] / early:.2f} | {max(prompts) / early:.2f}"
        print(f"| {name} | {prompts[-1]:,} | {ratios} | {sizes} |")


async def _play(ours: bool) -> tuple[list[int], list[int]]:
    """Each turn is about 800 characters and adds a memory. Each summary is the longest allowed."""
    chance, stored = random.Random(0), []

    def extract_or_summarise(prompt: list[BaseMessage]) -> Any:
        if "running summary" in prompt[0].text:
            return sentence(chance, 500)
        return {
            "memories": [dict.fromkeys(("text", "quote"), " ".join(prompt[-1].text.split()[:14]))]
        }

    model = ScriptedModel(lambda _: sentence(chance, 66))
    with TemporaryDirectory() as folder:
        async with open_agent(
            settings_of(data_dir=folder),
            model=model,
            memory_model=ScriptedModel(extract_or_summarise),
        ) as agent:
            peer, config = (
                one_node_graph(model, agent.engine.checkpointer),
                {"configurable": {"thread_id": "t"}},
            )
            for turn in range(1, 301):
                text = f"I have {sentence(chance, 66)}."
                if ours:
                    await agent.chat(text, user_id="ana", thread_id="t")
                else:
                    await peer.ainvoke({"messages": [text]}, config, durability="exit")
                if turn % 100 == 0:
                    stored.append(_bytes(Path(folder) / "recollect.db"))
    return [sum(count_tokens(m.text) for m in prompt) for prompt in model.prompts], stored


def _bytes(path: Path) -> int:
    with closing(sqlite3.connect(path)) as database:
        query = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
        return int(database.execute(query).fetchone()[0])
