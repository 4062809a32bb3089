"""The contract of any outside index, whatever its role."""

import asyncio

import pytest

from errors import NotFound, Unavailable
from memory.indexes import mirror
from tests.indexes.rig import SERVERS, VECTORS, against, open_rig

every = against(*VECTORS, "neo4j")
served = against(*SERVERS)


def about(text, **fields):
    return {"text": text, "entities": ("Mia",), **fields}


async def suggested(rig, user):
    signals = await rig.signals(user, "Mia")
    assert not signals.warnings
    return set(signals.nearest or signals.linked or ())


async def warning(rig, user):
    [text] = (await rig.search(user, "Mia")).warnings
    assert rig.outside.kind in text and "tidy" in text
    return text


@every
async def test_users_with_like_ids_see_only_their_own(rig):
    names = ["u1", "u12", "li_na", "li-na", "Al", "al", "a.b@example.com", "张三"]
    own = {}
    for name in names:
        own[name] = await rig.put(rig.user(name), about(f"Mia {name}"), about("Mia", id="shared"))
    await rig.user("u1").forget("shared")
    own["u1"].remove("shared")
    for name in names:
        assert await suggested(rig, rig.user(name)) == set(own[name])


@every
async def test_chinese_emoji_and_quotes_stay_text(rig):
    user, odd = rig.user(), "记忆'\"\\ 🐝"
    await rig.put(user, {"id": odd, "text": "小美 养蜂 🐝", "entities": ("小美", "O'Neil `}) 🐝")})
    signals = await rig.signals(user, "小美 喜欢什么")
    assert list(signals.nearest or signals.linked) == [odd]
    await user.forget(odd)
    assert await rig.inside(user) == set()


@every
async def test_a_small_user_among_large_ones_gets_all_their_results(rig):
    for name in ("big", "bigger"):
        await rig.put(rig.user(name), *(about(f"Mia Mia {n}") for n in range(600)))
    small = await rig.put(rig.user(), *(about(f"far off {n}") for n in range(12)))
    assert await suggested(rig, rig.user()) == set(small)
    assert len(await rig.inside(rig.user("big"))) >= 600


@every
async def test_it_outlasts_the_process(outside, tmp_path):
    async with open_rig(outside, tmp_path) as rig:
        ids = await rig.put(rig.user(), about("Mia keeps bees"))
    async with open_rig(outside, tmp_path) as rig:
        assert await suggested(rig, rig.user()) == set(ids)
        await rig.erase(rig.user())


@against("chroma", "milvus")
async def test_it_outlasts_a_killed_server(rig, servers):
    ids = await rig.put(rig.user(), about("Mia keeps bees"))
    servers[rig.outside.kind].kill()
    servers[rig.outside.kind].start()
    await rig.outside.wire.set("up")
    assert await suggested(rig, rig.user()) == set(ids)


@every
async def test_forget_and_erase_reach_inside(rig):
    ana, bo = rig.user(), rig.user("bo")
    gone, kept = await rig.put(ana, about("one", entities=("Zed",)), about("two"))
    [other] = await rig.put(bo, about("three"))
    assert {gone, kept} <= await rig.inside(ana)
    await ana.forget(gone)
    assert await rig.inside(ana) - {"mia"} == {kept}
    await rig.erase(ana)
    assert await rig.inside(ana) == set()
    assert await suggested(rig, bo) == {other}
    again = await rig.put(ana, about("four"))
    assert await rig.tidy() == []
    assert await suggested(rig, ana) == set(again)


@every
async def test_a_stale_index_brings_nothing_back(rig, tmp_path):
    user = rig.user()
    home = {"kind": "profile", "field": "city", "entities": ["Mia"]}
    gone = await user.add("Mia keeps bees", entities=["Mia"])
    old = await user.add("Mia and I live in Leeds", **home)
    async with open_rig(rig.outside, tmp_path, indexed=False) as unaware:
        await unaware.user().forget(gone.id)
        new = await unaware.user().add("Mia and I live in York", **home)
    assert {gone.id, old.id} <= await rig.inside(user)
    assert [hit.id for hit in (await rig.search(user, "Mia bees Leeds")).hits] == [new.id]
    assert "behind" in await warning(rig, user)
    assert await rig.tidy() == []
    assert await rig.inside(user) - {"mia"} == {old.id, new.id}
    assert new.id in await suggested(rig, user)


@every
@pytest.mark.parametrize("cure", ["tidy", "reindex"])
async def test_lost_data_is_noticed_and_put_back(rig, cure):
    ids = await rig.put(rig.user(), about("one"), about("two"))
    await rig.searcher.external.erase(rig.user().label)
    assert "behind" in await warning(rig, rig.user())
    await (rig.tidy() if cure == "tidy" else rig.engine.reindex())
    assert await suggested(rig, rig.user()) == set(ids)


@every
async def test_concurrent_writers_leave_it_in_sync(rig, tmp_path):
    async with open_rig(rig.outside, tmp_path) as other:
        writes = (r.put(r.user(), about(f"note {n}")) for n in range(6) for r in (rig, other))
        ids = {id_ for [id_] in await asyncio.gather(*writes)}
    assert await suggested(rig, rig.user()) == ids


@every
async def test_an_erasure_beats_a_rebuild_in_flight(rig, monkeypatch):
    monkeypatch.setattr(mirror, "_BATCH", 1)
    user = rig.user()
    await rig.put(user, *(about(f"note {n}") for n in range(5)))
    sending, send = asyncio.Event(), mirror.Mirror._send

    async def slowly(*arguments):
        sending.set()
        await asyncio.sleep(0.1)
        await send(*arguments)

    monkeypatch.setattr(mirror.Mirror, "_send", slowly)
    rebuild = asyncio.create_task(rig.searcher.external.sync(user.store, rebuild=True))
    await sending.wait()
    await asyncio.gather(rig.erase(user), rebuild)
    assert await rig.inside(user) == set()
    assert await user.store.head() is None


@served
async def test_no_text_or_user_id_is_sent(rig):
    [id_] = await rig.put(rig.user("anastasia"), about("Mia keeps bees"))
    await suggested(rig, rig.user("anastasia"))
    assert id_.encode() in rig.outside.wire.sent
    assert b"bees" not in rig.outside.wire.sent and b"anastasia" not in rig.outside.wire.sent


@served
async def test_an_outage_loses_no_write(rig, caplog, monkeypatch):
    user = rig.user()
    assert await rig.searcher.external.check() == [(rig.outside.kind, None)]
    first = await rig.put(user, about("Mia keeps bees"))
    await rig.outside.wire.set("cut")
    with monkeypatch.context() as patch:
        patch.setattr(mirror, "_TURN_SECONDS", 0.5)
        later = await rig.put(user, *(about(f"Mia note {n}") for n in range(70)))  # past the log
    assert "The change is saved" in caplog.text
    assert (await rig.search(user, "Mia bees")).hits[0].id == first[0]
    assert "cannot be used" in await warning(rig, user)
    await rig.outside.wire.set("up")
    assert await rig.tidy() == []
    assert await suggested(rig, user) == {*first, *later}


@served
async def test_a_frozen_index_delays_one_turn_and_is_tried_again_later(rig, monkeypatch):
    user = rig.user()
    ids = await rig.put(user, about("Mia keeps bees"))
    with monkeypatch.context() as patch:
        patch.setattr(mirror, "_TURN_SECONDS", 0.3)
        await rig.outside.wire.set("frozen")
        assert "no answer" in await warning(rig, user)
    await rig.outside.wire.set("up")
    ids += await rig.put(user, about("Mia sings"))
    assert "no answer" in await warning(rig, user)  # it is back, but was not asked
    assert ids[1] not in await rig.inside(user)
    for each in rig.searcher.external._mirrors:
        each._resting.clear()
    ids += await rig.put(user, about("Mia runs"))
    assert await suggested(rig, user) == set(ids)


@served
async def test_an_erasure_that_cannot_reach_it_stays_pending(rig, monkeypatch):
    user = rig.user()
    await rig.put(user, about("Mia keeps bees"), about("Mia sings", id="song"))
    await rig.outside.wire.set("cut")
    with monkeypatch.context() as patch:
        patch.setattr(mirror, "_UPKEEP_SECONDS", 0.5)
        with pytest.raises(Unavailable, match=f"pending.*{rig.outside.kind}"):
            await rig.erase(user)
        assert "pending" in (await rig.tidy())[0]
        assert "cannot be used" in (await rig.searcher.external.check())[0][1]
    with pytest.raises(NotFound):
        await user.get("song")
    await rig.outside.wire.set("up")
    assert await rig.tidy() == []
    assert await rig.inside(user) == set()
