"""The memory nodes in someone's own StateGraph."""

from functools import partial

import pytest
from langgraph.graph import START, MessagesState, StateGraph

from errors import BadInput
from graph.testing import ScriptedModel
from memory import MemoryEngine
from nodes.catch_up import catch_up
from nodes.log_turn import log_turn
from nodes.retrieve_memory import retrieve_memory
from nodes.should_remember import should_remember
from nodes.write_memory import write_memory
from state.agent_state import AgentState
from state.context import Context
from tests.scripts import verbatim

FACTS = ["I keep bees", "I own a kayak", "I play the cello"]
THREE = [retrieve_memory, should_remember, write_memory]


async def stored(nodes, inputs, state=AgentState):
    engine = MemoryEngine(model=ScriptedModel(verbatim))
    graph = StateGraph(state, Context).add_edge(START, nodes[0].__name__)
    graph.add_sequence([(node.__name__, partial(node, engine=engine)) for node in nodes])
    for messages in inputs:
        await graph.compile().ainvoke({"messages": messages}, context=Context("ana"))
    return [memory.text for memory in await engine.user("ana").list()]


async def test_three_nodes_store_the_fact_of_every_turn():
    assert await stored(THREE, [[fact] for fact in FACTS]) == FACTS


async def test_five_nodes_store_every_message_of_one_input():
    nodes = [log_turn, retrieve_memory, catch_up, should_remember, write_memory]
    assert await stored(nodes, [FACTS]) == FACTS


async def test_a_state_that_would_lose_the_proposals_is_refused():
    with pytest.raises(BadInput, match="extend AgentState"):
        await stored(THREE, [FACTS], MessagesState)
