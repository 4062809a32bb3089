"""Postgres as hosts run it: failovers, roles that cannot create, and stricter isolation."""

import asyncio
import uuid
from contextlib import suppress
from urllib.parse import urlsplit

import httpx
import psycopg
import pytest
from langgraph.store.base import GetOp, PutOp

from app.web.server import create_app
from errors import Unavailable
from graph.agent import open_agent
from memory.backends import postgres_pool, postgres_store
from memory.backends.registry import open_backend
from memory.storage.scope import Scope
from memory.storage.user_store import UserStore
from tests.backends import children
from tests.backends.inside import drop_connections, settings_for
from tests.databases import fresh, sql
from tests.wire import Wire


@pytest.fixture(params=["postgres", "pgbouncer"])
def kind(request):
    return request.param


@pytest.fixture
async def wire(env):
    async with Wire(env["DATABASE_URL"]) as opened:
        yield opened


@pytest.fixture
def impatient(monkeypatch):
    for module in (postgres_pool, postgres_store):
        monkeypatch.setattr(module, "SILENT_SECONDS", 1.5)


async def test_a_turn_fails_on_silent_connections_and_the_next_one_works(wire, impatient):
    async with open_agent(settings_for({"DATABASE_URL": wire.url})) as agent:
        await asyncio.gather(*(agent.chat("I keep bees.", user_id=f"u{n}") for n in range(6)))
        wire.silence()

        with pytest.raises(psycopg.OperationalError, match="did not answer"):
            await asyncio.wait_for(agent.chat("I sell wax.", user_id="u1"), 30)

        turns = [agent.chat("I sell honey.", user_id=f"u{n}") for n in range(6)]
        assert [turn.warnings for turn in await asyncio.gather(*turns)] == [[]] * 6
        kept = [memory.text for memory in await agent.memory("u1").list()]
        assert kept == ["I keep bees.", "I sell honey."]


@pytest.mark.parametrize("kind", ["postgres"])
async def test_health_reports_the_silence_and_recovers_with_no_other_traffic(wire, monkeypatch):
    monkeypatch.setattr(postgres_pool, "SILENT_SECONDS", 4)  # longer than the check waits
    settings = settings_for({"DATABASE_URL": wire.url})
    async with open_agent(settings) as agent:
        transport = httpx.ASGITransport(create_app(agent, settings))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as http:
            await asyncio.gather(*(agent.chat("Hello.", user_id=f"u{n}") for n in range(6)))
            wire.silence()

            assert (await http.get("/healthz")).status_code == 503
            await asyncio.sleep(2)
            assert (await http.get("/healthz")).status_code == 200


async def test_a_write_that_meets_silence_fails_whole_and_frees_its_lock(wire, impatient):
    async with open_backend(settings_for({"DATABASE_URL": wire.url})) as backend:
        store = UserStore(backend.store, Scope("ana"))
        with pytest.raises(psycopg.OperationalError, match="did not answer"):
            async with store.transaction() as held:
                held.put_json(("notes", "k"), {"n": 1})
                await held.commit()
                wire.silence()

        async with store.transaction() as held:
            assert await held.all("notes") == {}


@pytest.mark.parametrize("kind", ["postgres"])
async def test_postgres_frees_a_lock_whose_holder_went_silent_in_a_search(
    backend, wire, monkeypatch
):
    async def fetch_then_silence(cursor):
        monkeypatch.undo()
        rows = await cursor.fetchall()
        wire.silence()
        async with asyncio.timeout(10), backend.store.exclusive(store.label):
            freed.append(True)
        await wire.set("up")
        return rows

    freed = []
    async with open_backend(settings_for({"DATABASE_URL": wire.url})) as far:
        store = UserStore(far.store, Scope("ana"))
        monkeypatch.setattr(postgres_store, "LOCK_SECONDS", 1)
        with pytest.raises(psycopg.Error):
            async with store.transaction() as held:
                monkeypatch.undo()
                monkeypatch.setattr(psycopg.AsyncCursor, "fetchall", fetch_then_silence)
                await held.all("notes")
    assert freed


async def test_a_long_wait_for_a_lock_is_not_silence(backend, impatient):
    async def take():
        async with backend.store.exclusive("ana"):
            return "taken"

    async with backend.store.exclusive("ana"):
        waiter = asyncio.create_task(take())
        await asyncio.sleep(2)
        assert not waiter.done()
    assert await waiter == "taken"


async def test_any_first_call_after_a_restart_is_sent_again(agent, env):
    await agent.chat("I keep bees.", user_id="ana", thread_id="t")
    saver, store = agent.engine.checkpointer, agent.memory("ana").store
    thread = {"configurable": {"thread_id": agent.threads("ana").checkpoint_id("t")}}

    async def listed():
        return [saved async for saved in saver.alist(thread)]

    async def locked():
        async with store.transaction() as held:
            return held.current.seq

    for call in (store.head, store.memories, locked, listed, lambda: saver.aget_tuple(thread)):
        assert await asyncio.to_thread(drop_connections, env)
        assert await call()


async def test_a_failed_statement_under_a_lock_is_never_taken_for_a_commit(backend):
    with pytest.raises(Unavailable, match="nothing was written"):
        async with backend.store.exclusive("ana") as held:
            await held.abatch([PutOp(("ana",), "good", {"n": 1})])
            with suppress(psycopg.Error):
                await held.abatch([PutOp(("ana",), "bad", {"text": "\0"})])


async def test_a_row_fetched_with_the_lock_is_read_again_after_a_write(backend):
    get = GetOp(("ana",), "it's 100%\\", False)
    await backend.store.aput(get.namespace, get.key, {"n": 1})
    async with backend.store.exclusive("ana", [get]) as held:
        assert (await held.abatch([get]))[0].value == {"n": 1}
        await held.abatch([PutOp(get.namespace, get.key, None)])
        assert await held.abatch([get]) == [None]


async def test_a_locked_read_and_write_takes_four_round_trips(backend, monkeypatch):
    store, waits = UserStore(backend.store, Scope("ana")), []
    async with store.transaction() as held:
        held.put_json(("notes", "old"), {"n": 1})
    until_silent = postgres_pool._until_silent
    monkeypatch.setattr(
        postgres_pool, "_until_silent", lambda x: waits.append(x) or until_silent(x)
    )

    async with store.transaction() as held:
        await held.get("notes", ["old", "new"])
        held.put_json(("notes", "old"), None)
        held.put_json(("notes", "new"), {"n": 2})
        held.put_json(("x", "y"), {"n": 3})

    assert len(waits) == 4
    assert await store.all("notes") == {"new": {"n": 2}}


@pytest.mark.parametrize("kind", ["postgres"])
async def test_a_role_that_cannot_create_tables_runs_once_they_exist(backend, env, caplog):
    admin, role = env["DATABASE_URL"], f"recollect_{uuid.uuid4().hex[:8]}"
    parts = urlsplit(admin)
    url = parts._replace(netloc=f"{role}:pw@{parts.netloc.rpartition('@')[2]}").geturl()
    sql(admin, f"CREATE ROLE {role} LOGIN PASSWORD 'pw'")
    try:
        sql(admin, f"GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}")
        sql(admin, "DROP INDEX heads_by_queue")  # an earlier release did not make it
        async with open_agent(settings_for({"DATABASE_URL": url})) as agent:
            assert (await agent.chat("I keep bees.", user_id="ana")).remembered
        assert "Start once as the owner" in caplog.text
    finally:
        sql(admin, f"DROP OWNED BY {role}; DROP ROLE {role}")


async def test_a_database_that_defaults_to_repeatable_read_loses_no_write(tmp_path, processes):
    with fresh("postgres", tmp_path) as env:
        url, level = env["DATABASE_URL"], "default_transaction_isolation = 'repeatable read'"
        sql(url, f"ALTER DATABASE {urlsplit(url).path[1:]} SET {level}")

        await children.together(processes, 3, children.count_to_ten, settings_for(env))

        assert sql(url, "SELECT value FROM store") == [({"n": 30},)]


@pytest.mark.parametrize(
    "query", ["pgbouncer=true&connect_timeout=30", "connect_timeout=30&pgbouncer=true"]
)
def test_the_urls_options_win_and_prismas_flag_is_dropped(query):
    conninfo = postgres_pool.conninfo_of(f"postgresql://u@127.0.0.1/db?{query}", "DATABASE_URL")
    options = psycopg.conninfo.conninfo_to_dict(conninfo)
    assert (options["connect_timeout"], options["keepalives_idle"]) == ("30", "30")


@pytest.mark.parametrize("kind", ["postgres"])
async def test_a_key_with_the_signs_of_an_array_is_still_one_key(backend):
    keys = ['a","b', "a", "back\\", "{NULL}", "NULL", " 猫\n"]
    await backend.store.abatch([PutOp(("keys",), key, {"key": key}) for key in keys])
    await backend.store.abatch([PutOp(("keys",), keys[0], None)])
    items = await backend.store.abatch([GetOp(("keys",), key, False) for key in keys])
    assert [item and item.value["key"] for item in items] == [None, *keys[1:]]


@pytest.mark.parametrize("kind", ["postgres"])
async def test_tables_that_supabases_api_could_read_are_named_with_the_cure(backend, env, caplog):
    url = env["DATABASE_URL"]
    sql(url, "CREATE ROLE anon; CREATE ROLE authenticated; GRANT SELECT ON store TO anon")
    try:
        async with open_backend(settings_for(env)):
            [warning] = caplog.messages
        sql(url, warning.partition("Run: ")[2])
        async with open_backend(settings_for(env)):
            assert caplog.messages == [warning]
    finally:
        sql(url, "DROP OWNED BY anon; DROP ROLE anon, authenticated")
