"""Administrative work costs what its own size does. Cost is counted in rows read, never in time."""

from dataclasses import replace
from datetime import timedelta

import pytest

from memory import Unavailable, open_memory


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
