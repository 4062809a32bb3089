"""A fork that put the release's nodes in a graph of its own, and tested each one alone."""

from functools import partial

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from graph.testing import runtime_for
from memory import MemoryEngine, open_memory
from nodes.catch_up import catch_up
from nodes.log_turn import log_turn
from nodes.retrieve_memory import retrieve_memory
from nodes.should_remember import should_remember
from nodes.write_memory import write_memory
from state.agent_state import AgentState
from state.context import Context
from tests.released.harness import assert_has, texts
from tests.released.second.scripts import finds

FACTS = ["I keep bees", "I own a kayak"]


async def reply(state, *, engine):
    return {"messages": [AIMessage(f"I recall {texts(state['recalled'])}")]}


THREE = [retrieve_memory, reply, should_remember, write_memory]
FIVE = [log_turn, retrieve_memory, reply, catch_up, should_remember, write_memory]


def own_graph(nodes, engine):
    graph = StateGraph(AgentState, Context).add_edge(START, nodes[0].__name__)
    graph.add_sequence([(node.__name__, partial(node, engine=engine)) for node in nodes])
    compiled = graph.compile(InMemorySaver())

    async def say(*said, thread="t", **context):
        config, given = {"configurable": {"thread_id": thread}}, {"messages": list(said)}
        return await compiled.ainvoke(given, config, context=Context("ana", **context))

    return say


@pytest.mark.parametrize("nodes", [THREE, FIVE], ids=["three", "five"])
async def test_the_nodes_remember_and_recall_around_a_reply_of_your_own(nodes):
    async with open_memory(model=finds(*FACTS, "I owe Rui money")) as engine:
        say = own_graph(nodes, engine)
        for fact in FACTS:
            state = await say(fact)
            assert (texts(state["remembered"]), state["warnings"]) == ([fact], [])
        await say("I owe Rui money", remember=False)
        await say("Thanks")
        assert texts(await engine.user("ana").list()) == FACTS
        state = await say("How are my bees?", thread="new")
        assert "I keep bees" in state["messages"][-1].text


async def test_alone_they_read_the_latest_message_and_with_log_turn_every_one():
    for nodes, kept in (THREE, FACTS[1:]), (FIVE, FACTS):
        engine = MemoryEngine(model=finds(*FACTS))
        await own_graph(nodes, engine)(*FACTS)
        assert texts(await engine.user("ana").list()) == kept


async def test_retrieve_memory_alone():
    engine = MemoryEngine()
    await engine.user("ana").add("Keeps bees")
    state = {"messages": [HumanMessage("How are my bees?")]}
    update = await retrieve_memory(state, runtime_for("ana", engine.store), engine=engine)
    assert texts(update["recalled"]) == ["Keeps bees"]
    assert_has(update["recalled"][0], "id text kind why")
    assert (await retrieve_memory(state, runtime_for("ana"), engine=engine))["recalled"] == []


async def test_should_remember_alone_proposes_and_stores_nothing():
    extractor = finds("I keep bees")
    engine = MemoryEngine(model=extractor)

    async def proposals(text, **context):
        state, runtime = {"messages": [HumanMessage(text)]}, runtime_for("ana", **context)
        return (await should_remember(state, runtime, engine=engine)).get("proposals")

    assert not await proposals("Thanks!") and not await proposals("I keep bees", remember=False)
    assert extractor.prompts == []
    assert texts((await proposals("I keep bees", store=engine.store))["memories"]) == FACTS[:1]
    assert await engine.user("ana").list() == []


async def test_write_memory_alone_stores_only_what_the_user_said():
    engine = MemoryEngine()
    proposed = [{"text": fact, "quote": fact} for fact in FACTS]
    state = {"messages": [HumanMessage("I keep bees")], "proposals": {"memories": proposed}}
    update = await write_memory(state, runtime_for("ana", engine.store), engine=engine)
    assert sorted(change["action"] for change in update["remembered"]) == ["added", "refused"]
    assert texts(await engine.user("ana").list()) == ["I keep bees"]


async def test_log_turn_and_catch_up_alone():
    engine = MemoryEngine(model=finds(*FACTS))
    runtime = runtime_for("ana", engine.store)
    for fact in FACTS:
        state = {"messages": [HumanMessage(fact)]}
        state |= await log_turn(state, runtime, engine=engine)
    [thread] = await engine.user("ana").threads.list()
    assert texts(await engine.user("ana").threads.transcript(thread["id"])) == FACTS
    assert texts((await catch_up(state, runtime, engine=engine))["remembered"]) == FACTS[:1]
