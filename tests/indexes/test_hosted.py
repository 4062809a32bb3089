"""No hosted service is called. These hold the code to the limits that each one documents."""

from unittest.mock import AsyncMock, MagicMock

import pytest

from memory.indexes.protocol import Row
from settings import Settings
from tests.indexes.rig import against


def opened(module, where):
    return module.open_index(where, Settings(embeddings="none"))


@against("milvus-embedded")
async def test_milvus_reads_a_users_rows_in_pages(rig, monkeypatch):
    monkeypatch.setattr("memory.indexes.milvus._PAGE", 3)
    ids = await rig.put(rig.user(), *(f"note {n}" for n in range(10)))

    index = rig.searcher.external._vectors.index
    assert set(await index.stamps(rig.user().label)) == set(ids)


@against("chroma-embedded")
async def test_a_search_asks_for_no_more_than_the_index_allows(rig, monkeypatch):
    index = rig.searcher.external._vectors.index
    monkeypatch.setattr(index, "most_nearest", 4)
    ids = await rig.put(rig.user(), *(f"note {n}" for n in range(10)))

    signals = await rig.signals(rig.user(), "note")

    assert (len(signals.nearest), signals.warnings) == (4, ())
    assert set(await index.stamps(rig.user().label)) == set(ids)


async def test_zilliz_gets_a_decoded_key_and_its_own_kind_of_index(monkeypatch):
    pytest.importorskip("pymilvus")
    from memory.indexes import milvus

    monkeypatch.setattr(milvus, "MilvusClient", client := MagicMock())
    index = opened(milvus, "https://me:p%40ss@in03.zillizcloud.invalid")
    await index.put("label", [Row("id", "stamp", [1.0, 0.0])])

    assert client.call_args.kwargs["token"] == "me:p@ss"
    assert client.prepare_index_params().add_index.call_args.kwargs["index_type"] == "AUTOINDEX"
    assert index.most_nearest <= 1024 and milvus._PAGE <= 16_384


async def test_chroma_cloud_gets_its_own_client_and_pages_of_300(monkeypatch):
    chromadb = pytest.importorskip("chromadb")
    from memory.indexes import chroma

    monkeypatch.setattr(chromadb, "CloudClient", cloud := MagicMock())
    monkeypatch.setattr(chromadb, "HttpClient", None)
    collection = cloud().get_collection()
    collection.count.return_value, collection.get.return_value = 700, {"ids": [], "metadatas": []}

    await opened(chroma, "https://api.trychroma.com").stamps("label")

    assert [call.kwargs["limit"] for call in collection.get.call_args_list] == [300] * 3


@against("chroma")
async def test_a_call_to_a_frozen_chroma_ends(outside, monkeypatch):
    from memory.indexes import chroma

    monkeypatch.setattr(chroma, "_SECONDS", 1)
    index = opened(chroma, outside.where)
    await index.put("label", [Row("id", "stamp", [1.0, 0.0])])
    await outside.wire.set("frozen")

    with pytest.raises(Exception, match="timed out"):
        await index.stamps("label")
    await index.close()


@against("neo4j")
async def test_neo4j_tries_once_more_when_the_leader_changes(outside, monkeypatch):
    from neo4j import AsyncManagedTransaction
    from neo4j.exceptions import SessionExpired

    from memory.indexes import neo4j

    index = opened(neo4j, outside.where)
    await index.stamps(outside.run)
    monkeypatch.setattr(AsyncManagedTransaction, "run", run := AsyncMock())
    run.side_effect = SessionExpired("no longer the leader")

    with pytest.raises(SessionExpired):
        await index.stamps(outside.run)

    assert run.await_count == 2
    await index.close()
