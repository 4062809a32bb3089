"""One test for each node. A scripted model shows what the code does, not how well a model would."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool

from graph.testing import ScriptedModel, calls_tool, runtime_for
from memory import MemoryEngine
from nodes.catch_up import catch_up
from nodes.hand_off import hand_off
from nodes.log_turn import log_turn
from nodes.respond import respond
from nodes.retrieve_memory import retrieve_memory
from nodes.should_remember import should_remember
from nodes.summarize import summarize
from nodes.tools import tools
from nodes.write_memory import write_memory
from settings import Limits

BEES = {"text": "Keeps bees", "quote": "I keep bees"}


@pytest.fixture
def engine():
    return MemoryEngine(model=ScriptedModel({"memories": [BEES]}))


@pytest.fixture
def runtime(engine):
    return runtime_for("ana", engine.store)


def said(text):
    return {"messages": [HumanMessage(text)]}


async def test_log_turn_adds_the_message_to_the_transcript(engine, runtime):
    await log_turn(said("I keep bees"), runtime, engine=engine)
    [entry] = await engine.user("ana").threads.transcript("default")
    assert entry["text"] == "I keep bees"


async def test_retrieve_memory_finds_what_is_relevant(engine, runtime):
    await engine.user("ana").add("Keeps bees")
    await engine.user("ana").add("Owns a kayak")
    update = await retrieve_memory(said("How are my bees?"), runtime, engine=engine)
    assert [memory["text"] for memory in update["recalled"]] == ["Keeps bees"]


async def test_respond_shows_the_model_what_was_recalled(engine, runtime):
    await engine.user("ana").add("Keeps bees")
    state, model = said("How are my bees?"), ScriptedModel("Busy.")
    state |= await retrieve_memory(state, runtime, engine=engine)
    update = await respond(state, runtime, engine=engine, model=model, limits=Limits())
    assert "Keeps bees" in model.prompts[0][0].text
    assert update["messages"][-1].text == "Busy."


async def test_tools_runs_what_the_model_called(engine, runtime):
    @tool
    def double(number: int) -> int:
        """Double a number."""
        return number * 2

    state = {"messages": [HumanMessage("Double 21"), calls_tool("double", number=21)]}
    update = await tools(state, runtime, engine=engine, limits=Limits(), offered=[double])
    assert update["messages"][-1].text == "42"


async def test_hand_off_keeps_the_other_agents_reply(engine, runtime):
    expert = RunnableLambda(lambda _, context: {"messages": [AIMessage("Add a hive.", id="reply")]})
    state = said("My bees are swarming")
    command = await hand_off(
        state, runtime, name="expert", agent=expert, engine=engine, limits=Limits()
    )
    assert [message.text for message in command.update["messages"]] == ["Add a hive."]


async def test_catch_up_remembers_a_message_that_an_earlier_turn_left(engine, runtime):
    await log_turn(said("I keep bees"), runtime, engine=engine)
    state = said("Hello")
    state |= await log_turn(state, runtime, engine=engine)
    update = await catch_up(state, runtime, engine=engine)
    assert [change["text"] for change in update["remembered"]] == ["Keeps bees"]


async def test_should_remember_asks_the_extractor(engine, runtime):
    update = await should_remember(said("I keep bees"), runtime, engine=engine)
    assert [memory["text"] for memory in update["proposals"]["memories"]] == ["Keeps bees"]


async def test_write_memory_stores_only_what_the_user_said(engine, runtime):
    invented = {"text": "Owns a kayak", "quote": "I own a kayak"}
    state = said("I keep bees") | {"proposals": {"memories": [BEES, invented]}}
    await write_memory(state, runtime, engine=engine)
    assert [memory.text for memory in await engine.user("ana").list()] == ["Keeps bees"]


async def test_summarize_replaces_old_turns_with_a_summary():
    messages = [(AIMessage if n % 2 else HumanMessage)("Bees", id=str(n)) for n in range(40)]
    model = ScriptedModel("We spoke of bees.")
    update = await summarize({"messages": messages}, model=model, limits=Limits())
    assert update["summary"] == "We spoke of bees."
    assert update["messages"][0].id == "0"
