"""Evidence recall@10 through the product's import and search, beside LangGraph's store search.

python -m evals.recall [--ablate] FILE...    # docs/recall.md describes the files
"""

import argparse
import asyncio
import json
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean
from typing import Any
from unittest.mock import patch

import numpy as np
from langgraph.store.base.embed import get_text_at_path
from langgraph.store.memory import InMemoryStore
from pydantic import SecretStr

from errors import BadInput, RecollectError, describe
from graph.agent import open_agent
from memory.recall.embedders import Embedder, Vectors
from memory.recall.scoring import WEIGHTS
from settings import Settings, load_settings

User = dict[str, Any]
LIMIT = 10
# The store embeds the text alone, or by default the whole JSON value. It gets the better score.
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


def read(path: Path) -> dict[str, list[User]]:
    """The sets in a file, by name. The published LoCoMo file gives two."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if text.lstrip().startswith("["):
            samples = json.loads(text)
            sets = {f"LoCoMo {u}": [_locomo(s, u) for s in samples] for u in ("facts", "turns")}
        else:
            sets = {path.stem: [json.loads(line) for line in text.split("\n") if line.strip()]}
        for users in sets.values():
            covers = [m["covers"] for user in users for m in user["memories"] if m["text"]]
            asked = [q for user in users for q in user["questions"] if q["text"] and q["evidence"]]
            if not (covers and asked):
                raise ValueError("it has no memories, or no questions with evidence")
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise BadInput(f"Cannot read {path} as a recall set. {describe(error)}") from None
    return sets


def _locomo(sample: dict[str, Any], unit: str) -> User:
    def turns(evidence: object) -> list[str]:
        return re.findall(r"D\d+:\d+", str(evidence))

    conversation, memories = sample["conversation"], []
    for thread in filter(re.compile(r"session_\d+").fullmatch, conversation):
        when = conversation[f"{thread}_date_time"]
        said_at = datetime.strptime(when, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC)
        shared = {"thread": thread, "said_at": said_at.isoformat()}
        if unit == "turns":
            for turn in conversation[thread]:
                image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
                line = {"text": f"{turn['speaker']}: {turn['text']}{image}", "kind": "episode"}
                memories.append(
                    {**line, **shared, "speaker": turn["speaker"], "covers": [turn["dia_id"]]}
                )
        else:
            for speaker, notes in sample["observation"].get(f"{thread}_observation", {}).items():
                for text, *evidence in notes:
                    line = {"text": text, "kind": "fact", "speaker": speaker}
                    memories.append({**line, **shared, "covers": turns(evidence)})
    covered = {turn for memory in memories for turn in memory["covers"]}
    questions = [
        {"text": qa["question"], "evidence": [t for t in turns(qa["evidence"]) if t in covered]}
        for qa in sample["qa"]
        if qa["category"] != 5  # these have no answer in the conversation
    ]
    return {"memories": memories, "questions": questions}


async def measure(users: list[User], settings: Settings, ablate: bool) -> dict[str, list[float]]:
    """For each column of the table, a share for each question."""
    shares: dict[str, list[float]] = defaultdict(list)
    floor = settings.relevance_floor
    trials: list[tuple[str, dict[str, float], float]]
    trials = [("Recollect", {}, 0), ("Above the floor", {}, floor)]
    trials += [(signal, {signal: 0}, 0) for signal in WEIGHTS if ablate]
    async with open_agent(settings) as agent:
        searcher = agent.engine.searcher
        embedder = EmbedOnce(searcher.embedder) if searcher.embedder else None
        searcher.embedder = embedder
        for number, user in enumerate(users):
            lines = [json.dumps(memory | {"user": None}) for memory in user["memories"]]
            # First, so that a broken embedder stops the run.
            if embedder:
                for field in _STORE_FIELDS:
                    shares[field] += await _store_search(user, field, embedder)
            await agent.engine.import_lines(lines, user_id=str(number))
            memory = agent.memory(str(number))
            covers: dict[tuple[str, str], list[str]] = defaultdict(list)
            for line in user["memories"]:
                covers[line["text"].strip(), line.get("thread", "")] += line["covers"]

            for question in (q for q in user["questions"] if q["evidence"]):
                for column, changed, least in trials:
                    with patch.dict(WEIGHTS, changed):
                        hits = await memory.search(question["text"], limit=LIMIT)
                    kept = (h for h in hits if h.relevance >= least)
                    found = (covers[h.text.strip(), h.memory.thread] for h in kept)
                    shares[column].append(share_found(question, found))

            chinese = re.search("[\u4e00-\u9fff]", user["memories"][0]["text"])
            for text in UNRELATED_CHINESE if chinese else UNRELATED:
                passed = sum(h.relevance >= floor for h in await memory.search(text, limit=LIMIT))
                shares["Unrelated kept out"].append(1 - passed / LIMIT)
    shares["LangGraph's store"] = max((shares[field] for field in _STORE_FIELDS), key=sum)
    return {column: each for column, each in shares.items() if each}


async def _store_search(user: User, field: str, embedder: EmbedOnce) -> list[float]:
    values = [{"text": memory["text"]} for memory in user["memories"]]
    # Embedded together for speed, but put singly: a batch that holds a text twice fails.
    vectors = await embedder.embed([get_text_at_path(value, field)[0] for value in values])
    dims = vectors.shape[1]
    store = InMemoryStore(index={"dims": dims, "embed": embedder.as_lists, "fields": [field]})
    for key, value in enumerate(values):
        await store.aput(("memories",), str(key), value)
    shares = []
    for question in (q for q in user["questions"] if q["evidence"]):
        items = await store.asearch(("memories",), query=question["text"], limit=LIMIT)
        shares.append(
            share_found(question, (user["memories"][int(i.key)]["covers"] for i in items))
        )
    return shares


def share_found(question: dict[str, Any], found: Iterable[list[str]]) -> float:
    evidence = set(question["evidence"])
    return len(evidence & {turn for covers in found for turn in covers}) / len(evidence)


async def report(sets: dict[str, list[User]], settings: Settings, ablate: bool = False) -> None:
    columns = ("LangGraph's store", "Recollect", "Above the floor", "Unrelated kept out")
    print(f"Evidence recall@{LIMIT} in %, with EMBEDDINGS={settings.embeddings}\n")
    print("| Set | Questions |", " | ".join(columns), "|\n" + "|---" * 6 + "|")
    means = []
    for name, users in sets.items():
        shares = await measure(users, settings, ablate)
        means.append({column: 100 * fmean(each) for column, each in shares.items()})
        cells = (f"{means[-1][c]:.1f}" if c in shares else "" for c in columns)
        print(f"| {name} | {len(shares['Recollect'])} |", " | ".join(cells), "|", flush=True)
    if ablate:
        print("\n| Without |", " | ".join(sets), "|\n" + "|---" * (1 + len(sets)) + "|")
        for signal in WEIGHTS:
            changes = (f"{mean[signal] - mean['Recollect']:+z.1f}" for mean in means)
            print(f"| {signal} |", " | ".join(changes), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--ablate", action="store_true", help="also leave out each signal in turn")
    given = parser.parse_args()
    try:
        # Only what bears on ranking is taken from the settings: no real database is touched.
        elsewhere = {"store_url": None, "cache_url": None, "graph_url": None, "profile": None}
        here = {"database_url": SecretStr("memory://"), "vector_index": SecretStr("local")}
        settings = load_settings().model_copy(update={**elsewhere, **here, "model": None})
        sets = {name: users for path in given.files for name, users in read(path).items()}
        asyncio.run(report(sets, settings, given.ablate))
    except RecollectError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
