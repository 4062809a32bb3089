"""The store is away for a turn, and is back in time for the turn's checkpoint."""

import asyncio
from unittest.mock import patch

import pytest
from langchain_core.tools import tool
from langgraph.types import interrupt

from errors import BadInput, Unavailable
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from memory import Threads
from memory.storage.user_store import UserStore
from tests.scripts import proposes, texts, verbatim


@tool
def ask() -> int:
    """Wait for a person."""
    return interrupt("How many?", response_schema=int)


ASKING = Profile("", tools=[ask])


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
    assert not await has_checkpoint(agent, thread)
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


def log_away():
    """No message can be logged, though checkpoints are saved."""
    return patch.object(Threads, "log_message", side_effect=ConnectionError("It is away."))


async def has_checkpoint(agent, thread):
    config = {"configurable": {"thread_id": agent.threads("ana").checkpoint_id(thread)}}
    return await agent.engine.checkpointer.aget_tuple(config) is not None


@pytest.mark.parametrize("paused", [False, True])
@pytest.mark.parametrize("removed", ["user", "thread"])
async def test_a_thread_that_was_logged_late_notices_a_removal_too(
    start, away_until_checkpoint, removed, paused
):
    async def remove(_):
        await (agent.erase("ana") if removed == "user" else agent.threads("ana").delete("t"))
        return "Done."

    reply = ScriptedModel(calls_tool("ask") if paused else "OK.", remove)
    agent = await start(verbatim, reply=reply, profile=ASKING)
    away_until_checkpoint(agent, Threads, "log_message")
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    if paused:
        await agent.resume(3, user_id="ana", thread_id="t")
    else:
        away_until_checkpoint(agent, Threads, "log_message")
        await agent.chat("I own a kayak", user_id="ana", thread_id="t")

    assert await agent.threads("ana").list() == []
    assert not await has_checkpoint(agent, "t")
    assert await agent.engine.users() == ([] if removed == "user" else ["ana"])


@pytest.mark.parametrize("erased", ["during the turn", "afterwards"])
async def test_an_erasure_reaches_an_unlogged_turn_whose_model_failed(
    start, away_until_checkpoint, erased
):
    async def fail(_):
        if erased == "during the turn":
            await agent.erase("ana")
        return RuntimeError("The model is down.")

    agent = await start(verbatim, reply=ScriptedModel(fail))
    await agent.memory("ana").add("Has diabetes")
    away_until_checkpoint(agent, Threads, "log_message")
    with pytest.raises(Unavailable):
        await agent.chat("How is my diabetes?", user_id="ana", thread_id="t")
    if erased == "afterwards":
        await agent.erase("ana")
    assert not await has_checkpoint(agent, "t")
    assert await agent.engine.users() == []


async def test_a_thread_deleted_during_an_outage_does_not_return(start):
    async def delete(_):
        await agent.threads("ana").delete("t")
        return "Done."

    agent = await start(reply=ScriptedModel("OK.", delete, "Hello."))
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    with log_away(), patch.object(Threads, "was_removed", side_effect=ConnectionError):
        await agent.chat("I own a kayak", user_id="ana", thread_id="t")
    await agent.chat("Hi", user_id="ana", thread_id="t")
    assert [e["text"] for e in await agent.threads("ana").transcript("t")] == ["Hi", "Hello."]


async def test_a_turn_that_is_dropped_with_an_erased_thread_says_so(start, away_until_checkpoint):
    agent = await start()
    await agent.memory("ana").add("Has diabetes")
    with log_away():
        await agent.chat("I keep bees", user_id="ana", thread_id="t")
    await agent.erase("ana")
    away_until_checkpoint(agent, Threads, "log_message")
    turn = await agent.chat("I own a kayak", user_id="ana", thread_id="t")
    assert "erased" in turn.warnings[-1]
    assert not await has_checkpoint(agent, "t")


@pytest.mark.parametrize("known", [True, False])
async def test_an_unlogged_message_is_extracted_once_when_it_is_logged(start, known):
    agent = await start(proposes("Owns a kayak"), proposes("Has a kayak"))
    if known:
        await agent.chat("Hello", user_id="ana", thread_id="t")
    with log_away():
        turn = await agent.chat("I own a kayak", user_id="ana", thread_id="t")
    assert "could not be queued" in turn.warnings[-1]
    await agent.chat("Thanks", user_id="ana", thread_id="t")
    assert await texts(agent) == ["Owns a kayak"]


@pytest.mark.parametrize("known", [True, False])
async def test_a_wrong_answer_leaves_a_late_logged_turn_paused(start, away_until_checkpoint, known):
    reply = ScriptedModel(*["Hello."] * known, calls_tool("ask"), "Done.")
    agent, where = await start(reply=reply, profile=ASKING), {"user_id": "ana", "thread_id": "t"}
    if known:
        await agent.chat("Hello", **where)
    away_until_checkpoint(agent, Threads, "log_message")
    await agent.chat("Refund me", **where)
    for _ in range(2):
        with pytest.raises(BadInput):
            await agent.resume("many", **where)
    assert (await agent.resume(3, **where)).reply == "Done."


async def test_a_cancel_leaves_no_late_logging_behind(start):
    async def slow(*_, **__):
        waiting.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async def put_and_slow_down(*args, **kwargs):
        log_message.side_effect = slow
        return await put(*args, **kwargs)

    agent, waiting, ended = await start(), asyncio.Event(), asyncio.Event()
    put = agent.engine.checkpointer.aput
    with (
        log_away() as log_message,
        patch.object(agent.engine.checkpointer, "aput", put_and_slow_down),
    ):
        turn = asyncio.create_task(agent.chat("I keep bees", user_id="ana", thread_id="t"))
        await waiting.wait()
        turn.cancel()
        await asyncio.wait([turn])
    assert ended.is_set()
