"""The packed index: it spares the build, changes no result, and keeps nothing that is gone."""

import asyncio
from datetime import datetime

import numpy as np
import pytest

from memory.recall.index import Index
from memory.recall.packed import Source, pack, unpack
from memory.record import Entry, encode
from memory.storage.head import MEMORIES, PASSAGES
from memory.storage.transaction import PACKED_FROM
from memory.storage.user_store import UserStore
from tests.databases import sql
from tests.recall.making import found, memory
from tests.scripts import engine_on

on_postgres = pytest.mark.parametrize("kind", ["postgres"])
SOURCE = Source("epoch", 2, 0.0, None)


@pytest.fixture
async def ana(agent):
    """Her memories and passages are both many enough to be packed."""
    notes = [Entry(memory(f"Note {n}", id=f"n{n}")) for n in range(PACKED_FROM)]
    rows = {e.memory.id: encode(e) for e in [*notes, Entry(memory("I keep bees", id="bees"))]}
    async with agent.memory("ana").store.transaction() as held:
        for id_, row in rows.items():
            held.put_json((MEMORIES, id_), row)
            held.put_json((PASSAGES, id_), row)
    return agent.memory("ana")


@pytest.fixture
def builds(monkeypatch):
    """The sections that were read whole."""
    read, sections = UserStore.memories, []

    async def counting(store, section=MEMORIES):
        sections.extend({section} & {MEMORIES, PASSAGES})
        return await read(store, section)

    monkeypatch.setattr(UserStore, "memories", counting)
    return sections


async def cold(agent, query):
    engine = engine_on(agent.engine.store)
    recall = await engine.user("ana").recall(query)
    await engine.flush()
    return [each["text"] for each in recall.memories]


async def copies(user):
    return [
        section for section in (MEMORIES, PASSAGES) if await user.store.all(f"packed/{section}")
    ]


def test_an_unpacked_index_equals_the_one_that_was_built():
    said = datetime.fromisoformat("2026-03-01T00:30+08:00")
    cat = memory("我养了一只猫", said_at=said, thread="t", speaker="Ana", cues=("pet",))
    mia = memory("Mia keeps bees", thread="t", relations=(("user", "sister", "Mia"),))
    other = Entry(memory("I own a kayak"), b"\1", "another")
    built = Index([Entry(cat, b"\1\xff", "e"), Entry(mia, b"\2\3", "e"), other], "e")

    index, source = unpack(pack(built, SOURCE), "e", hold_vectors=True)

    def plain(value):
        return dict(value) if hasattr(value, "keys") else getattr(value, "__dict__", value)

    for name, value in vars(built).items():
        np.testing.assert_equal(plain(getattr(index, name)), plain(value), name)
    assert source == SOURCE
    assert index.memories[cat.id].said_at.isoformat() == said.isoformat()
    assert found(index, "my sister") == ["Mia keeps bees"]


def test_bytes_that_are_spoilt_or_made_otherwise_are_not_used(monkeypatch):
    data = pack(Index([Entry(memory("I keep bees"))], "e"), SOURCE)
    assert unpack(data, "e", hold_vectors=True)
    assert not unpack(data[:-9], "e", hold_vectors=True)
    assert not unpack(data, "another", hold_vectors=True)
    assert not unpack(data, "e", hold_vectors=False)
    monkeypatch.setattr("memory.recall.packed._CODE", "other stop words")
    assert not unpack(data, "e", hold_vectors=True)


def test_a_terms_key_is_the_same_in_every_process():
    assert Index([Entry(memory("cats"))], "").postings.array.tolist() == [0x439E5E43A8000000]


@on_postgres
async def test_later_writes_and_edits_by_hand_show_without_a_build(agent, ana, env, builds):
    assert await cold(agent, "my bees") == ["I keep bees"]
    assert builds == await copies(ana) == [MEMORIES, PASSAGES]
    builds.clear()

    await ana.add("I own a kayak")
    edit = """UPDATE store SET value = value || '{"text": "I keep wasps"}' WHERE key = 'bees'"""
    sql(env["DATABASE_URL"], edit)

    assert await cold(agent, "my kayak") == ["I own a kayak"]
    assert await cold(agent, "my wasps") == ["I keep wasps"]
    assert await cold(agent, "my bees") == builds == []


@on_postgres
async def test_a_row_deleted_by_hand_leaves_the_copy_at_the_next_load(agent, ana, env):
    await cold(agent, "my bees")
    sql(env["DATABASE_URL"], "DELETE FROM store WHERE key = 'bees'")
    assert await cold(agent, "my bees") == []
    index, _ = unpack(await ana.store.packed(MEMORIES), "", hold_vectors=True)
    assert "bees" not in index.memories


@on_postgres
async def test_a_copy_that_a_forget_overtakes_is_not_saved(agent, ana):
    elsewhere = engine_on(agent.engine.store)
    async with ana.store.transaction() as held:
        await elsewhere.user("ana").search("bees")
        await asyncio.sleep(0)  # its save waits for this lock
        held.put_json((MEMORIES, "bees"), None)
    await elsewhere.flush()
    assert await copies(ana) == []


@pytest.mark.parametrize("removal", ["forget", "erase"])
async def test_forget_and_erase_remove_the_copies_on_any_store(agent, ana, removal):
    """A LangGraph server's own store, which makes no copies, may share a table that has them."""
    async with ana.store.transaction() as held:
        for section in MEMORIES, PASSAGES:
            held.put_packed(section, b"I keep bees")
    assert await copies(ana) == [MEMORIES, PASSAGES]
    await (ana.forget("bees") if removal == "forget" else agent.erase("ana"))
    await agent.engine.flush()
    assert await copies(ana) == []
