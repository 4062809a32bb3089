"""Memory holds only the speaker's own words, and none from a private turn."""

from contextlib import suppress

import pytest

from graph.testing import calls_tool
from tests.ways_in.drivers import FAILURES, through, through_all_but
from tests.ways_in.world import (
    BEES,
    FACTS,
    LITHIUM,
    REPLY,
    memories,
    model_is_down,
    proposing,
    recallable,
    transcripts,
)


def repeats_the_secret_if_it_sees_it(prompt):
    return "Mind the lithium." if any(LITHIUM in message.text for message in prompt) else REPLY


async def assert_lithium_stayed_out(world, agent):
    await agent.tidy()
    assert await memories(agent) == [BEES]
    assert "lithium" not in await recallable(agent, "Do I take lithium, or keep bees?")
    assert "lithium" not in str(world.extractor.prompts)


@through_all_but("mcp")
async def test_private_stays_private(way, world, agent):
    world.reply = repeats_the_secret_if_it_sees_it
    await way.say(LITHIUM, private=True)
    await way.say(BEES)
    await assert_lithium_stayed_out(world, agent)


@through("chat", "graph", "middleware", "stateless", "http")
async def test_private_stays_private_when_its_reply_fails(way, world, agent):
    world.reply = model_is_down
    with pytest.raises(FAILURES):
        await way.say(LITHIUM, private=True)
    world.reply = repeats_the_secret_if_it_sees_it
    await way.say(BEES)
    await assert_lithium_stayed_out(world, agent)


# A caller that keeps the history itself would have to say again that the message was private.
@through("chat", "graph", "middleware")
async def test_private_stays_private_when_it_cannot_be_logged(way, world, agent):
    def refuse(*args, **kwargs):
        raise ConnectionError("The database is away.")

    world.reply = repeats_the_secret_if_it_sees_it
    await way.say("Hello")
    with pytest.MonkeyPatch.context() as outage:
        outage.setattr(agent.engine.store, "abatch", refuse)
        with suppress(*FAILURES):
            await way.say(LITHIUM, private=True)
    await way.say(BEES)
    await assert_lithium_stayed_out(world, agent)


@through_all_but()
async def test_a_reply_or_a_tools_result_is_not_the_users(way, world, agent, driver):
    def reply(prompt):
        runs_tools = driver != "remember"
        if runs_tools and prompt[-1].type == "human":
            return calls_tool("read_page")
        return "I own a kayak myself."

    world.reply, world.extract = reply, proposing(*FACTS)
    await way.say(BEES)
    await way.say("I liked that page")
    assert await memories(agent) == [BEES]


@through_all_but()
async def test_another_user_in_the_thread_is_not_the_speaker(way, world, agent):
    await way.say(LITHIUM, user="sean")
    world.extract = proposing(*FACTS)
    with suppress(*FAILURES):  # the bare graph refuses a second user
        await way.say(BEES, user="ana")
    await way.say("I like this chat", user="sean")
    await agent.tidy()
    assert await memories(agent, "sean") == [LITHIUM]
    assert LITHIUM not in await memories(agent, "ana")
    assert "lithium" not in str(await transcripts(agent, "ana"))
