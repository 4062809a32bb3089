from tests.indexes.rig import SERVERS, against


@against(*SERVERS)
async def test_an_outside_index_keeps_tenants_apart_and_loses_an_erased_one(rig):
    acme, zenith = (rig.engine.tenant(f"{rig.outside.run}{name}") for name in ("acme", "zenith"))
    owners = [acme.user("ana"), zenith.user("ana")]
    ids = []
    for owner in owners:
        ids += await rig.put(owner, {"text": "Keeps bees", "entities": ("Hive",)})
    assert await rig.tidy() == []
    for owner, id_ in zip(owners, ids, strict=True):
        assert await rig.inside(owner) & set(ids) == {id_}
        assert [hit.id for hit in (await rig.search(owner, "bees")).hits] == [id_]

    await acme.erase_tenant()
    assert [await rig.inside(owner) & set(ids) for owner in owners] == [set(), {ids[1]}]
    await zenith.erase_tenant()
