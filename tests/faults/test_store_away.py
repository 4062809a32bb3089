"""The store is away for a turn, and is back in time for the turn's checkpoint."""

import pytest

from graph.testing import ScriptedModel
from memory import Threads
from memory.storage.user_store import UserStore
from tests.scripts import verbatim


@pytest.fixture
def away_until_checkpoint(monkeypatch):
    def cut(agent, owner, method):
        def refuse(*_, **__):
            raise ConnectionError("The database is away.")

        async def put_and_come_back(*args, **kwargs):
            away.undo()
            return await put(*args, **kwargs)

        put = agent.engine.checkpointer.aput
        away.setattr(owner, method, refuse)
        monkeypatch.setattr(agent.engine.checkpointer, "aput", put_and_come_back)
        return away

    with pytest.MonkeyPatch.context() as away:
        yield cut


@pytest.mark.parametrize("broken", [(UserStore, "locked"), (Threads, "log_message")])
@pytest.mark.parametrize("remember", [True, False])
async def test_an_answered_turn_is_kept(database, start, away_until_checkpoint, broken, remember):
    agent = await start(verbatim, verbatim)
    away_until_checkpoint(agent, *broken)
    turn = await agent.chat("I keep bees", user_id="ana", thread_id="t", remember=remember)

    threads = agent.threads("ana")
    entries = [(entry["text"], entry["private"]) for entry in await threads.transcript("t")]
    assert entries == [("I keep bees", not remember), (turn.reply, not remember)]
    assert "after all" in turn.warnings[-1]
    assert await threads.checkpoints("t")

    await agent.chat("Thanks", user_id="ana", thread_id="another")
    kept = [(memory.text, memory.confirmations) for memory in await agent.memory("ana").list()]
    assert kept == ([("I keep bees", 1)] if remember else [])


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("back", ["with the reply", "with the checkpoint"])
@pytest.mark.parametrize(("removed", "thread"), [("user", "t"), ("user", "new"), ("thread", "t")])
async def test_what_is_removed_during_the_turn_stays_removed(
    database, start, away_until_checkpoint, removed, thread, back, remember
):
    async def remove(_):
        await (agent.erase("ana") if removed == "user" else threads.delete("t"))
        if back == "with the reply":
            away.undo()
        return "Mind your diabetes."

    agent = await start(verbatim, reply=ScriptedModel("OK.", remove))
    threads = agent.threads("ana")
    await agent.chat("I have diabetes", user_id="ana", thread_id="t")
    away = away_until_checkpoint(agent, Threads, "log_message")
    await agent.chat("I keep bees", user_id="ana", thread_id=thread, remember=remember)

    assert await threads.list() == []
    config = {"configurable": {"thread_id": threads.checkpoint_id(thread)}}
    assert await agent.engine.checkpointer.aget_tuple(config) is None
    await agent.tidy()
    kept = [memory.text for memory in await agent.memory("ana").list()]
    assert kept == ([] if removed == "user" else ["I have diabetes"])
    assert await agent.engine.users() == ([] if removed == "user" else ["ana"])


async def test_a_summary_in_the_background_keeps_the_thread(start, away_until_checkpoint):
    agent = await start("They spoke.", window_turns=1, summary_every=1)
    await agent.chat("Hello", user_id="ana", thread_id="t")
    away_until_checkpoint(agent, Threads, "log_message")
    await agent.chat("Thanks", user_id="ana", thread_id="t", wait=False)
    await agent.engine.flush()
    saved = await agent.threads("ana").checkpoints("t")
    assert [checkpoint["summary"] for checkpoint in saved[-1:]] == ["They spoke."]
