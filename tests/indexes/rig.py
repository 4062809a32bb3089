"""An engine with one outside index, and a look inside that index."""

import asyncio
import uuid
import zlib
from contextlib import asynccontextmanager
from urllib.parse import unquote, urlsplit

import numpy as np
import pytest

from memory import MemoryEngine, label_of
from memory.recall.external import open_external_indexes
from memory.recall.query import analyse
from memory.recall.search import Searcher
from memory.record import Memory
from memory.storage.user_store import users
from memory.writing.commit import drafting
from settings import Settings
from tests.databases import sql

VECTORS = ["pgvector", "chroma", "chroma-embedded", "milvus", "milvus-embedded"]
SERVERS = ["pgvector", "chroma", "milvus", "neo4j"]
_DEFAULTS = {"vector_index": "local", "graph_url": None, "store_url": None, "cache_url": None}


def against(*kinds):
    return pytest.mark.parametrize("outside", kinds, indirect=True)


class Embedder:
    """Sums a random vector for each word. "apiary" means "bees", which keywords cannot know."""

    def __init__(self, dimensions=64):
        self.name, self._dimensions = f"words-{dimensions}", dimensions

    async def embed(self, texts):
        rows = np.array([sum(map(self._word, text.split())) for text in texts], np.float32)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _word(self, word):
        seed = zlib.crc32(word.replace("apiary", "bees").encode())
        return np.random.default_rng(seed).normal(size=self._dimensions)


class Rig:
    def __init__(self, outside, engine):
        self.outside, self.engine, self.searcher = outside, engine, engine.searcher

    def user(self, name="ana"):
        """The prefix keeps test runs apart on a shared server."""
        return self.engine.user(f"{self.outside.run}{name}")

    async def put(self, user, *memories):
        """Store texts, or the fields of memories, as they are and in one write."""
        now, made = self.searcher.clock(), []
        for given in memories:
            fields = {"text": given} if isinstance(given, str) else given
            made.append(Memory(**{"id": uuid.uuid4().hex, **fields}, said_at=now, stored_at=now))
        vectors = await self.searcher.vectors(memory.text for memory in made)
        async with drafting(self.searcher, user.store, vectors=vectors) as draft:
            return [draft.put(memory).id for memory in made]

    async def search(self, user, text):
        return await self.searcher.search(user.store, text, limit=10)

    async def signals(self, user, text):
        head, query = await user.store.head(), analyse(text, now=self.searcher.clock())
        index = await self.searcher.cache.index(user.store, head)
        [vector] = await self.searcher.embedder.embed([text])
        return await self.searcher.external.signals(user.store, head, index, query, vector)

    async def tidy(self):
        return (await self.engine.tidy()).warnings

    async def erase(self, user):
        await self.engine.erase(user.user_id)

    async def inside(self, user):
        """A user's memory ids, and in Neo4j their names too, read with the system's own client."""
        read = {"pgvector": _pgvector, "chroma": _chroma, "milvus": _milvus, "neo4j": _neo4j}
        kind, where = self.outside.kind, self.outside.where
        return set(await asyncio.to_thread(read[kind], where, user.label))


@asynccontextmanager
async def open_rig(outside, folder, *, dimensions=64, indexed=True):
    chosen = outside.settings if indexed else {}
    settings = Settings.model_validate(
        {"database_url": f"sqlite:///{folder / 'store.db'}", **_DEFAULTS, **chosen}
    )
    embedder = Embedder(dimensions)
    searcher = Searcher(embedder=embedder, external=open_external_indexes(settings, embedder.name))
    async with MemoryEngine(searcher=searcher).connected(settings) as engine:
        yield Rig(outside, engine)


async def clean_up(rig):
    if rig.outside.kind == "neo4j":  # the others' data goes with the test run
        await rig.outside.wire.set("up")
        for user in await users(rig.engine.backend.store):
            await rig.searcher.external.erase(label_of(user))


def _pgvector(url, label):
    return [id_ for (id_,) in sql(url, "SELECT id FROM recollect_vectors WHERE label = %s", label)]


def _chroma(where, label):
    import chromadb

    connect = chromadb.HttpClient if "://" in where else chromadb.PersistentClient
    with connect(where, settings=chromadb.Settings(anonymized_telemetry=False)) as client:
        theirs = [c for c in client.list_collections() if label in c.name]
        return [id_ for collection in theirs for id_ in collection.get()["ids"]]


def _milvus(where, label):
    from pymilvus import MilvusClient

    client = MilvusClient(where if "://" in where else f"{where}.db", dedicated=True)
    try:
        found = (client.query(c, f"label == '{label}'") for c in client.list_collections())
        return [row["memory"] for rows in found for row in rows]
    finally:
        client.close()


def _neo4j(where, label):
    from neo4j import GraphDatabase

    url = urlsplit(where)
    login = url.username and (unquote(url.username), unquote(url.password))
    with GraphDatabase.driver(f"bolt://{url.hostname}:{url.port}", auth=login) as driver:
        query = "MATCH (n {label: $label}) RETURN coalesce(n['id'], n['name'])"
        return [value for (value,) in driver.execute_query(query, label=label).records]
