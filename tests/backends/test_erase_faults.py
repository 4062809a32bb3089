"""An erasure that meets a fault is finished later or says to run it again. It never pretends."""

import asyncio
import json
from itertools import count
from types import SimpleNamespace

import pytest

from errors import Erased, Unavailable
from graph.agent import open_agent
from tests.backends.inside import contents, holds, settings_for
from tests.watching import around_batches, writes_to
from tests.wire import Wire


@pytest.mark.parametrize("kind", ["postgres", "redis_alone"])
async def test_whenever_the_connection_is_lost_the_message_says_what_finishes_it(env):
    class Failing(Wire):
        """While `left` is 0, each request finds its connection closed."""

        left = -1

        async def _copy(self, reader, writer, outbound=False):
            while (data := await reader.read(2**16)) and not (outbound and self.left == 0):
                self.left -= outbound
                writer.write(data)
            writer.close()

    advice = set()
    async with (
        Failing(env["DATABASE_URL"]) as wire,
        open_agent(settings_for({"DATABASE_URL": wire.url})) as agent,
    ):
        pool = getattr(agent.engine.store, "conn", SimpleNamespace())
        for requests in count(0, 2):
            await agent.chat("I live in Quixoteville.", user_id="ana")
            wire.left, pool.timeout = requests, 0.2
            [fault] = await asyncio.gather(agent.erase("ana"), return_exceptions=True)
            wire.left, pool.timeout = -1, 15
            assert fault is None or isinstance(fault, Unavailable)
            if fault and "run again" in str(fault):
                advice.add("again")
                await agent.erase("ana")
            elif fault:
                advice.add("tidy")
                assert (await agent.tidy()).warnings == []
            assert not holds(contents(env)["DATABASE_URL"], "Quixoteville")
            if not fault:
                break
    assert advice == {"again", "tidy"}


@pytest.mark.parametrize("kind", ["sqlite"])
async def test_a_full_disk_is_named_and_the_second_run_finishes(agent, env):
    await agent.chat("I live in Quixoteville.", user_id="ana", thread_id="t")
    async with agent.memory("ana").store.transaction() as held:  # so that the note needs new pages
        [(key, thread)] = (await held.all("threads")).items()
        thread["checkpoints"] += [f"{n:01000}" for n in range(10)]
        held.put_json(("threads", key), thread)
    await agent.engine.backend.scrub()
    connection = agent.engine.store.conn
    await connection.execute_fetchall("PRAGMA max_page_count = 1")

    with pytest.raises(Unavailable, match=r"run again.*disk is full"):
        await agent.erase("ana")

    await connection.execute_fetchall("PRAGMA max_page_count = 1000000")
    await agent.erase("ana")
    assert not holds(contents(env)["DATABASE_URL"], "Quixoteville")


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("erased", ["ana", "bo"])
async def test_a_running_import_does_not_bring_an_erased_user_back(agent, erased):
    lines = [json.dumps({"user": u, "text": f"Hive {n}"}) for u in ("ana", "bo") for n in range(70)]
    erasing = []

    async def erase_after_the_first_memories(ops, run):
        results = await run()
        if not erasing and writes_to("memories", ops):
            erasing.append(asyncio.create_task(agent.erase(erased)))
        return results

    with around_batches(agent.engine.store, erase_after_the_first_memories), pytest.raises(Erased):
        await agent.engine.import_lines(lines)
    await erasing[0]

    assert await agent.memory(erased).list(status="all") == []
