"""A write by another task, at any point where a search waits, does not spoil the search."""

import asyncio

from memory import MemoryEngine
from tests.recall.test_meaning import HighScoring
from tests.scripts import texts, verbatim

LONG = (
    "I started a pottery class in the old mill. My brother is coming to stay for the winter. "
    "The car needs new tyres before the snow comes. I have given up coffee in the afternoons."
)


async def test_two_messages_at_once_are_both_remembered(start):
    long_is_waiting, short_is_stored = asyncio.Event(), asyncio.Event()

    class WaitsInTheLongMessage(HighScoring):
        async def embed(self, texts):
            if "tyres" in texts[0] and "pottery" not in texts[0]:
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


async def test_a_result_stays_as_it_was_after_later_writes():
    engine = MemoryEngine()
    ana = engine.user("ana")
    await ana.remember([("user", "I keep bees."), ("assistant", "Try borage for the bees.")])
    await engine.flush()
    found = await engine.searcher.search(ana.store, "bees", limit=5, seen=())
    await ana.forget(found.hits[0].id)
    assert [hit.text for hit in found.hits] == ["I keep bees."]
    assert found.passages.best(1, 100)[0]["assistant"] == "Try borage for the bees."
