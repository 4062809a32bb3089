import pytest
from langchain_core.messages import AIMessage, HumanMessage

from graph.testing import runtime_for
from memory import MemoryEngine
from nodes.log_turn import log_turn


async def test_the_message_is_in_the_transcript_and_the_queue():
    engine = MemoryEngine()
    messages = [HumanMessage("Hi"), AIMessage("Where do you live?"), HumanMessage("Lisbon.")]
    await log_turn({"messages": messages}, runtime_for("ana", engine.store), engine=engine)
    memory = engine.user("ana")
    logged = await memory.threads.transcript("default")
    assert [entry["text"] for entry in logged] == [message.text for message in messages]
    [queued] = await memory.queue.pending()
    assert (queued.text, queued.asked) == ("Lisbon.", "Where do you live?")


@pytest.mark.parametrize(("text", "remember"), [("I keep bees", False), ("Thanks!", True)])
async def test_a_private_turn_and_small_talk_are_not_queued(text, remember):
    engine = MemoryEngine()
    runtime = runtime_for("ana", engine.store, remember=remember)
    await log_turn({"messages": [HumanMessage(text)]}, runtime, engine=engine)
    assert len(await engine.user("ana").threads.transcript("default")) == 1
    assert await engine.user("ana").queue.pending() == []


async def test_a_message_with_a_known_id_is_not_logged_or_queued_again():
    engine = MemoryEngine()
    state, runtime = {"messages": [HumanMessage("I row", id="m")]}, runtime_for("ana", engine.store)
    memory = engine.user("ana")
    await log_turn(state, runtime, engine=engine)
    await memory.queue.catch_up()
    await log_turn(state, runtime, engine=engine)
    assert len(await memory.threads.transcript("default")) == 1
    assert await memory.queue.pending() == []
