"""Run the tools that the model called. Whatever goes wrong becomes a message to the model."""

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from langchain_core.messages import AIMessage, ToolCall, ToolMessage
from langchain_core.tools import BaseTool
from langgraph.errors import GraphInterrupt
from langgraph.func import task
from langgraph.prebuilt import ToolRuntime
from langgraph.runtime import Runtime
from langgraph.types import Command, Overwrite

from memory import MemoryEngine, UserMemory, clean, clip
from nodes.support.refusal import check_resumer
from nodes.support.tool_call import Outcome, call_tool, crash, failure, storable
from nodes.turn import current_turn, user_memory
from settings import Limits
from state.agent_state import AgentState, Update
from state.context import Context, resolve


@dataclass(frozen=True)
class ToolContext:
    user_id: str
    channel: str
    memory: UserMemory
    """This user's memory. What a tool writes to it has that tool as its source."""


Run = ToolRuntime[ToolContext, dict[str, Any]]
"""Give a tool the parameter `runtime: Run`. The model neither sees it nor can set it."""

Reducers = Mapping[str, Callable[[Any, Any], Any] | None]


async def tools(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    engine: MemoryEngine,
    limits: Limits,
    offered: Sequence[BaseTool],
    fields: Reducers | None = None,
    nodes: Collection[str] = (),
) -> Update | Command[Any]:
    """Run the calls at once. `fields` are the state's keys that tools may update, with reducers.

    A tool may hand the turn to one of `nodes`. If several do, the first call wins.
    """
    await check_resumer(state, runtime)
    asked, context = cast(AIMessage, state["messages"][-1]), resolve(runtime)
    memory, reducers = user_memory(state, runtime, engine), fields or {}
    turn = current_turn(state, runtime, engine)
    unclipped = {t.name for t in offered if (t.metadata or {}).get("clip_result") is False}

    async def tool_call(call: ToolCall) -> Outcome:
        origin = turn.origin(f"tool:{call['name']}")
        seen = ToolContext(context.user_id, context.channel, memory.acting_for(origin))
        given = replace(cast(Runtime[Any], runtime), context=seen)
        outcome = await call_tool(call, offered, dict(state), given, limits.tool_timeout)
        outcome["text"] = clean(outcome["text"])
        if call["name"] not in unclipped:
            outcome["text"] = clip(outcome["text"], limits.tool_result_tokens)
        outcome["remembered"] = origin.changes
        return outcome

    # In a graph each call is a task, whose outcome is saved. So when one call pauses the run with
    # `interrupt()`, the others finish, and do not run again when it resumes.
    start: Any = task(tool_call) if runtime.execution_info else tool_call
    outcomes = await asyncio.gather(*map(start, asked.tool_calls), return_exceptions=True)
    if pauses := [p for o in outcomes if isinstance(o, GraphInterrupt) for p in o.args[0]]:
        raise GraphInterrupt(pauses)  # all of them, so that each answer goes to its own question
    outcomes += [failure("The arguments are not valid JSON.") for _ in asked.invalid_tool_calls]

    # The calls ran at once, but their updates apply in the order that the model made them.
    calls: list[Mapping[str, Any]] = [*asked.tool_calls, *asked.invalid_tool_calls]
    messages, remembered, changed, goto = [], [], Update(), ""
    for call, outcome in zip(calls, outcomes, strict=True):
        if isinstance(outcome, BaseException):  # not a tool's fault, which is an outcome
            raise outcome
        remembered += outcome["remembered"]
        try:
            if (target := outcome.get("goto")) and (target not in nodes or target == "tools"):
                raise ValueError(f"The graph has no node {target!r} to hand off to.")
            changed |= _updated({**state, **changed}, outcome["update"], reducers)
            goto = goto or target or ""
        except Exception as error:
            outcome = crash(call["name"], error)
        text, status = outcome["text"], outcome["status"]
        messages.append(
            ToolMessage(text, tool_call_id=call["id"] or "", name=call["name"], status=status)
        )
    changed = {name: Overwrite(new) if reducers[name] else new for name, new in changed.items()}
    update = {**changed, "messages": messages, "remembered": remembered}
    if not goto:
        return update
    messages[-1].response_metadata["handed_to"] = goto
    return Command(update=update, goto=goto)


async def after_tools(state: AgentState) -> list[str]:
    """Go back to the model, unless a tool has handed the turn to another node."""
    return [] if "handed_to" in state["messages"][-1].response_metadata else ["respond"]


def _updated(state: Mapping[str, Any], update: Update, reducers: Reducers) -> Update:
    """Apply a tool's update. A fault here fails one call, but in the graph would end the turn."""
    values = dict(update)
    for name, new in update.items():
        if name not in reducers:
            raise ValueError(f"The profile has no state field {name!r}.")
        if (reducer := reducers[name]) and name in state:
            values[name] = reducer(state[name], new)
    return storable(values)
