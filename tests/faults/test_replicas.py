"""Two replicas on one database: one message, two clocks, and two runs of `tidy`."""

import asyncio
import time
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import worker
from memory.admin import tidy
from memory.storage import lease
from tests.scripts import id_of, proposes, texts, verbatim


async def queued(agent, text):
    await agent.memory("ana").turn("old").log(text)


def city(name):
    return proposes(f"Lives in {name}", kind="profile", field="city")


@pytest.fixture
async def behind(settings, clock):
    """Like `start`, for a replica whose clock is 3 s slow."""
    async with AsyncExitStack() as stack:
        yield lambda *steps: stack.enter_async_context(
            open_agent(
                settings,
                model=ScriptedModel(),
                memory_model=ScriptedModel(*steps),
                clock=lambda: clock() - timedelta(seconds=3),
            )
        )


async def test_two_replicas_make_one_call(database, start):
    async def slowly(prompt):
        await asyncio.sleep(0.1)
        return verbatim(prompt)

    replicas = [await start(slowly), await start(slowly)]
    await queued(replicas[0], "I keep bees")
    await asyncio.gather(*(replica.chat("Thanks", user_id="ana") for replica in replicas))
    assert sum(len(replica.engine.model.prompts) for replica in replicas) == 1
    assert await texts(replicas[1]) == ["I keep bees"]


@pytest.mark.parametrize("cure", ["nobody", "tidy"])
async def test_another_hosts_lease_holds_until_it_expires(
    database, start, monkeypatch, until, cure
):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.05 if cure == "nobody" else 3600)
    agent = await start(verbatim, reflect=False)
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(lease, "_HOST", "another host")
        elsewhere.setattr(lease, "_PROCESS", "another process")
        await agent.engine.worker.stop()
        await queued(agent, "I keep bees")
    agent.engine.worker.watch(agent.engine.store, always=True)
    turn = await agent.chat("Thanks", user_id="ana")
    assert (turn.warnings, agent.engine.model.prompts) == ([], [])

    async with agent.memory("ana").store.transaction() as tx:
        [(key, row)] = (await tx.all("leases")).items()
        tx.put_json(("leases", key), {**row, "until": time.time() + 0.3})
    if cure == "tidy":
        assert (await agent.tidy()).finished_writes == 1
    await until(lambda: texts(agent))
    assert len(agent.engine.model.prompts) == 1


async def test_a_later_correction_wins_on_a_slow_clock(database, start, behind):
    fast, slow = await start(city("Leeds")), await behind(city("Porto"))
    await fast.chat("I live in Leeds", user_id="ana")
    await slow.chat("Sorry, I live in Porto", user_id="ana")
    assert await texts(fast) == ["Lives in Porto"]
    await fast.memory("ana").add("Lives in Oslo", kind="profile", field="city")
    await slow.memory("ana").add("Lives in Ghent", kind="profile", field="city")
    assert await texts(fast) == ["Lives in Ghent"]


@pytest.mark.parametrize("how", ["forget", "ends"])
async def test_a_later_forget_or_ending_wins_on_a_slow_clock(database, start, behind, how):
    slow = await behind(
        lambda prompt: {"memories": [], how: [{"id": id_of("bees")(prompt), "quote": "the bees"}]}
    )
    await (await start(verbatim)).chat("I keep bees", user_id="ana")
    await slow.chat("Please forget the bees", user_id="ana")
    assert await texts(slow) == []


async def test_an_old_message_still_loses_when_it_is_retried_or_imported(start, behind, database):
    fast = await start("unreadable", city("Leeds"), write_attempts=1)
    slow = await behind(city("Porto"), city("York"))
    await fast.chat("I live in Leeds", user_id="ana")
    await slow.chat("Sorry, I live in Porto", user_id="ana")
    await fast.memory("ana").queue.retry()
    line = '{"text": "I live in York", "said_at": "2026-03-03T11:59:58Z"}'
    await slow.engine.import_lines([line], user_id="ana", extract=True)
    assert await texts(fast) == ["Lives in Porto"]
    assert len(await texts(fast, status="replaced")) == 2


async def test_the_second_tidy_waits_for_the_first(database, start, monkeypatch):
    first, second, steps = await start(), await start(), []
    await first.memory("ana").add("Keeps bees")

    async def one_user(*_):
        steps.append("begins")
        await asyncio.sleep(0.1)
        steps.append("ends")

    monkeypatch.setattr(tidy, "_tidy_one", one_user)
    await asyncio.gather(first.tidy(), second.tidy())
    assert len(steps) >= 4 and steps == ["begins", "ends"] * (len(steps) // 2)
