"""The current turn, as the nodes see it: who is speaking, and their `MemoryTurn`."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.config import get_config
from langgraph.constants import CONFIG_KEY_CHECKPOINTER
from langgraph.runtime import Runtime, get_runtime

from errors import BadInput
from memory import (
    MemoryEngine,
    MemoryTurn,
    UserMemory,
    as_data,
    checked_id,
    checked_timezone,
    clean,
    clip,
    in_zone,
    label_of,
    record_in,
)
from nodes.support.content import check_size, users_messages
from nodes.window import tool_calls, turns
from state.agent_state import AgentState
from state.context import Context, ThreadContext, checkpoint_thread, from_end_user, resolve

_MAX_INSTRUCTIONS = 10
_OPENING_TOKENS = 400


def current_turn(state: AgentState, runtime: Runtime[Context], engine: MemoryEngine) -> MemoryTurn:
    """Return the engine's object for this turn, which does all of the memory work.

    Its methods never raise for a fault in the database or the extractor: they add to its
    `warnings`. A node that logs or recalls returns `turn.state`, so that the next can go on.
    """
    context = resolve(runtime)
    return user_memory(state, runtime, engine).turn(
        context.thread,
        record_in(state),
        private=not context.remember,
        messages=state.get("messages", []),
        channel=context.channel,
        timezone=context.timezone,
        checkpoint_id=checkpoint_thread(runtime),
        checkpointed_ids=_checkpointed_ids if _can_branch(runtime) else None,
    )


def user_memory(state: AgentState, runtime: Runtime[Context], engine: MemoryEngine) -> UserMemory:
    """Return the speaker's memory, in the store that the graph was compiled with, if it has one."""
    check_owner(state, runtime)  # a run that is resumed or replayed has not passed `begin`
    context = resolve(runtime)
    engine = engine.using(runtime.store or engine.store)
    return engine.user(context.user_id, tenant=context.tenant, spaces=context.spaces)


async def begin(state: AgentState) -> list[str]:
    """Check a run's input. This is the edge from START, so a refused input changes no state."""
    said = [m for m in state.get("messages", []) if not isinstance(m, SystemMessage)]
    unanswered = bool(users_messages(said)) and (
        said[-1].type != "ai" or bool(tool_calls(said[-1]))
    )
    runtime = get_runtime(Context)
    if runtime is None or runtime.execution_info is None:  # `update_state` runs no node
        return ["log_turn"] if unanswered else []
    check_owner(state, runtime)
    checked_timezone(resolve(runtime).timezone)
    if unanswered:
        for message in users_messages(said):
            check_size(message, may_be_empty=message is not said[-1])
        return ["log_turn"]
    # `last_logged` is the last message that the engine saved. Here it is a resent message's reply.
    if said and said[-1].id == state.get("last_logged"):
        return []
    raise BadInput("The input must end with a message from the user.")


def owner_of(runtime: Runtime[Context]) -> str:
    """Return the hash that identifies the speaker as a thread's owner."""
    context = resolve(runtime)
    return label_of(checked_id(context.user_id, "user id"), context.tenant)


def check_owner(state: AgentState, runtime: Runtime[Context]) -> None:
    speaker = owner_of(runtime)
    if state.get("owner", speaker) != speaker:
        raise BadInput("This thread belongs to another user.")


def instructions(state: AgentState, runtime: Runtime[Context]) -> Sequence[str]:
    """List the thread's latest system messages, unless an end user could have written them."""
    if from_end_user(runtime):
        return []
    newest_first = [m.text for m in reversed(state["messages"]) if isinstance(m, SystemMessage)]
    lasting = list(dict.fromkeys(newest_first))[:_MAX_INSTRUCTIONS][::-1]
    this_turn = clean(resolve(runtime).instructions)
    return [*lasting, this_turn] if this_turn else lasting


def opening(state: AgentState) -> str:
    """Quote what the assistant said before the user spoke. Many models want the user first."""
    before = takewhile(lambda message: not isinstance(message, HumanMessage), state["messages"])
    said = "\n".join(message.text for message in before if isinstance(message, AIMessage))
    return as_data("your_opening_message", [clip(said, _OPENING_TOKENS)] if said else [])


def users_time(state: AgentState, engine: MemoryEngine) -> datetime:
    return in_zone(engine.clock(), state.get("timezone", ""))


def reply_so_far(state: AgentState) -> str:
    """Return all that the assistant has said in this turn, across tool rounds."""
    current = turns(state["messages"])[-1]
    return "\n\n".join(m.text for m in current if isinstance(m, AIMessage) and m.text)


def _can_branch(runtime: Runtime[Context]) -> bool:
    """Whether the run can start from an earlier checkpoint, as an edit in Studio does.

    Runs that `Agent` starts never do, and nor do those of a subgraph.
    """
    info = runtime.execution_info
    own_thread = info is not None and bool(info.thread_id) and "|" not in info.checkpoint_ns
    return own_thread and not isinstance(runtime.context, ThreadContext)


async def _checkpointed_ids() -> set[str]:
    """List the messages in all of this thread's checkpoints, on every branch.

    The engine retracts only these after an edit, since any others were not left on purpose.
    """
    given = get_config()["configurable"]
    saver = given.get(CONFIG_KEY_CHECKPOINTER)
    if saver is None:
        return set()
    thread = {"configurable": {"thread_id": given["thread_id"], "checkpoint_ns": ""}}
    return {
        message.id
        async for saved in saver.alist(thread)
        for message in saved.checkpoint["channel_values"].get("messages", [])
    }
