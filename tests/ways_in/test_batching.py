"""EXTRACT_EVERY holds on every way in."""

import pytest

from tests.ways_in.drivers import through, through_all_but
from tests.ways_in.world import BEES, FACTS, memories


@pytest.fixture
def settings(settings):
    return settings.model_copy(update={"extract_every": 3})


async def no_flush():
    """A driver flushes after each turn, which would extract the waiting messages."""


@through_all_but("mcp")
async def test_three_messages_share_one_call(way, world, agent, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(agent.engine, "flush", no_flush)
        for text in FACTS:
            await way.say(text)
    await agent.engine.flush()
    assert await memories(agent) == sorted(FACTS)
    assert len(world.extractor.prompts) == 1


@through("mcp")
async def test_a_request_to_remember_does_not_wait(way, agent, monkeypatch):
    monkeypatch.setattr(agent.engine, "flush", no_flush)
    await way.say(BEES)
    assert await memories(agent) == [BEES]
