"""Editing and regenerating: what the transcript holds of a branch that the thread has left."""

from collections.abc import Sequence
from itertools import dropwhile, takewhile

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime

from memory import Json, UserMemory, clean
from nodes.support.content import text_of
from nodes.window import tool_calls
from state.agent_state import AgentState
from state.context import Context, ThreadContext, resolve


async def follow_branch(
    state: AgentState, runtime: Runtime[Context], memory: UserMemory
) -> list[AnyMessage]:
    """Abandon what this run's branch has left behind. Returns the messages not yet logged."""
    thread = resolve(runtime).thread
    branches, spoken = memory.branches(thread), list(filter(_is_spoken, state["messages"]))
    # `last_logged` holds the branch's place even if its messages were removed from state.
    ids = [state.get("last_logged", ""), *(message.id or "" for message in spoken)]
    shared, beyond = await branches.compare(ids)
    missing = list(takewhile(lambda message: message.id not in shared, reversed(spoken)))[::-1]
    if missing and isinstance(missing[0], AIMessage) and beyond and "id" not in beyond[0]:
        missing, beyond = missing[1:], beyond[1:]  # format 1 logged replies without their ids

    if not missing and isinstance(spoken[-1], HumanMessage):
        logged = await branches.since(spoken[-1].id or "")
        if logged and logged[0]["text"] != clean(text_of(spoken[-1])):  # edited, keeping its id
            await abandon(memory, thread, logged)
            return [spoken[-1]]

    # Entries that no checkpoint holds were not left on purpose: they were imported, or a crash
    # lost their checkpoint. They stay, and so do their memories.
    place_is_known = shared or "last_logged" in state or "owner" not in state
    if beyond and place_is_known:
        saved = await _ids_in_checkpoints(runtime)
        await abandon(memory, thread, list(dropwhile(lambda e: e.get("id") not in saved, beyond)))
    return missing


async def abandon(memory: UserMemory, thread: str, entries: Sequence[Json]) -> None:
    """Retract what the transcript's last `entries` taught, and then drop them from it."""
    if entries:
        await memory.queue.retract(
            thread, [e.get("id", "") for e in entries if e["role"] == "user"]
        )
        await memory.branches(thread).cut(entries)


def may_branch(runtime: Runtime[Context]) -> bool:
    """Whether the run can start from an earlier checkpoint. `Agent` and subgraphs never do."""
    info = runtime.execution_info
    own_thread = info is not None and bool(info.thread_id) and "|" not in info.checkpoint_ns
    return own_thread and not isinstance(runtime.context, ThreadContext)


def _is_spoken(message: AnyMessage) -> bool:
    if isinstance(message, AIMessage):
        return bool(message.text) and not tool_calls(message)
    return isinstance(message, HumanMessage)


async def _ids_in_checkpoints(runtime: Runtime[Context]) -> set[str]:
    given = get_config()["configurable"] if may_branch(runtime) else {}
    saver = given.get(CONFIG_KEY_CHECKPOINTER)
    if saver is None:
        return set()
    thread = {"configurable": {"thread_id": given["thread_id"], "checkpoint_ns": ""}}
    return {
        message.id
        async for saved in saver.alist(thread)
        for message in saved.checkpoint["channel_values"].get("messages", [])
    }
