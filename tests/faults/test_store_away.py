"""The store is away for a turn, and is back in time for the turn's checkpoint."""

import asyncio
from contextlib import ExitStack
from unittest.mock import patch

import pytest
from langchain_core.tools import tool
from langgraph.types import interrupt

from errors import BadInput, Unavailable
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from tests.scripts import proposes, texts, verbatim
from tests.watching import around_batches, refusing, writes_to


@tool
def ask() -> int:
    """Wait for a person."""
    return interrupt("How many?", response_schema=int)


ASKING = Profile("", tools=[ask])


@pytest.fixture
def away_until_checkpoint(monkeypatch):
    """Call it, and nothing can be logged until the next checkpoint, or until you `close` it."""

    def cut(agent):
        async def put_and_come_back(*args, **kwargs):
            away.close()
            return await put(*args, **kwargs)

        put = agent.engine.checkpointer.aput
        away.enter_context(log_away(agent))
        monkeypatch.setattr(agent.engine.checkpointer, "aput", put_and_come_back)
        return away

    with ExitStack() as away:
        yield cut


def log_away(agent):
    """No message can be logged, though checkpoints are saved."""
    return refusing(agent.engine.store, "transcript")


@pytest.mark.parametrize("remember", [True, False])
async def test_an_answered_turn_is_kept(database, start, away_until_checkpoint, remember):
    agent = await start(verbatim, verbatim)
    away_until_checkpoint(agent)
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
            away.close()
        return "Mind your diabetes."

    agent = await start(verbatim, reply=ScriptedModel("OK.", remove))
    threads = agent.threads("ana")
    await agent.chat("I have diabetes", user_id="ana", thread_id="t")
    away = away_until_checkpoint(agent)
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
    away_until_checkpoint(agent)
    await agent.chat("Thanks", user_id="ana", thread_id="t", wait=False)
    await agent.engine.flush()
    saved = await agent.threads("ana").checkpoints("t")
    assert [checkpoint["summary"] for checkpoint in saved[-1:]] == ["They spoke."]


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
    away_until_checkpoint(agent)
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    if paused:
        await agent.resume(3, user_id="ana", thread_id="t")
    else:
        away_until_checkpoint(agent)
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
    away_until_checkpoint(agent)
    with pytest.raises(Unavailable):
        await agent.chat("How is my diabetes?", user_id="ana", thread_id="t")
    if erased == "afterwards":
        await agent.erase("ana")
    assert not await has_checkpoint(agent, "t")
    assert await agent.engine.users() == []


async def test_a_thread_deleted_during_an_outage_does_not_return(start):
    async def delete(_):
        await agent.threads("ana").delete("t")
        outage.enter_context(around_batches(agent.engine.store, refuse_all))
        return "Done."

    async def refuse_all(ops, run):
        raise ConnectionError("The database is away.")

    agent = await start(reply=ScriptedModel("OK.", delete, "Hello."))
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    with log_away(agent), ExitStack() as outage:
        await agent.chat("I own a kayak", user_id="ana", thread_id="t")
    await agent.chat("Hi", user_id="ana", thread_id="t")
    assert [e["text"] for e in await agent.threads("ana").transcript("t")] == ["Hi", "Hello."]


async def test_an_unlogged_thread_of_an_erased_user_starts_afresh(start):
    agent = await start()
    await agent.memory("ana").add("Has diabetes")
    with log_away(agent):
        await agent.chat("I keep bees", user_id="ana", thread_id="t")
    await agent.erase("ana")
    await agent.chat("I own a kayak", user_id="ana", thread_id="t")
    assert "bees" not in str([agent.model.prompts[-1], await agent.threads("ana").transcript("t")])


@pytest.mark.parametrize("known", [True, False])
async def test_an_unlogged_message_is_extracted_once_when_it_is_logged(start, known):
    agent = await start(proposes("Owns a kayak"), proposes("Has a kayak"))
    if known:
        await agent.chat("Hello", user_id="ana", thread_id="t")
    with log_away(agent):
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
    away_until_checkpoint(agent)
    await agent.chat("Refund me", **where)
    for _ in range(2):
        with pytest.raises(BadInput):
            await agent.resume("many", **where)
    assert (await agent.resume(3, **where)).reply == "Done."


async def test_a_cancel_leaves_no_late_logging_behind(start):
    async def refuse_then_hang(ops, run):
        if not writes_to("transcript", ops):
            return await run()
        if not saved:
            raise ConnectionError("The database is away.")
        waiting.set()
        try:
            await asyncio.Event().wait()
        finally:
            ended.set()

    async def put(*args, **kwargs):
        saved.append(True)
        return await real_put(*args, **kwargs)

    agent, waiting, ended, saved = await start(), asyncio.Event(), asyncio.Event(), []
    real_put = agent.engine.checkpointer.aput
    with (
        around_batches(agent.engine.store, refuse_then_hang),
        patch.object(agent.engine.checkpointer, "aput", put),
    ):
        turn = asyncio.create_task(agent.chat("I keep bees", user_id="ana", thread_id="t"))
        await waiting.wait()
        turn.cancel()
        await asyncio.wait([turn])
    assert ended.is_set()
