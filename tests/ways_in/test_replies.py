"""A reply that fails or is stopped costs the user nothing that they had."""

import asyncio

import pytest

from tests.ways_in.drivers import FAILURES, through
from tests.ways_in.world import BEES, REPLY, memories, model_is_down, transcripts

ASKED = "Write a haiku about rain"


class Refusal(Exception):
    status_code = 400


@through("chat", "graph", "http", "v1")
async def test_the_model_sees_a_message_whose_reply_failed(way, world):
    world.reply = model_is_down
    with pytest.raises(FAILURES):
        await way.say(ASKED)
    world.reply = REPLY
    await way.say("try again please")
    assert ASKED in world.last_prompt()


async def test_the_model_sees_a_message_whose_reply_was_stopped_early(world, agent):
    async def stop_before_a_word(prompt):
        stop.set()
        await asyncio.Event().wait()

    stop, world.reply = asyncio.Event(), stop_before_a_word
    turn = await agent.chat(ASKED, user_id="ana", thread_id="t", stop=stop)
    assert (turn.reply, turn.incomplete) == ("", "stopped")
    world.reply = REPLY
    await agent.chat("try again please", user_id="ana", thread_id="t")
    assert ASKED in world.last_prompt()


@through("chat", "graph", "http")
async def test_a_message_that_the_provider_refused_does_not_block_its_thread(way, world, agent):
    def refuse_the_haiku(prompt):
        refused = any(ASKED in message.text for message in prompt)
        return Refusal("content_policy_violation") if refused else REPLY

    world.reply = refuse_the_haiku
    with pytest.raises(FAILURES):
        await way.say(ASKED)
    await way.say("Hello")
    assert await transcripts(agent) == [[ASKED, "Hello", REPLY]]


@through("chat", "http", "v1")
async def test_the_old_reply_stays_until_there_is_a_new_one(way, world, agent):
    await way.say(BEES)
    world.reply = model_is_down
    with pytest.raises(FAILURES):
        await way.regenerate()
    assert await transcripts(agent) == [[BEES, REPLY]]
    world.reply = "Lovely."
    await way.regenerate()
    assert await transcripts(agent) == [[BEES, "Lovely."]]
    assert await memories(agent) == [BEES]


@through("http", "v1")
async def test_stop_ends_the_reply(way, world, agent, until):
    replying, finish = asyncio.Event(), asyncio.Event()

    async def slow(prompt):
        replying.set()
        await finish.wait()
        return REPLY

    async def has_ended():
        return turn.done()

    world.reply = slow
    turn = asyncio.create_task(way.say(BEES))
    try:
        await asyncio.wait_for(replying.wait(), 20)
        [thread] = await agent.threads("ana").list()
        assert (await way.request("POST", f"/api/threads/{thread['id']}/stop"))["stopping"]
        await until(has_ended)
    finally:
        finish.set()
        await turn
    assert (await agent.threads("ana").transcript(thread["id"]))[-1]["incomplete"] == "stopped"
