"""Let one of the profile's other agents finish the turn, after a tool has handed off to it."""

import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages
from langchain_core.runnables import Runnable
from langgraph.errors import ParentCommand
from langgraph.runtime import Runtime
from langgraph.types import Command
from pydantic_core import to_json

from memory import MemoryEngine, Recall, as_data, with_memories
from nodes.prompt import format_request
from nodes.support.refusal import check_resumer
from nodes.support.reply import WARNINGS, unless_stopped
from nodes.tools import ToolContext
from nodes.turn import current_turn, instructions, reply_so_far, user_memory
from nodes.window import tool_calls, window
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
) -> Command[Any]:
    """Run `agent` as a subgraph on the window and this turn's memories, and keep what it adds.

    Its tools get the same `runtime.context` as the first agent's. `catch_up` logs its reply.
    """
    await check_resumer(state, runtime)
    context, turn = resolve(runtime), current_turn(state, runtime, engine)
    recent = window(state["messages"], limits)
    if "recall_background" in state:
        recall = Recall(state.get("recalled", []), **state["recall_background"])
    else:  # no checkpoint keeps the background, so a resumed run recalls it again
        recall = await turn.recall(window=[message.id or "" for message in recent])
    notes = [
        *instructions(state, runtime),
        as_data("summary", filter(None, [state.get("summary")])),
        recall.text,
        format_request(context.response_format),
    ]
    messages = with_memories(recent, "\n\n".join(filter(None, notes)))

    origin = turn.origin(f"tool:{name}")
    memory = user_memory(state, runtime, engine).acting_for(origin)
    tool_context = ToolContext(context.user_id, context.channel, memory)
    result: Update | None
    goto: Any = "catch_up"
    async with turn.replying():
        try:
            call = agent.ainvoke({"messages": messages}, context=tool_context)
            result = await unless_stopped(call, context.stop)
        except ParentCommand as handing_on:  # its tool returned Command(graph=Command.PARENT)
            [command] = handing_on.args
            result, goto = dict(command.update or {}), command.goto or goto
    update: Update = {**turn.state, "remembered": origin.changes}
    if result is None:  # the subgraph's unfinished messages are lost with it
        stopped = AIMessage("", id=uuid.uuid4().hex, response_metadata={"incomplete": "stopped"})
        await turn.log_reply(stopped.model_copy(update={"content": reply_so_far(state)}))
        update |= {**turn.state, "messages": [stopped], "warnings": [WARNINGS["stopped"]]}
        return Command(update=update, goto=goto)

    added = _added(result, given=[*state["messages"], *messages])
    if goto == "catch_up" and added and added[-1].type == "tool":
        structured = result.get("structured_response")  # if none, a tool has `return_direct`
        text = added[-1].text if structured is None else to_json(structured).decode()
        added.append(AIMessage(text))
    return Command(update={**update, "messages": added}, goto=goto)


def _added(result: Update, given: Sequence[BaseMessage]) -> list[BaseMessage]:
    """List the agent's new messages. Providers refuse a tool's result whose call is missing."""
    old = {message.id for message in given}
    new = [m for m in convert_to_messages(result.get("messages", [])) if m.id not in old]
    calls = {id_ for m in new if isinstance(m, AIMessage) for id_ in tool_calls(m)}
    return [m for m in new if m.type == "ai" or getattr(m, "tool_call_id", None) in calls]
