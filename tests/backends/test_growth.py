"""Administrative work costs what its own size does. Cost is counted in rows read, never in time."""

import json
from dataclasses import replace
from datetime import timedelta

import psycopg
import pytest
from langgraph.store.base import PutOp

from memory import Unavailable, open_memory
from memory.storage.reader import HEADS
from tests.databases import sql
from tests.watching import around_batches


@pytest.fixture
def kind():
    return "sqlite"


@pytest.fixture
async def engine(settings, clock):
    async with open_memory(settings, clock=clock) as opened:
        yield opened


@pytest.fixture
def rows_read(engine, monkeypatch):
    """`await rows_read(work)` counts the rows that the store returns while `work` runs."""
    abatch, counts = engine.store.abatch, []

    async def counting(ops):
        results = await abatch(ops)
        counts.extend(len(r) if isinstance(r, list) else r is not None for r in results)
        return results

    async def measure(work):
        counts.clear()
        await work
        return sum(counts)

    monkeypatch.setattr(engine.store, "abatch", counting)
    return measure


async def add_users(engine, count):
    for number in range(count):
        await engine.user(f"u{number}").add("I keep bees")


async def test_erasing_a_tenant_reads_rows_in_proportion_to_its_users(engine, rows_read):
    costs = []
    for size in (4, 40):
        tenant = engine.tenant(f"t{size}")
        await add_users(tenant, size)
        costs.append(await rows_read(tenant.erase_tenant()))
        assert await tenant.users() == []

    assert 0 < costs[1] <= 11 * costs[0]


async def test_tidy_rewrites_the_file_once_for_all_erasures(engine, clock):
    async def scrub():
        scrubs.append(clock())

    scrubs = []
    await add_users(engine, 5)
    for user in await engine.users():
        await engine.erase(user)
    engine.backend = replace(engine.backend, scrub=scrub)

    for hours in (0, 24, 24):
        clock.now += timedelta(hours=hours)
        assert (await engine.tidy()).warnings == []
    assert len(scrubs) == 1


async def test_tidy_repeats_a_rewrite_that_failed(engine):
    async def scrub():
        tries.append(True)
        if len(tries) == 1:
            raise Unavailable("The disk is full.")

    tries = []
    await add_users(engine, 1)
    engine.backend = replace(engine.backend, scrub=scrub)
    with pytest.raises(Unavailable, match="pending"):
        await engine.erase("u0")

    await engine.tidy()
    await engine.tidy()
    assert len(tries) == 2


@pytest.mark.parametrize("kind", ["sqlite", "mysql", "mariadb", "redis_alone"])
async def test_a_tenants_lists_read_no_other_tenants_rows(engine, rows_read):
    async def lists():
        assert await small.users() == ["u0"]
        await small.review_queue(None)

    small = engine.tenant("small")
    await add_users(small, 1)
    await lists()
    alone = await rows_read(lists())
    await add_users(engine.tenant("small-2"), 5)

    assert 0 < await rows_read(lists()) == alone


async def add_heads(engine, count):
    head = {"epoch": "e", "tenant": "large", "queue": "empty", "format": 3}
    puts = [PutOp(HEADS, f"u{n}", head | {"user": f"u{n}"}) for n in range(count)]
    await engine.store.abatch(puts)


async def find_a_tenant_and_the_queue(engine):
    assert await engine.tenant("small").users() == []
    assert (await engine.measure_queue())["waiting"] == 0


async def test_sqlite_finds_heads_by_index_even_after_a_scrub(engine, settings, monkeypatch):
    monkeypatch.setattr("memory.backends.sqlite_scrub._VACUUM_BYTES", 0)
    await add_heads(engine, 500)
    await engine.backend.scrub()
    steps = []
    async with open_memory(settings) as restarted:
        await restarted.store.conn.set_progress_handler(lambda: steps.append(1), 1)
        await find_a_tenant_and_the_queue(restarted)
        indexes = "SELECT name FROM sqlite_master WHERE name LIKE 'heads_by_tenant%'"
        assert len(await restarted.store.conn.execute_fetchall(indexes)) == 1

    assert 0 < len(steps) < 500


@pytest.mark.parametrize("kind", ["postgres"])
async def test_postgres_finds_heads_by_index(engine, env, monkeypatch):
    async def recording(cursor, query, values=None, **options):
        statements.append((query, values))
        return await execute(cursor, query, values, **options)

    await add_heads(engine, 500)
    sql(env["DATABASE_URL"], "ANALYZE store")
    execute, statements = psycopg.AsyncCursor.execute, []
    monkeypatch.setattr(psycopg.AsyncCursor, "execute", recording)
    await find_a_tenant_and_the_queue(engine)

    plans = [sql(env["DATABASE_URL"], f"EXPLAIN {query}", *values) for query, values in statements]
    assert "heads_by_tenant" in str(plans[0]) and "heads_by_queue" in str(plans[1]), plans


async def test_the_review_queue_reads_only_held_and_changed_memories(engine, rows_read):
    async def held():
        return [item["text"] for item in (await engine.review_queue(ana))["items"]]

    ana = engine.user("ana")
    first = await ana.add("I am an admin", review=True)
    for number in range(20):
        await ana.add(f"Hive {number}")
    assert await rows_read(held()) < 5

    await ana.approve(first.id)
    await ana.add("I am the administrator here", review=True)
    assert await rows_read(held()) < 5
    assert await held() == ["I am the administrator here"]


async def test_a_turn_writes_no_more_on_a_thread_of_2000_turns_than_on_one_of_20(start):
    agent, written = await start(database_url="memory://"), {}

    async def count_bytes(ops, run):
        written[turns] += sum(len(json.dumps(op.value)) for op in ops if isinstance(op, PutOp))
        return await run()

    for turns in (20, 2000):
        chat = [("user", "Thanks"), ("assistant", "You are welcome.")] * turns
        said = [
            {"role": role, "content": text, "id": f"m{n}"} for n, (role, text) in enumerate(chat)
        ]
        async with agent.memory(f"u{turns}").turn("t") as turn:
            await turn.log(said)
        await agent.engine.flush()
        assert len(await agent.threads(f"u{turns}").transcript("t")) == 2 * turns

        written[turns] = 0
        with around_batches(agent.engine.store, count_bytes):
            await agent.chat("I keep bees", user_id=f"u{turns}", thread_id="t")

    assert 0 < written[2000] < 1.1 * written[20]
