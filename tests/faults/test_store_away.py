"""The store is away for a turn, and is back in time for the turn's checkpoint."""

import pytest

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
