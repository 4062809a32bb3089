"""What the benchmarks share: made-up memories, an embedder that takes no time, and a peer graph."""

import random
import uuid
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import psycopg
from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import BaseStore
from numpy.typing import NDArray

from memory.recall.embedders import quantise
from memory.record import Entry, Event, Memory, encode
from memory.storage.head import MEMORIES
from memory.storage.scope import Scope
from memory.storage.user_store import UserStore
from settings import Settings

SIZE = 384

_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_WORDS = [a + b + "n" for a in _SYLLABLES for b in _SYLLABLES]
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_WORDS))))


def sentence(chance: random.Random, words: int = 12) -> str:
    return " ".join(chance.choices(_WORDS, cum_weights=_ZIPF, k=words))


def settings_of(**given: Any) -> Settings:
    """The defaults, whatever the environment or .env says."""
    defaults = {name: field.default for name, field in Settings.model_fields.items()}
    return Settings(_env_file=None, **{**defaults, "embeddings": "none", **given})


@cache
def _word_vector(word: str) -> NDArray[np.float32]:
    return np.random.default_rng(zlib.crc32(word.encode())).standard_normal(SIZE, np.float32)


def vector(text: str) -> NDArray[np.float32]:
    total: NDArray[np.float32] = np.sum([_word_vector(word) for word in text.split()], axis=0)
    total /= np.linalg.norm(total)
    return total


class InstantEmbedder:
    """The sum of a random vector for each word, so that embedding is left out of the timing."""

    name = "instant"

    async def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.stack([vector(text) for text in texts])


def memories(count: int, seed: int) -> list[Memory]:
    """Shaped like extracted ones: each has a quote, a thread, an entity and a relation."""
    chance, made = random.Random(seed), []
    for n in range(count):
        text, at = sentence(chance), datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=30 * n)
        quote, thread, message, name = text[:40], f"t{n // 10}", uuid.uuid4().hex, text.split()[0]
        made.append(
            Memory(
                id=uuid.uuid4().hex[:16],
                text=text,
                entities=(name,),
                relations=(("user", "knows", name),),
                quote=quote,
                thread=thread,
                message=message,
                said_at=at,
                stored_at=at,
                events=(Event(at, "added", "user", quote, thread, message),),
            )
        )
    return made


async def stock(
    store: BaseStore,
    user: str,
    made: list[Memory],
    embedder: str = "instant",
    section: str = MEMORIES,
) -> None:
    vectors = quantise(np.stack([vector(memory.text) for memory in made]))
    entries = [Entry(memory, v, embedder) for memory, v in zip(made, vectors, strict=True)]
    for start in range(0, len(entries), 500):
        async with UserStore(store, Scope(user)).transaction() as tx:
            for entry in entries[start : start + 500]:
                tx.put_json((section, entry.memory.id), encode(entry))


def one_node_graph(model: BaseChatModel, saver: BaseCheckpointSaver[Any]) -> Any:
    """The least that a LangGraph chatbot can be: the whole history goes to the model."""

    async def reply(state: MessagesState) -> dict[str, Any]:
        return {"messages": [await model.ainvoke(state["messages"])]}

    return StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile(saver)


@contextmanager
def scratch_database(server: str) -> Iterator[str]:
    name = f"recollect_bench_{uuid.uuid4().hex[:8]}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
