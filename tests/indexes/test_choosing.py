import sys

import pytest

from errors import BadInput
from memory.recall.external import open_external_indexes
from settings import Settings


def opened(**settings):
    blank = {"vector_index": "local", "graph_url": None, "database_url": None}
    return open_external_indexes(Settings.model_validate(blank | settings), "embedder")


@pytest.mark.parametrize(
    ("setting", "value", "client"),
    [
        ("vector_index", "pinecone:hunter2", "psycopg"),
        ("vector_index", "pgvector", "psycopg"),
        ("vector_index", "pgvector:mysql://me:hunter2@127.0.0.1/db", "psycopg"),
        ("vector_index", "pgvector:postgresql://me:x@hunter2@127.0.0.1/db", "psycopg"),
        ("vector_index", "chroma:ftp://me:hunter2@127.0.0.1", "chromadb"),
        ("vector_index", "milvus:ftp://me:hunter2@127.0.0.1", "pymilvus"),
        ("graph_url", "http://me:hunter2@127.0.0.1", "neo4j"),
        ("graph_url", "bolt://me:hunter2/x@127.0.0.1", "neo4j"),
        ("graph_url", "bolt://127.0.0.1:hunter2", "neo4j"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not(setting, value, client):
    pytest.importorskip(client)
    with pytest.raises(BadInput, match=setting.upper()) as caught:
        opened(**{setting: value})
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("extra", "client", "settings"),
    [
        ("chroma", "chromadb", {"vector_index": "chroma"}),
        ("milvus", "pymilvus", {"vector_index": "milvus"}),
        ("neo4j", "neo4j", {"graph_url": "bolt://127.0.0.1"}),
    ],
)
def test_a_missing_extra_names_the_command(extra, client, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, client, None)
    monkeypatch.delitem(sys.modules, f"memory.indexes.{extra}", raising=False)
    with pytest.raises(BadInput, match=f"uv sync --extra {extra}"):
        opened(**settings)


async def test_the_default_has_nothing_to_check():
    assert await opened().check() == []
