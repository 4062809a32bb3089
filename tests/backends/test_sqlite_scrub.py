"""Erasing from a file too large to VACUUM. Here every file counts as that large."""

import asyncio
import random
import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from langgraph.store.base import PutOp

from errors import Unavailable
from graph.agent import open_agent
from memory.backends import sqlite_scrub
from tests.backends.inside import contents, holds


@pytest.fixture
def kind(monkeypatch):
    monkeypatch.setattr(sqlite_scrub, "_VACUUM_BYTES", 0)
    monkeypatch.setattr(sqlite_scrub, "_STEP_SECONDS", 0)
    monkeypatch.setattr(sqlite_scrub, "_PAUSE_SECONDS", 0)
    return "sqlite"


def query(env, statement):
    with closing(sqlite3.connect(env["DATABASE_URL"].removeprefix("sqlite:///"))) as db, db:
        return db.execute(statement).fetchall()


async def test_copies_in_the_gaps_of_pages_go_too(agent, env):
    await agent.chat("I live in Stayington.", user_id="bo")
    await agent.chat("I live in Quixoteville.", user_id="ana")
    with closing(sqlite3.connect(env["DATABASE_URL"].removeprefix("sqlite:///"))) as db:
        db.executescript("""
            PRAGMA secure_delete=OFF;
            INSERT INTO store (prefix, key, value) VALUES ('x', 'a', 'Leftoverton');
            DELETE FROM store WHERE prefix = 'x' AND key = 'a';
            PRAGMA wal_checkpoint(TRUNCATE);
        """)
    assert holds(contents(env)["DATABASE_URL"], "Leftoverton")

    await agent.erase("ana")

    dump = contents(env)["DATABASE_URL"]
    assert not holds(dump, "Quixoteville") and not holds(dump, "Leftoverton")
    assert holds(dump, "Stayington")


async def test_others_chat_between_the_steps_and_lose_nothing(agent, settings, env, monkeypatch):
    store, loop, chance = agent.engine.store, asyncio.get_running_loop(), random.Random(1)
    expected, turns = {f"k{n}": {"n": n} for n in range(200)}, []
    await store.abatch([PutOp(("rows",), key, value) for key, value in expected.items()])
    await agent.chat("I live in Quixoteville.", user_id="ana")
    schema = "SELECT type, rtrim(name, '_') FROM sqlite_master WHERE sql IS NOT NULL ORDER BY 2"
    before = query(env, schema)

    async def meanwhile():
        turns.append(await agent.chat(f"I own {len(turns)} hives.", user_id="bo", thread_id="t"))
        for value in (None, {"changed": len(turns)}) * 5:
            key = f"k{chance.randrange(250)}"
            await store.abatch([PutOp(("rows",), key, value)])
            expected[key] = value

    def pause(seconds):
        asyncio.run_coroutine_threadsafe(meanwhile(), loop).result(30)

    clock = SimpleNamespace(sleep=pause, monotonic=time.monotonic)
    monkeypatch.setattr(sqlite_scrub, "time", clock)
    await agent.erase("ana")

    assert len(turns) > 8 and not any(turn.warnings for turn in turns)
    assert query(env, schema) == before
    assert query(env, "PRAGMA integrity_check") == [("ok",)]
    async with open_agent(settings) as again:
        rows = await again.engine.store.asearch(("rows",), limit=1000)
        assert {row.key: row.value for row in rows} == {k: v for k, v in expected.items() if v}
        assert len(await again.threads("bo").checkpoints("t")) == len(turns)


async def test_tidy_finishes_a_rewrite_that_was_cut_short(agent, env, monkeypatch):
    def killed(db, work):
        raise sqlite3.OperationalError("disk I/O error")

    for user, town in (("ana", "Quixoteville"), ("bo", "Stayington")):
        await agent.chat(f"I live in {town}.", user_id=user)
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="pending"):
        patch.setattr(sqlite_scrub, "_in_steps", killed)
        await agent.erase("ana")
    assert (await agent.chat("I keep bees.", user_id="bo")).warnings == []

    assert (await agent.tidy()).warnings == []

    assert query(env, "SELECT name FROM sqlite_master WHERE name LIKE '%spare%' AND sql > ''") == []
    assert not holds(contents(env)["DATABASE_URL"], "Quixoteville")
    assert len(await agent.memory("bo").list()) == 2
