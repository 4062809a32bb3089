"""Vectors: of cues, and from an embedder that scores all text alike."""

from zlib import crc32

import numpy as np
import pytest

from errors import BadInput, Unavailable
from graph.testing import ScriptedModel
from memory import MemoryEngine, MemoryLimits, words
from memory.recall.search import Searcher


class HighScoring:
    """As with E5, any two texts have a cosine above 0.7. It knows that an apiary holds bees."""

    name = "high"

    def __init__(self):
        self.texts = []

    async def embed(self, texts):
        self.texts += texts
        rows = np.zeros((len(texts), 512), np.float32)
        for row, text in zip(rows, texts, strict=True):
            for word in words(text.replace("apiary", "bees")):
                row[1 + crc32(word.encode()) % 511] += len(word) > 3
        rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1)
        rows[:, 0] = 3**0.5
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def engine_with(model=None, **limits):
    limits = MemoryLimits(**limits)
    return MemoryEngine(limits, model=model, searcher=Searcher(limits, embedder=HighScoring()))


@pytest.mark.parametrize("others", [0, 30])
async def test_unrelated_memories_are_not_recalled_however_high_they_score(others):
    ana = engine_with().user("ana")
    for text in ["Keeps bees", "Plays cello", *(f"Owns item{n}" for n in range(others))]:
        await ana.add(text)
    assert (await ana.recall("Where should I travel?")).memories == []
    assert [m["text"] for m in (await ana.recall("How is my apiary?")).memories] == ["Keeps bees"]


async def test_queries_and_memories_get_their_prefixes():
    engine = engine_with(embeddings_query_prefix="query:", embeddings_memory_prefix="passage: ")
    await engine.user("ana").add("Keeps bees")
    await engine.user("ana").search("honey")
    texts = engine.searcher.embedder.texts
    assert (texts[0], texts[-1]) == ("passage: Keeps bees", "query: honey")


async def test_cues_are_added_in_batches_and_found_by_meaning():
    model = ScriptedModel({"1": ["bees", 7, "My password is hunter2!x"], "99": ["x"]}, {})
    engine = engine_with(model)
    await engine.user("ana").add("Sells honey")
    for n in range(20):
        await engine.user("ana").add(f"Owns item{n}")
    await engine.user("bo").add("Plays cello")
    assert await engine.count_cue_calls() == 3 and not model.prompts
    assert await engine.add_cues() == 1 and len(model.prompts) == 3
    [hit] = await engine.user("ana").search("apiary", limit=1)
    assert (hit.text, hit.memory.cues) == ("Sells honey", ("bees",))
    assert await engine.count_cue_calls() == 2


async def test_a_memory_that_is_edited_during_the_call_gets_no_stale_cues():
    async def edit(_):
        await engine.user("ana").edit(added.id, "Sells jam")
        return {"1": ["bees"]}

    engine = engine_with(ScriptedModel(edit))
    added = await engine.user("ana").add("Sells honey")
    assert await engine.add_cues() == 0


@pytest.mark.parametrize(
    ("model", "error"), [(None, BadInput), (ScriptedModel("Sorry."), Unavailable)]
)
async def test_cues_need_a_model_that_writes_json(model, error):
    engine = engine_with(model)
    await engine.user("ana").add("Sells honey")
    with pytest.raises(error, match="model"):
        await engine.add_cues()
