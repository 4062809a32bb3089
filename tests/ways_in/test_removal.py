"""What is forgotten, erased or deleted stays gone, even if a turn was running at the time."""

from contextlib import suppress

import pytest

from tests.ways_in.drivers import DRIVERS, FAILURES
from tests.ways_in.world import BEES, KAYAK, LITHIUM, memories, recallable, transcripts

# `remember` and MCP are handed a turn that has its reply, so only their extraction can be raced.
in_mid_turn = pytest.mark.parametrize(
    ("driver", "step"),
    [
        *((name, "reply") for name in DRIVERS if name not in {"remember", "mcp"}),
        *((name, "extract") for name in DRIVERS),
    ],
)


@pytest.fixture
def race(way, world, step):
    """`await race(text, remove)` sends a message, and removes something during a model's call."""

    async def run(text, remove):
        usual, removed = getattr(world, step), []

        async def remove_and_answer(prompt):
            setattr(world, step, usual)
            removed.append(await remove())
            return usual(prompt) if callable(usual) else usual

        setattr(world, step, remove_and_answer)
        with suppress(*FAILURES):
            await way.say(text)
        await way.agent.engine.flush()
        assert removed
        await way.agent.tidy()

    return run


@in_mid_turn
async def test_a_forget_holds(race, world, agent):
    memory = agent.memory("ana")
    lithium = await memory.add(LITHIUM)
    world.reply = "Mind the lithium."
    await race(f"{LITHIUM}. {BEES}.", lambda: memory.forget(lithium.id))
    assert await memories(agent) == [BEES]
    assert "lithium" not in await recallable(agent, "Do I take lithium, or keep bees?")


@in_mid_turn
async def test_an_erasure_holds(race, way, agent):
    await way.say(BEES)
    await race(KAYAK, lambda: agent.erase("ana"))
    assert await agent.engine.users() == []
    assert (await memories(agent), await transcripts(agent)) == ([], [])


@in_mid_turn
async def test_a_threads_deletion_holds(race, way, agent):
    async def delete_threads():
        for thread in await agent.threads("ana").list():
            await agent.threads("ana").delete(thread["id"])

    await way.say(BEES)
    await race(KAYAK, delete_threads)
    assert await transcripts(agent) == []
    assert await agent.memory("ana").conversations.search("bees kayak") == []
    assert await memories(agent) == [BEES]


async def remember_and_forget(agent, messages):
    memory = agent.memory("ana")
    await memory.remember(messages)
    await agent.engine.flush()
    [bees] = await memory.list()
    await memory.forget(bees.id)


async def test_what_was_forgotten_can_be_said_again(agent):
    await remember_and_forget(agent, BEES)
    await agent.memory("ana").remember(BEES)
    await agent.engine.flush()
    assert await memories(agent) == [BEES]


async def test_a_resent_history_does_not_bring_back_what_was_forgotten(agent):
    history = [{"role": "user", "content": BEES}, {"role": "assistant", "content": "Lovely."}]
    await remember_and_forget(agent, history)
    for resent in history, [*history, {"role": "user", "content": KAYAK}]:
        await agent.memory("ana").remember(resent)
        await agent.engine.flush()
    assert await memories(agent) == [KAYAK]
