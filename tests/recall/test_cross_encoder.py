import sys
from types import SimpleNamespace

import numpy as np

from memory import MemoryEngine
from memory.recall import cross_encoder
from memory.recall.hit import Hit
from tests.recall.making import memory


async def test_the_reranker_is_blended_with_the_first_score(monkeypatch):
    model = SimpleNamespace(predict=lambda pairs, **_: np.array([0.0, -5.0, 5.0]))
    monkeypatch.setitem(sys.modules, "torch.nn", SimpleNamespace(Identity=object))
    monkeypatch.setattr(cross_encoder, "sentence_transformer", lambda *_, **__: model)
    hits = [Hit(memory(text), score, 1, ()) for text, score in (("a", 20), ("b", 2), ("c", 1))]
    reranked = await cross_encoder.Reranker("scripted").rerank("?", hits)
    assert [hit.text for hit in reranked] == ["a", "c", "b"]
    assert reranked[1].why == ("reranker +5.0",)


async def test_a_write_while_the_reranker_works_does_not_spoil_the_recall():
    async def rerank(_, hits):
        engine.searcher.reranker = None
        await ana.add("Plays chess")
        await ana.search("chess")
        return hits

    engine = MemoryEngine()
    ana = engine.user("ana")
    for text in ("Keeps bees", "Has a dog", "Likes tea"):
        await ana.add(text)
    engine.searcher.reranker = SimpleNamespace(rerank=rerank)
    recall = await ana.recall("How are my bees?")
    assert ([m["text"] for m in recall.memories], recall.warnings) == (["Keeps bees"], [])


async def test_what_is_forgotten_while_the_reranker_works_is_not_recalled():
    async def rerank(_, hits):
        await ana.forget(hits[0].id)
        return hits

    engine = MemoryEngine()
    ana = engine.user("ana")
    await ana.add("Keeps bees")
    engine.searcher.reranker = SimpleNamespace(rerank=rerank)
    assert (await ana.recall("How are my bees?")).memories == []
