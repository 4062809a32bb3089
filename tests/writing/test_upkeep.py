import asyncio

import numpy as np
import pytest

from errors import Unavailable
from graph.testing import ScriptedModel
from memory import Report
from memory.storage.user_store import users
from tests.scripts import engine_on, texts, verbatim


async def test_retries_are_bounded_and_a_failure_is_listed_with_its_cause(start):
    agent = await start('{"memories": [{"te', '{"memories": [{"te', '{"memories": [{"te', verbatim)
    assert (await agent.chat("I keep bees", user_id="ana")).reply == "OK."
    for _ in range(4):
        report = await agent.tidy()
    [said] = await agent.memory("ana").queue.pending()
    assert (report.failed_writes, said.attempts, said.failed) == (1, 3, True)
    assert "cut off" in said.error
    await agent.memory("ana").queue.retry(said.id)
    assert (await texts(agent), await agent.memory("ana").queue.pending()) == (["I keep bees"], [])


async def test_ageing(start, clock):
    agent = await start()
    memory = agent.memory("ana")
    await memory.add("Called support", kind="episode", routine=True)
    minor = await memory.add("Saw a heron", importance=0.1)
    await memory.add("Owns a kayak", importance=0.1)
    await memory.add("Allergic to nuts", importance=0.1, pinned=True)
    await memory.add("Is called Ana", importance=0.1, kind="profile", field="name")
    await memory.add("Has a daughter", importance=0.9)
    clock.advance(days=60)
    await agent.chat("Where is my kayak?", user_id="ana")
    clock.advance(days=31)
    before = await memory.list(status="all")
    rehearsed = await agent.tidy(dry_run=True)
    assert await memory.list(status="all") == before
    assert rehearsed == await agent.tidy() == Report(expired=1, archived=1)
    assert await texts(agent, status="expired") == ["Called support"]
    assert await texts(agent, status="archived") == ["Saw a heron"]
    assert await memory.search("heron") == []
    await memory.restore(minor.id)
    assert await agent.tidy() == Report()
    assert len(await texts(agent)) == 5


async def test_pruning_keeps_a_thread_going(start, clock):
    agent = await start()
    for _ in range(3):
        await agent.chat("Hello", user_id="ana", thread_id="t")
    assert (await agent.tidy()).pruned_threads == 0
    clock.advance(hours=2)
    assert (await agent.tidy()).pruned_threads == 1
    assert len(await agent.threads("ana").checkpoints("t")) == 1
    await agent.chat("Hello", user_id="ana", thread_id="t")
    assert len(agent.model.prompts[-1]) == 8


class Embedder:
    def __init__(self, name, size, batches=1000):
        self.name, self.size, self.batches = name, size, batches

    async def embed(self, texts):
        if (batches := self.batches) == 0:
            raise Unavailable("The embedder is down.")
        self.batches = batches - 1
        return np.full((len(texts), self.size), self.size**-0.5, np.float32)


@pytest.mark.parametrize("size", [8, 16])
async def test_a_new_embedder_is_noticed_and_reindex_resumes(start, size):
    store = (await start()).engine.store
    memory = engine_on(store, embedder=Embedder("old", 8)).user("ana")
    for n in range(70):
        await memory.add(f"Fact number {n}")
    engine = engine_on(store, embedder=(new := Embedder("new", size)))
    assert "reindex" in (await engine.searcher.search(memory.store, "fact", limit=1)).warnings[0]
    new.batches = 1
    with pytest.raises(Unavailable):
        await engine.reindex()
    new.batches = 1000
    assert await engine.reindex() == 6
    assert (await engine.searcher.search(memory.store, "fact", limit=1)).warnings == []


async def test_a_memory_stored_while_the_embedder_was_down_gets_its_vector_later(start):
    engine = engine_on((await start()).engine.store, embedder=Embedder("e", 8, batches=0))
    memory = engine.user("ana")
    await memory.add("I keep bees")
    engine.searcher.embedder.batches = 1000
    assert (await engine.tidy()).embedded == 1
    assert (await engine.searcher.index(memory.store)).unembedded == set()


@pytest.mark.parametrize("during", ["reply", "extraction"])
async def test_a_turn_in_flight_does_not_bring_an_erased_user_back(start, during):
    reached, erased = asyncio.Event(), asyncio.Event()

    async def stall(prompt):
        reached.set()
        await erased.wait()
        return verbatim(prompt)

    agent = await start(stall, reply=ScriptedModel(stall if during == "reply" else "OK."))
    turn = asyncio.create_task(agent.chat("I keep bees", user_id="ana"))
    await reached.wait()
    await agent.erase("ana")
    erased.set()
    await turn
    assert await users(agent.engine.store) == []
    assert "bees" not in str(await agent.engine.store.asearch(("recollect",), limit=100))
    assert [checkpoint async for checkpoint in agent.engine.checkpointer.alist(None)] == []


async def test_an_erasure_that_misses_a_system_says_so_and_tidy_finishes_it(start, monkeypatch):
    async def down(_):
        raise OSError("no route")

    agent = await start(verbatim)
    await agent.chat("I keep bees", user_id="ana")
    with monkeypatch.context() as patch:
        patch.setattr(agent.engine.checkpointer, "adelete_thread", down)
        with pytest.raises(Unavailable, match=r"pending.*no route"):
            await agent.erase("ana")
        assert (await agent.tidy()).warnings
    assert (await agent.tidy()).warnings == []
    assert [checkpoint async for checkpoint in agent.engine.checkpointer.alist(None)] == []


async def test_a_thread_that_an_erasure_has_yet_to_reach_starts_afresh(start, monkeypatch):
    agent = await start(verbatim)
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(agent.engine.checkpointer, "adelete_thread", None)
        await agent.erase("ana")
    assert (await agent.chat("Hello", user_id="ana", thread_id="t")).reply == "OK."
    assert "bees" not in str(agent.model.prompts[-1])
    assert "bees" not in str([saved async for saved in agent.engine.checkpointer.alist(None)])


@pytest.mark.parametrize("removal", ["erase", "delete"])
async def test_a_thread_removed_during_its_turn_stays_removed(start, removal):
    reached, removed = asyncio.Event(), asyncio.Event()

    async def stall(_):
        reached.set()
        await removed.wait()
        return "OK."

    agent = await start(reply=ScriptedModel(stall))
    turns = [asyncio.create_task(agent.chat("I keep bees", user_id="ana", thread_id="t"))]
    await reached.wait()
    if removal == "erase":
        turns.append(asyncio.create_task(agent.chat("Waiting", user_id="ana", thread_id="t")))
        await asyncio.sleep(0.01)
    await (agent.erase("ana") if removal == "erase" else agent.threads("ana").delete("t"))
    removed.set()
    await asyncio.gather(*turns, return_exceptions=True)
    assert await agent.threads("ana").list() == []
    assert [saved async for saved in agent.engine.checkpointer.alist(None)] == []


async def test_pinning_stops_an_event_from_expiring(start, clock):
    agent = await start()
    event = await agent.memory("ana").add("Called support", kind="episode", routine=True)
    await agent.memory("ana").edit(event.id, pinned=True)
    clock.advance(days=400)
    await agent.tidy()
    assert await texts(agent) == ["Called support"]
