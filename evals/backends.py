"""Recall@10 and search time with each backend given, beside the default in the same run.

python -m evals.backends FILE VECTOR_INDEX=chroma:/tmp/chroma DATABASE_URL=mysql://… …

It adds a few users to each backend, and erases them afterwards.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import time
import uuid
from collections import defaultdict
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from tempfile import TemporaryDirectory
from typing import Any

from errors import BadInput, RecollectError, Unavailable
from evals.recall import LIMIT, EmbedOnce
from evals.recall_sets import User, read, share_found
from graph.agent import Agent, open_agent
from memory.recall.embedders import open_embedder
from settings import Settings, load_settings

_DEFAULT = {
    "database_url": None,
    "store_url": None,
    "cache_url": None,
    "vector_index": "local",
    "graph_url": None,
}
_COLD_EVERY = 5


@dataclass
class _Row:
    name: str
    agent: Agent
    shares: list[float] = field(default_factory=list)
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))


def _chosen(argument: str) -> tuple[str, dict[str, str]]:
    """A name for the row, without credentials, and its setting."""
    setting, _, value = argument.partition("=")
    if setting.lower() not in _DEFAULT or not value:
        raise BadInput(f"Give a backend as NAME=VALUE, with one of {', '.join(_DEFAULT).upper()}.")
    shown = re.sub(r"(?<=://).*@|\?.*", "", value)
    return f"{setting}={shown}", {setting.lower(): value}


def _line(memory: dict[str, Any]) -> str:
    """A set without entities would never reach the graph, so capitalised words stand in."""
    names = sorted(set(re.findall(r"(?<=[a-z] )[A-Z][a-z]+", memory["text"])))
    return json.dumps({"entities": names, **memory, "user": None})


async def _ask(row: _Row, user_id: str, text: str, state: str) -> list[tuple[str, str]]:
    searcher, store = row.agent.engine.searcher, row.agent.memory(user_id).store
    if state == "cold":
        searcher.cache._cached.clear()  # as in a replica that has not seen the user
    started = time.perf_counter()
    found = await searcher.search(store, text, limit=LIMIT)
    row.seconds[state].append(time.perf_counter() - started)
    if found.warnings:  # what was measured is then the fallback
        raise Unavailable(f"{row.name}: {found.warnings[0]}")
    return [(hit.text.strip(), hit.memory.thread) for hit in found.hits]


async def _measure(rows: list[_Row], user_id: str, user: User) -> None:
    covers: dict[tuple[str, str], list[str]] = defaultdict(list)
    for memory in user["memories"]:
        covers[memory["text"].strip(), memory.get("thread", "")] += memory["covers"]
    for row in rows:
        lines, agent = map(_line, user["memories"]), row.agent
        await agent.engine.import_lines(lines, user_id=user_id)
        await agent.engine.searcher.external.sync(agent.memory(user_id).store)
    for number, question in enumerate(q for q in user["questions"] if q["evidence"]):
        await _ask(rows[0], user_id, question["text"], "untimed")  # this one pays for the embedding
        # In turn and shuffled, so that neither a busy moment nor a place in line favours any.
        for row in random.Random(number).sample(rows, len(rows)):
            if number % _COLD_EVERY == 0:
                await _ask(row, user_id, question["text"], "cold")
            hits = await _ask(row, user_id, question["text"], "warm")
            row.shares.append(share_found(question, (covers[hit] for hit in hits)))


async def report(users: list[User], backends: list[str], settings: Settings) -> None:
    embedder, rows = open_embedder(settings), []
    shared = embedder and EmbedOnce(embedder)
    async with AsyncExitStack() as stack:
        for name, chosen in [("Default", {}), *map(_chosen, backends)]:
            own = {"data_dir": stack.enter_context(TemporaryDirectory()), "model": None}
            values = {**dict(settings), **_DEFAULT, **own, **chosen}
            agent = await stack.enter_async_context(open_agent(Settings(**values)))
            agent.engine.searcher.embedder = shared
            rows.append(_Row(name, agent))
        for user in users:
            user_id = f"eval-{uuid.uuid4().hex}"
            for row in rows:
                stack.push_async_callback(row.agent.erase, user_id)
            await _measure(rows, user_id, user)

    size = fmean(len(user["memories"]) for user in users)
    print(f"Questions: {len(rows[0].shares)}. Users: {len(users)}. Memories each: {size:.0f}.")
    print("Median search time, without the query's embedding.\n")
    print(f"| Backend | Recall@{LIMIT} | Warm | Cold |\n|---|---|---|---|")
    for row in rows:
        times = ((median(row.seconds[s]), median(rows[0].seconds[s])) for s in ("warm", "cold"))
        cells = (f"{own / default:.1f}× ({1000 * own:.1f} ms)" for own, default in times)
        print(f"| {row.name} | {100 * fmean(row.shares):.1f} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="a set, as for evals.recall")
    parser.add_argument("backends", nargs="+", metavar="NAME=VALUE")
    parser.add_argument("--users", type=int, default=2, help="how many of the set's users to take")
    arguments = parser.parse_args()
    try:
        users = [*read(arguments.file).values()][-1][: max(arguments.users, 1)]
        asyncio.run(report(users, arguments.backends, load_settings()))
    except RecollectError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
