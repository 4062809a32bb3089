import asyncio
import sys

import pytest
from langgraph.store.base import PutOp

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory.backends.registry import open_backend
from tests.backends.inside import drop_connections, on_disk, on_servers


@on_disk
async def test_an_overview_outlives_the_process_but_not_its_source(settings):
    notes = ScriptedModel({"gists": [], "overview": ["Asks about the sky"]})
    async with open_agent(settings, model=ScriptedModel(), memory_model=notes) as agent:
        await agent.chat("Why is the sky blue?", user_id="ana", thread_id="t")
        await agent.tidy()

    async with open_agent(settings) as agent:
        assert await agent.memory("ana").overview() == "Asks about the sky"
        await agent.threads("ana").delete("t")
        assert await agent.memory("ana").overview() == ""


@on_disk
async def test_memories_and_threads_outlive_the_process(settings):
    async with open_agent(settings) as agent:
        await agent.chat("I keep bees.", user_id="ana", thread_id="t")

    async with open_agent(settings) as agent:
        turn = await agent.chat("Do I keep bees?", user_id="ana", thread_id="t")
        assert [memory["text"] for memory in turn.recalled] == ["I keep bees."]
        assert (await agent.threads("ana").checkpoints("t"))[-1]["messages"] == 4


@on_servers
async def test_the_turn_after_all_connections_drop_works(agent, env):
    await asyncio.gather(*(agent.chat("I keep bees.", user_id=f"u{n}") for n in range(6)))

    assert drop_connections(env) > 1
    turn = await agent.chat("I sell honey.", user_id="u1")

    assert turn.warnings == []
    assert [m.text for m in await agent.memory("u1").list()] == ["I keep bees.", "I sell honey."]


@on_servers
@pytest.mark.parametrize("fate", ["cut off", "frozen"])
async def test_a_holder_that_has_lost_its_lock_cannot_write(
    backend, settings, env, fate, monkeypatch
):
    if fate == "frozen":
        monkeypatch.setattr(sys.modules[type(backend.store).__module__], "LOCK_SECONDS", 1)
    wrote = []
    with pytest.raises(Exception, match=r"(?i)lost|closed|terminat|crashed|timeout|inactivity"):
        async with backend.store.exclusive("ana") as stale:
            monkeypatch.undo()
            assert fate == "frozen" or drop_connections(env)
            async with open_backend(settings) as other, other.store.exclusive("ana") as held:
                wrote += await held.abatch([PutOp(("ana",), "k", {"by": "the new holder"})])
            wrote += await stale.abatch([PutOp(("ana",), "k", {"by": "the old holder"})])

    assert len(wrote) == 1
    assert (await backend.store.aget(("ana",), "k")).value == {"by": "the new holder"}
