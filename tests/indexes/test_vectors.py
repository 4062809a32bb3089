"""The contract of a vector index."""

import pytest

from tests.databases import sql
from tests.indexes.rig import VECTORS, against, open_rig

every = against(*VECTORS)


@every
async def test_it_finds_by_meaning_and_the_process_holds_no_vector(rig):
    user = rig.user()
    bees, *_ = await rig.put(user, "keeps bees", "plays chess", "drinks tea")
    found = await rig.search(user, "apiary")
    assert found.hits[0].id == bees and not found.warnings
    [vector] = await rig.searcher.embedder.embed(["keeps bees"])
    assert not (await rig.searcher.index(user.store)).cosines(vector).any()


@every
async def test_cosines_are_the_default_ones_and_follow_an_edit(rig, tmp_path):
    user = rig.user()
    ids = await rig.put(user, *(f"topic{n % 7} note{n}" for n in range(50)))
    await user.edit(ids[0], "keeps bees")
    async with open_rig(rig.outside, tmp_path, indexed=False) as local:
        index = await local.searcher.index(local.user().store)
    cosines = index.cosines((await rig.searcher.embedder.embed(["apiary topic3"]))[0])
    expected = {id_: cosines[index.rows[id_]] for id_ in ids}
    assert (await rig.signals(user, "apiary topic3")).nearest == pytest.approx(expected, abs=1e-3)


@every
async def test_archived_memories_do_not_crowd_out_a_current_one(rig):
    user = rig.user()
    await rig.put(user, *({"text": f"bees bees {n}", "status": "archived"} for n in range(250)))
    [current] = await rig.put(user, "keeps some bees")
    assert current in (await rig.signals(user, "apiary")).nearest


@every
async def test_reindex_moves_to_an_embedder_of_another_size(rig, tmp_path):
    bees, chess = await rig.put(rig.user(), "keeps bees", "plays chess")
    async with open_rig(rig.outside, tmp_path, dimensions=3072) as wide:
        assert "reindex" in (await wide.search(wide.user(), "bees")).warnings[0]
        await wide.engine.reindex()
        found = await wide.search(wide.user(), "apiary")
        assert found.hits[0].id == bees and not found.warnings
        await wide.user().forget(bees)
    assert await rig.inside(rig.user()) == {chess}


@every
async def test_playbooks_are_found_by_meaning_even_for_a_new_user(rig):
    books = "[{name: refund, steps: [pay]}, {name: swarm, steps: [bees bees bees]}]"
    _, swarm = await rig.engine.playbooks.load(books)
    hits = (await rig.search(rig.user(), "apiary")).hits
    assert hits[0].id == swarm.id and "meaning" in hits[0].why[0]


@against("chroma", "chroma-embedded")
async def test_a_row_that_hnsw_cannot_reach_is_still_found(rig, monkeypatch):
    from chromadb import Collection

    await rig.put(rig.user(), "keeps bees", "plays chess", "drinks tea")
    whole, query = await rig.signals(rig.user(), "apiary"), Collection.query

    def short(collection, vectors, n_results, **options):
        return query(collection, vectors, n_results=2, **options)

    monkeypatch.setattr(Collection, "query", short)
    signals = await rig.signals(rig.user(), "apiary")
    assert signals.nearest == pytest.approx(whole.nearest, abs=1e-3) and not signals.warnings


@against("pgvector")
async def test_tidy_makes_a_dropped_table_again(rig):
    ids = await rig.put(rig.user(), "keeps bees")
    sql(rig.outside.wire.far, "DROP TABLE recollect_vectors")
    assert await rig.tidy() == []
    assert await rig.inside(rig.user()) == set(ids)
