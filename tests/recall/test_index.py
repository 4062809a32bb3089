import random
import tracemalloc

import numpy as np
import pytest

from memory.language.terms import terms
from memory.recall.embedders import quantise
from memory.recall.index import Index
from memory.record import Entry, Event, decode, encode
from tests.recall.making import NOW, found, index, memory, search

WORDS = ["bees", "honey", "Oslo", "tea", "cello", "猫", "豆包", "A-1234", "why?"]
VECTORS = np.random.default_rng(0).normal(size=(400, 384)).astype(np.float32)


def entries(count, seed=0):
    pick = random.Random(seed)
    for n, vector in enumerate(quantise(VECTORS[:count])):
        text = " ".join([*pick.sample(WORDS, 3), f"note {n}"])
        yield Entry(memory(text, n % 9, id=str(n), thread=str(n % 7)), vector, "e")


def ranking(among, **signals):
    hits = search(among, "bees 豆包", vector=VECTORS[0] / np.linalg.norm(VECTORS[0]), **signals)
    return [(hit.id, round(hit.score, 4)) for hit in hits]


def test_any_order_of_writes_ranks_like_a_fresh_build():
    final, grown = list(entries(150)), Index([], "e")
    for entry in entries(200, seed=1):
        grown.update([entry.memory.id], [entry])
    ranking(grown)
    for n in range(100, 200):
        grown.update([str(n)], [])
    for entry in reversed(final):
        grown.update([entry.memory.id], [entry])
    assert ranking(grown) == ranking(Index(final, "e")) != []


def test_an_outside_vector_database_ranks_alike():
    whole = Index(entries(400), "e")
    cosines = whole.cosines(VECTORS[0] / np.linalg.norm(VECTORS[0]))
    nearest = {whole.ids[row]: cosines[row] for row in np.argsort(-cosines)[:200]}
    light = Index(entries(400), "e", hold_vectors=False)
    assert ranking(light, nearest=nearest | {"unknown": 1.0}) == ranking(whole)


def test_a_dropped_memory_leaves_nothing_to_find():
    among = index(memory("Mia keeps bees", entities=("Mia",), pinned=True, thread="t"))
    assert found(among, "Mia")
    among.update(["Mia keeps bees"], [])
    assert not found(among, "Mia") + found(among, "What did we talk about last time?")
    assert not among.same_text("Mia keeps bees") + among.standing(NOW)
    assert not among.postings.array.size


def test_a_batch_is_indexed_under_the_terms_of_each_text():
    texts = ["", "the", "Didn't buy\nAB-12/x, bought C++", "猫 and 豆包🐝", "Café bees, bees", "!"]
    among = index(*(memory(text, id=str(n)) for n, text in enumerate(texts)))
    for term in {term for text in texts for term in terms(text)}:
        holders = [row for row, text in enumerate(texts) if term in terms(text)]
        assert among.postings.find([term])[1].tolist() == holders, term


def test_same_text_sets_aside_case_spacing_and_punctuation():
    among = index(memory("Ice cream, 芒果!", status="held"), "cream ice 芒果")
    assert [m.text for m in among.same_text("ｉｃｅcream芒果")] == ["Ice cream, 芒果!"]


@pytest.mark.parametrize(("name", "size"), [("other", 384), ("e", 8)])
def test_vectors_of_another_model_are_never_mixed_in(name, size):
    among = Index(entries(3), name)
    assert not found(among, "zebra", vector=VECTORS[0, :size])
    assert (among.foreign, among.unembedded) == (3, {"0", "1", "2"})
    among.update(["new"], [Entry(memory("new"), quantise(VECTORS[:1, :size])[0], name)])
    assert found(among, "zebra", vector=VECTORS[0, :size]) == ["new"]


def test_nbytes_is_near_the_truth():
    event = Event(NOW, "added", "user", "I keep bees")
    rows = [encode(e._replace(memory=e.memory.changed(event))) for e in entries(400)]
    tracemalloc.start()
    among = Index(map(decode, rows), "e")
    used, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.8 < among.nbytes / used < 1.5
