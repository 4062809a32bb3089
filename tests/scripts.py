"""Small pieces that tests build their scripts from."""

import os
from pathlib import Path

from memory import MemoryEngine, local_time
from memory.recall.search import Searcher
from tests.processes import run_script

ROOT = Path(__file__).parent.parent


def engine_on(store, limits=None, clock=local_time, **searching):
    """An engine with caches of its own, as another process on the same store has."""
    searcher = Searcher(limits, clock, **searching)
    return MemoryEngine(limits, clock=clock, searcher=searcher).using(store)


def proposes(text, quote=None, **more):
    """An extractor's step that proposes one memory, quoting the whole message unless told."""

    def step(prompt):
        filled = {k: v(prompt) if callable(v) else v for k, v in more.items()}
        memory = {"text": text, "quote": prompt[-1].text if quote is None else quote, **filled}
        return {"memories": [memory]}

    return step


def id_of(words):
    """The id under which the prompt shows the memory that holds these words."""
    return lambda prompt: next(
        line[1 : line.index("]")]
        for line in prompt[0].text.splitlines()
        if line.startswith("[") and words in line.partition("]")[2]
    )


def verbatim(prompt):
    return {"memories": [{"text": prompt[-1].text, "quote": prompt[-1].text}]}


async def texts(agent, user="ana", **filters):
    return [memory.text for memory in await agent.memory(user).list(**filters)]


def recollect(folder, *arguments, stdin="", **settings):
    """Run the real command, in a process and a folder of its own."""
    env = {**os.environ, "EMBEDDINGS": "none", **settings}
    return run_script(ROOT / "main.py", *arguments, cwd=folder, env=env, stdin=stdin)
