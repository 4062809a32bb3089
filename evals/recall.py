"""How much of the evidence reaches the prompt and the top ten, beside LangGraph's store search.

python -m evals.recall [--ablate] [--no-speakers] FILE...    # see docs/reference/recall.md

The store embeds the text alone or its whole JSON value, whichever scores better. "Unrelated kept
out" is the share of the ten relevant places left empty for model-written general questions.
"""

import argparse
import asyncio
import json
import re
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import cast
from unittest.mock import patch

import numpy as np
from langchain_core.messages import HumanMessage
from langgraph.store.base.embed import get_text_at_path
from langgraph.store.memory import InMemoryStore
from pydantic import SecretStr

from errors import RecollectError
from evals.recall_sets import User, read, share_found
from evals.shared_prefix import shared_prefix
from graph.agent import Agent, open_agent
from memory import Recall, count_tokens
from memory.recall.embedders import Embedder, Vectors
from memory.recall.scoring import WEIGHTS
from nodes.prompt import prompt_for
from settings import Settings, load_settings
from state.agent_state import AgentState, store_recall

LIMIT = 10
# The store embeds the text alone, or by default all the JSON, cues too. It gets the better score.
_STORE_FIELDS = ("text", "$")
UNRELATED = (
    "What is 17 × 3?",
    "What is the capital of Mongolia?",
    "Convert 5 miles to kilometres.",
    "How do I reverse a linked list in Python?",
    "Why is the sky blue?",
    "Explain how a transistor works.",
    "What is the boiling point of nitrogen?",
    "Translate 'good morning' into German.",
    "Who discovered penicillin?",
    "How many moons does Jupiter have?",
)
UNRELATED_CHINESE = (
    "17乘以3等于多少？",
    "蒙古的首都是哪里？",
    "五英里是多少公里？",
    "怎么用Python反转链表？",
    "天空为什么是蓝色的？",
    "解释一下晶体管的原理。",
    "氮气的沸点是多少？",
    "把“早上好”翻译成德语。",
    "青霉素是谁发现的？",
    "木星有几颗卫星？",
)


class EmbedOnce:
    """Both searches get the same vectors, and each text is embedded once."""

    def __init__(self, embedder: Embedder) -> None:
        self.name, self._embedder = embedder.name, embedder
        self._known: dict[str, Vectors] = {}

    async def embed(self, texts: Sequence[str]) -> Vectors:
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        self._known.update(zip(new, await self._embedder.embed(new), strict=True))
        return np.array([self._known[text] for text in texts])

    async def as_lists(self, texts: Sequence[str]) -> list[list[float]]:
        return [row.tolist() for row in await self.embed(texts)]


Shares = dict[str, list[float]]
"""For each column of the table, a share for each question."""

_PROMPT, _TEN, _TOKENS, _QUIET = "In the prompt", "Recall@10", "Prompt tokens", "Unrelated kept out"
_COLUMNS = (_PROMPT, f"{_PROMPT}, store", _TEN, f"{_TEN}, store", _QUIET, _TOKENS)


async def measure(users: list[User], settings: Settings, ablate: bool) -> Shares:
    shares: Shares = defaultdict(list)
    async with open_agent(settings) as agent:
        searcher = agent.engine.searcher
        embedder = EmbedOnce(searcher.embedder) if searcher.embedder else None
        searcher.embedder = embedder
        for number, user in enumerate(users):
            if embedder:  # first, so that a broken embedder stops the run
                for field in _STORE_FIELDS:
                    await _store_search(user, field, embedder, settings.memory_tokens, shares)
            await _own_search(agent, str(number), user, ablate, shares)
    for column in _PROMPT, _TEN:
        by_field = [shares[f"{column}, {field}"] for field in _STORE_FIELDS]
        shares[f"{column}, store"] = max(by_field, key=sum)
    return {column: each for column, each in shares.items() if each}


async def _own_search(agent: Agent, name: str, user: User, ablate: bool, shares: Shares) -> None:
    lines = [json.dumps(memory | {"user": None}) for memory in user["memories"]]
    await agent.engine.import_lines(lines, user_id=name)
    memory = agent.memory(name)
    threads = {stored.id: stored.thread for stored in await memory.list()}
    covers: dict[tuple[str, str], list[str]] = defaultdict(list)  # a clipped text covers nothing
    for line in user["memories"]:
        covers[line["text"].strip(), line.get("thread", "")] += line["covers"]

    trials: dict[str, dict[str, float]] = {"": {}}
    if ablate:
        trials |= {f" without {signal}": {signal: 0} for signal in WEIGHTS}
    for question in (q for q in user["questions"] if q["evidence"]):
        for trial, changed in trials.items():
            with patch.dict(WEIGHTS, changed):
                hits = await memory.search(question["text"], limit=LIMIT)
                recall = await memory.recall(question["text"])
            top = (covers[hit.text.strip(), hit.memory.thread] for hit in hits)
            shown = [*recall.memories, *recall.background]
            whole = (covers[each["text"].strip(), threads.get(each["id"], "")] for each in shown)
            shares[_TEN + trial].append(share_found(question, top))
            shares[_PROMPT + trial].append(share_found(question, whole))
            if not trial:
                shares[_TOKENS].append(_prompt_tokens(agent, question["text"], recall))

    chinese = re.search("[\u4e00-\u9fff]", user["memories"][0]["text"])
    for text in UNRELATED_CHINESE if chinese else UNRELATED:
        hits = await memory.search(text, limit=LIMIT)
        passed = sum(hit.relevance >= agent.settings.relevance_floor for hit in hits)
        shares[_QUIET].append(1 - passed / LIMIT)


def _prompt_tokens(agent: Agent, text: str, recall: Recall) -> int:
    """Of the whole prompt, when the text is a new thread's first message."""
    state = cast(AgentState, {"messages": [HumanMessage(text)], **store_recall(recall)})
    persona, now = agent.profile.persona, agent.engine.clock()
    prompt = prompt_for(state, persona=persona, fields=(), now=now, limits=agent.settings)
    return sum(count_tokens(message.text) for message in prompt)


async def _store_search(
    user: User, field: str, embedder: EmbedOnce, tokens: int, shares: Shares
) -> None:
    """The store's results fill the same budget, as lines with a date like ours."""
    memories = user["memories"]
    values = [{name: m[name] for name in ("text", "cues") if name in m} for m in memories]
    # Embedded together for speed, but put singly: a batch that holds a text twice fails.
    vectors = await embedder.embed([get_text_at_path(value, field)[0] for value in values])
    dims = vectors.shape[1]
    store = InMemoryStore(index={"dims": dims, "embed": embedder.as_lists, "fields": [field]})
    for key, value in enumerate(values):
        await store.aput(("memories",), str(key), value)
    for question in (q for q in user["questions"] if q["evidence"]):
        items = await store.asearch(("memories",), query=question["text"], limit=tokens // 5)
        found = [memories[int(item.key)] for item in items]
        room, fitting = tokens, []
        for memory in found:
            cost = count_tokens(f"2026-01-01: {memory['text']}\n")
            if cost <= room:
                fitting.append(memory)
                room -= cost
        for column, chosen in (_TEN, found[:LIMIT]), (_PROMPT, fitting):
            covers = (memory["covers"] for memory in chosen)
            shares[f"{column}, {field}"].append(share_found(question, covers))


async def report(sets: dict[str, list[User]], settings: Settings, ablate: bool = False) -> None:
    print(f"Evidence in %, with EMBEDDINGS={settings.embeddings}. The store is LangGraph's.\n")
    print("| Set | Questions |", " | ".join(_COLUMNS), "|\n" + "|---" * (2 + len(_COLUMNS)) + "|")
    means = []
    for name, users in sets.items():
        shares = await measure(users, settings, ablate)
        mean = {column: 100 * fmean(each) for column, each in shares.items()}
        cells = [f"{mean[column]:.1f}" if column in mean else "" for column in _COLUMNS[:-1]]
        cells.append(f"{fmean(shares[_TOKENS]):,.0f}")
        print(f"| {name} | {len(shares[_TEN])} |", " | ".join(cells), "|", flush=True)
        means.append(mean)
    if ablate:
        print(f"\n| {_PROMPT} / {_TEN}, without |", " | ".join(sets), "|")
        print("|---" * (1 + len(sets)) + "|")
        for signal in WEIGHTS:
            print(f"| {signal} |", " | ".join(_loss(mean, signal) for mean in means), "|")
    print("\n| Tokens in a reply | Shared prefix, % |\n|---|---|")
    for reply_tokens in 30, 150, 300:
        print(f"| {reply_tokens} | {100 * await shared_prefix(settings, reply_tokens):.0f} |")


def _loss(mean: dict[str, float], signal: str) -> str:
    changes = (mean[f"{column} without {signal}"] - mean[column] for column in (_PROMPT, _TEN))
    return " / ".join(f"{change:+z.1f}" for change in changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    parser.add_argument("--no-speakers", action="store_true", help="as a chat's memories are")
    given = parser.parse_args()
    try:
        # Only what bears on ranking is taken from the settings: no real database is touched.
        elsewhere = {"store_url": None, "cache_url": None, "graph_url": None, "profile": None}
        here = {"database_url": SecretStr("memory://"), "vector_index": SecretStr("local")}
        settings = load_settings().model_copy(update={**elsewhere, **here, "model": None})
        sets = {name: users for path in given.files for name, users in read(path).items()}
        if given.no_speakers:
            for memory in (m for users in sets.values() for u in users for m in u["memories"]):
                memory.pop("speaker", None)
        asyncio.run(report(sets, settings, given.ablate))
    except RecollectError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
