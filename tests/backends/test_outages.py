"""Every backend raises `Unavailable` during an outage, and only then."""

import sqlite3
from contextlib import closing

import pytest
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.store.base import GetOp, PutOp, SearchOp

from memory import Unavailable
from memory.backends import postgres_pool, sqlite
from memory.backends.registry import open_backend
from tests.backends.inside import settings_for
from tests.wire import Wire

THREAD = {"configurable": {"thread_id": "t", "checkpoint_ns": "", "checkpoint_id": "1"}}
PUT = PutOp(("ana",), "k", {"n": 1})
over_a_wire = pytest.mark.parametrize("kind", ["postgres", "mysql", "redis_alone"])


def writes(backend):
    async def locked_write():
        async with backend.store.exclusive("ana") as held:
            await held.abatch([PUT])

    return [
        locked_write,
        lambda: backend.store.abatch([PUT]),
        lambda: backend.saver.aput(THREAD, empty_checkpoint(), {}, {}),
        lambda: backend.saver.aput_writes(THREAD, [("channel", 1)], "task"),
        lambda: backend.saver.adelete_thread("t"),
    ]


def reads(backend):
    return [
        lambda: backend.store.abatch([GetOp(("ana",), "k", False)]),
        lambda: backend.store.abatch([SearchOp(("ana",), refresh_ttl=False)]),
        lambda: backend.saver.aget_tuple(THREAD),
        lambda: anext(backend.saver.alist(THREAD), None),
    ]


@over_a_wire
async def test_every_call_to_an_unreachable_server_is_unavailable(env, monkeypatch):
    async with Wire(env["DATABASE_URL"]) as wire:
        monkeypatch.setattr(postgres_pool, "CONNECT_SECONDS", 0.05)
        async with open_backend(settings_for({"DATABASE_URL": wire.url})) as backend:
            await wire.set("cut")
            for call in [*writes(backend), *reads(backend)]:
                with pytest.raises(Unavailable):
                    await call()


@over_a_wire
async def test_a_connection_lost_under_a_lock_is_unavailable(env):
    async with (
        Wire(env["DATABASE_URL"]) as wire,
        open_backend(settings_for({"DATABASE_URL": wire.url})) as backend,
    ):
        with pytest.raises(Unavailable):
            async with backend.store.exclusive("ana") as held:
                await wire.set("cut")
                await held.abatch([PUT])


@pytest.mark.parametrize("kind", ["postgres"])
async def test_a_read_only_postgres_is_unavailable_for_writes(backend, env):
    url = env["DATABASE_URL"] + "?options=-c%20default_transaction_read_only%3Don"
    async with open_backend(settings_for({"DATABASE_URL": url})) as replica:
        for call in writes(replica):
            with pytest.raises(Unavailable, match="read-only"):
                await call()


@pytest.mark.parametrize("kind", ["sqlite"])
async def test_a_locked_sqlite_file_is_unavailable_until_it_is_free(settings, env, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_SECONDS", 0.02)
    async with open_backend(settings) as backend:
        with closing(sqlite3.connect(env["DATABASE_URL"].removeprefix("sqlite:///"))) as other:
            other.execute("BEGIN IMMEDIATE")
            for call in writes(backend):
                with pytest.raises(Unavailable, match="locked"):
                    await call()
        async with backend.store.exclusive("ana"):
            with pytest.raises(Unavailable, match="lock"):
                await writes(backend)[0]()

        for call in writes(backend):
            await call()


@pytest.mark.parametrize("kind", ["sqlite", "postgres", "mysql", "redis_alone"])
async def test_a_bad_value_or_the_callers_own_error_is_not_an_outage(backend):
    with pytest.raises(TypeError):
        await backend.store.abatch([PutOp(("ana",), "k", {"n": object()})])
    with pytest.raises(FileNotFoundError):
        async with backend.store.exclusive("ana"):
            raise FileNotFoundError


@pytest.mark.parametrize("kind", ["mysql"])
async def test_a_silent_mysql_is_unavailable_until_it_answers_again(env, monkeypatch):
    async with (
        Wire(env["DATABASE_URL"]) as wire,
        open_backend(settings_for({"DATABASE_URL": wire.url})) as backend,
    ):
        with pytest.raises(Unavailable, match="did not answer"):
            async with backend.store.exclusive("ana") as held:
                monkeypatch.setattr("memory.backends.mysql.SILENT_SECONDS", 0.05)
                await wire.set("frozen")
                await held.abatch([PUT])
        for call in reads(backend):
            with pytest.raises(Unavailable, match="did not answer"):
                await call()

        monkeypatch.undo()
        await wire.set("up")
        await writes(backend)[0]()
