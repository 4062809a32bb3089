"""A real process is killed at each step after the first token, and nothing is lost or doubled."""

import asyncio
import os
import signal
from itertools import count

import pytest
from langgraph.store.base import PutOp

from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings
from tests.databases import fresh
from tests.processes import forking
from tests.scripts import proposes, texts
from tests.watching import around_batches


def doomed_turn(database, user, fatal_step):
    """The steps are the first token, the extraction call, and either side of each store batch."""
    steps, speaking = count(), []

    def step(*_):
        if speaking and next(steps) == fatal_step:
            os.kill(os.getpid(), signal.SIGKILL)

    def first_token(_):
        speaking.append(True)
        step()

    def extract(prompt):
        step()
        return proposes("Keeps bees")(prompt)

    async def watch(ops, run):
        if not any(isinstance(op, PutOp) for op in ops):
            return await run()
        step()
        results = await run()
        step()
        return results

    async def turn():
        models = {"model": ScriptedModel("OK."), "memory_model": ScriptedModel(extract)}
        async with open_agent(Settings(_env_file=None, **database), **models) as agent:
            with around_batches(agent.engine.store, watch):
                await agent.chat("I keep bees", user_id=user, thread_id="t", on_token=first_token)

    asyncio.run(turn())


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_what_was_said_is_stored_once(kind, tmp_path):
    with fresh(kind, tmp_path) as urls:
        database = {"embeddings": "none", **{name.lower(): url for name, url in urls.items()}}
        # The second extraction words it differently, so a replay would show as a second memory.
        models = {"model": ScriptedModel(), "memory_model": ScriptedModel(proposes("Has hives"))}
        async with open_agent(Settings(**database), **models) as agent:
            for fatal_step in count():
                for cure in ("turn", "tidy"):
                    user = f"{cure}-{fatal_step}"
                    child = forking.Process(target=doomed_turn, args=(database, user, fatal_step))
                    child.start()
                    await asyncio.to_thread(child.join, 100)
                    if cure == "turn":
                        await agent.chat("Thanks", user_id=user, thread_id="t")
                    else:
                        await agent.tidy()
                    assert await texts(agent, user, status="all") in (["Keeps bees"], ["Has hives"])
                    assert await agent.memory(user).queue.pending() == []
                if child.exitcode != -signal.SIGKILL:
                    break
    assert (child.exitcode, fatal_step >= 6) == (0, True)
