"""Let one of the profile's other agents finish the turn, after a tool has handed off to it."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langchain_core.runnables import Runnable
from langgraph.runtime import Runtime

from memory import HOW_TO_USE, MemoryEngine, Recall, with_memories
from nodes.prompt import format_request
from nodes.support.refusal import check_resumer
from nodes.support.reply import WARNINGS, unless_stopped
from nodes.tools import ToolContext
from nodes.turn import current_turn, reply_so_far, user_memory
from nodes.window import window
from settings import Limits
from state.agent_state import AgentState, Update
from state.context import Context, resolve


async def hand_off(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    name: str,
    agent: Runnable[Any, Any],
    engine: MemoryEngine,
    limits: Limits,
) -> Update:
    """Run `agent` as a subgraph on the window and this turn's memories, and keep what it adds.

    Its tools get the same `runtime.context` as the first agent's. `catch_up` logs its reply.
    """
    await check_resumer(state, runtime)
    context, turn = resolve(runtime), current_turn(state, runtime, engine)
    recall = Recall(state.get("recalled", []), **state.get("recall_background", {}))
    notes = [recall.text and HOW_TO_USE, recall.text, format_request(context.response_format)]
    messages = with_memories(window(state["messages"], limits), "\n\n".join(filter(None, notes)))

    origin = turn.origin(f"tool:{name}")
    memory = user_memory(state, runtime, engine).acting_for(origin)
    tool_context = ToolContext(context.user_id, context.channel, memory)
    async with turn.replying():
        call = agent.ainvoke({"messages": messages}, context=tool_context)
        result = await unless_stopped(call, context.stop)
    update: Update = {"remembered": origin.changes}
    if result is None:  # the subgraph's unfinished messages are lost with it
        stopped = AIMessage("", id=uuid.uuid4().hex, response_metadata={"incomplete": "stopped"})
        await turn.log_reply(stopped.model_copy(update={"content": reply_so_far(state)}))
        return {**update, **turn.state, "messages": [stopped], "warnings": [WARNINGS["stopped"]]}

    given = {message.id for message in (*state["messages"], *messages)}
    added = [m for m in result["messages"] if m.id not in given and m.type in {"ai", "tool"}]
    return {**update, "messages": added}
