"""The graph's topology, and the binding of each node to what it needs."""

from functools import partial
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, START, StateGraph

from graph.profile import Profile
from memory import MemoryEngine
from nodes.catch_up import catch_up
from nodes.hand_off import hand_off
from nodes.log_turn import log_turn
from nodes.prompt import needs_ids
from nodes.respond import after_respond, respond
from nodes.retrieve_memory import retrieve_memory
from nodes.should_remember import should_remember
from nodes.summarize import summarize
from nodes.tools import after_tools, tools
from nodes.turn import begin
from nodes.window import overflow
from nodes.write_memory import write_memory
from settings import Limits
from state.agent_state import AgentState, TurnInput
from state.context import Context


def build(
    engine: MemoryEngine, profile: Profile, model: BaseChatModel | None, limits: Limits
) -> StateGraph[Any, Context, Any, Any]:
    """Build the graph, uncompiled: Studio and `open_agent` each compile in their own database."""
    graph: StateGraph[Any, Context, Any, Any] = StateGraph(
        profile.extend(AgentState), Context, input_schema=profile.extend(TurnInput)
    )

    def node(function: Any, **bound: Any) -> None:
        graph.add_node(function.__name__, partial(function, **bound))

    async def what_is_due(state: AgentState) -> str:
        if state.get("proposals"):
            return "write_memory"
        return "summarize" if overflow(state["messages"], limits) else END

    node(retrieve_memory, engine=engine, limits=limits, with_ids=needs_ids(profile.tools))
    node(log_turn, engine=engine)
    node(
        respond,
        engine=engine,
        model=model,
        limits=limits,
        persona=profile.persona,
        tools=profile.tools,
        fields=list(profile.fields),
    )
    node(
        tools,
        engine=engine,
        limits=limits,
        offered=profile.tools,
        fields=profile.fields,
        nodes=graph.nodes,
    )
    agents = {name: make(model) for name, make in profile.agents.items()} if model else {}
    for name, agent in agents.items():
        run = partial(hand_off, name=name, agent=agent, engine=engine, limits=limits)
        # Its words are streamed as the reply, and its own MemoryMiddleware, if any, stays idle.
        metadata = {"speaks": True, "recollect_turn": "recalled"}
        graph.add_node(name, run, metadata=metadata, destinations=("catch_up",))
    node(catch_up, engine=engine)
    node(should_remember, engine=engine)
    node(write_memory, engine=engine)
    node(summarize, engine=engine, model=engine.model, limits=limits)

    graph.add_conditional_edges(START, begin, ["log_turn"])
    graph.add_edge("log_turn", "retrieve_memory")  # an edit retracts memories before the recall
    graph.add_edge("retrieve_memory", "respond")
    graph.add_conditional_edges("respond", after_respond, ["tools", "catch_up"])
    graph.add_conditional_edges("tools", after_tools, ["respond", *agents])
    graph.add_edge("catch_up", "should_remember")
    graph.add_conditional_edges("should_remember", what_is_due, ["write_memory", "summarize", END])
    graph.add_conditional_edges("write_memory", what_is_due, ["summarize", END])
    graph.add_edge("summarize", END)
    return graph
