"""A write by another task, at any point where a search waits, does not spoil the search."""

import asyncio

from memory import MemoryEngine
from tests.recall.test_meaning import HighScoring
from tests.scripts import engine_on, texts, verbatim

LONG = (
    "I started a pottery class in the old mill. My brother is coming to stay for the winter. "
    "The car needs new tyres before the snow comes. I have given up coffee in the afternoons."
)


async def test_two_messages_at_once_are_both_remembered(start):
    long_is_waiting, short_is_stored = asyncio.Event(), asyncio.Event()

    class WaitsInTheLongMessage(HighScoring):
        async def embed(self, texts):
            if any("tyres" in text and "pottery" not in text for text in texts):
                long_is_waiting.set()
                await short_is_stored.wait()
            return await super().embed(texts)

    agent = await start(verbatim)
    agent.engine.searcher.embedder = WaitsInTheLongMessage()
    for number in range(15):
        await agent.memory("ana").add(f"Owns a painting numbered {number}")

    long = asyncio.create_task(agent.chat(LONG, user_id="ana"))
    await long_is_waiting.wait()
    short = await agent.chat("I keep bees.", user_id="ana")
    short_is_stored.set()

    assert (await long).warnings == short.warnings == []
    assert {LONG, "I keep bees."} <= set(await texts(agent))


async def test_a_replica_recalls_the_exchanges_that_another_has_added_since_it_last_looked():
    here = MemoryEngine()
    elsewhere = engine_on(here.store).user("ana")
    for n in range(12):
        await here.user("ana").remember([f"Tell me about hive{n}", ("ai", "It hums.")], f"t{n}")
        await here.flush()
        recall = await elsewhere.recall(f"What did you say about hive{n}?")
        assert f"hive{n}" in "".join(recall.conversations)
