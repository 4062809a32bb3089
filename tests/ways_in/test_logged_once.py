"""A message is logged once and extracted once, however often and wherever it arrives."""

import asyncio
import threading
from contextlib import asynccontextmanager, suppress

import pytest

from tests.ways_in.drivers import DRIVERS, FAILURES, through, through_all_but
from tests.ways_in.world import BEES, KAYAK, REPLY, memories, model_is_down, transcripts


@through_all_but()
async def test_each_message_is_logged_and_remembered(way, agent, driver):
    await way.say(BEES)
    await way.say(KAYAK)
    assert await memories(agent) == [BEES, KAYAK]
    logged = await transcripts(agent)
    if driver == "mcp":
        assert sorted(text for thread in logged for text in thread) == [BEES, KAYAK]
    else:
        assert logged == [[BEES, REPLY, KAYAK, REPLY]]


# An MCP call has no id, and `create_agent` would add a second reply to its own checkpoint.
@through_all_but("mcp", "middleware")
async def test_resend_after_a_reply(way, agent):
    for text in BEES, KAYAK:
        await way.say(text)
        await way.send_again()
    assert await transcripts(agent) == [[BEES, REPLY, KAYAK, REPLY]]
    assert await memories(agent) == [BEES, KAYAK]


@through_all_but("mcp")
async def test_resend_after_a_failure(way, world, agent):
    world.reply = model_is_down
    with pytest.raises(FAILURES):
        await way.say(BEES)
    world.reply = REPLY
    await way.send_again()
    assert await transcripts(agent) == [[BEES, REPLY]]
    assert await memories(agent) == [BEES]


# A LangGraph server keeps a thread's runs in order itself, so the bare graph is left out.
@through("chat", "remember", "stateless", "http", "v1")
async def test_two_replicas_at_once(driver, world, agent):
    """Each replica has its own event loop, so that only the database can keep them in order."""
    ready_to_write, replying = threading.Barrier(2), threading.Barrier(2)

    async def meet(barrier, seconds):
        with suppress(threading.BrokenBarrierError):
            await asyncio.to_thread(barrier.wait, seconds)

    async def reply(prompt):
        await meet(replying, 0.5)  # it passes if the other replica is waiting for this one
        return REPLY

    async def send():
        async with world.replica() as replica:
            exclusive = replica.engine.store.exclusive

            @asynccontextmanager
            async def after_both_have_read(*args, **kwargs):
                replica.engine.store.exclusive = exclusive
                await meet(ready_to_write, 10)
                async with exclusive(*args, **kwargs) as held:
                    yield held

            replica.engine.store.exclusive = after_both_have_read
            with suppress(*FAILURES):  # one may be told that the thread is busy
                await DRIVERS[driver](replica).say(BEES, id="m1")
            replying.abort()

    world.reply = reply
    await asyncio.gather(*(asyncio.to_thread(asyncio.run, send()) for _ in range(2)))
    assert await transcripts(agent) == [[BEES, REPLY]]
    assert await memories(agent) == [BEES]


async def test_one_message_id_in_two_threads(world, agent):
    async def meanwhile(prompt):
        world.reply = REPLY
        await agent.chat(KAYAK, user_id="ana", thread_id="b", message_id="1", wait=False)
        return REPLY

    world.reply = meanwhile
    await agent.chat(BEES, user_id="ana", thread_id="a", message_id="1")
    await agent.engine.flush()
    assert await memories(agent) == [BEES, KAYAK]


async def test_a_short_and_a_long_message_at_once(agent):
    memory = agent.memory("ana")
    for number in range(15):
        await memory.add(f"Has read volume {number} of the atlas")
    long = f"The week was long. Work went well. We painted the shed on Sunday. {KAYAK}."
    turns = await asyncio.gather(*(agent.chat(text, user_id="ana") for text in (BEES, long)))
    assert [turn.warnings for turn in turns] == [[], []]
    assert {BEES, KAYAK} <= set(await memories(agent))
