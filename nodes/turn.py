"""The current turn, as the nodes see it."""

from collections.abc import Sequence
from datetime import datetime
from itertools import takewhile

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, SystemMessage
from langgraph.runtime import Runtime, get_runtime

from errors import BadInput
from memory import (
    MemoryEngine,
    Origin,
    PendingMessage,
    UserMemory,
    as_data,
    checked_id,
    checked_timezone,
    clean,
    clip,
    in_zone,
    label_of,
)
from nodes.support.content import check_size, text_of, users_messages
from nodes.window import tool_calls, turns
from state.agent_state import AgentState, known_epoch
from state.context import Context, from_end_user, resolve

_MOST_INSTRUCTIONS = 10
_OPENING_TOKENS = 400


async def begin(state: AgentState) -> list[str]:
    """The edge from START. A turn that is refused here leaves the thread's state as it was."""
    said = [m for m in state.get("messages", []) if not isinstance(m, SystemMessage)]
    unanswered = bool(users_messages(said)) and (
        said[-1].type != "ai" or bool(tool_calls(said[-1]))
    )
    runtime = get_runtime(Context)
    if (
        runtime is None or runtime.execution_info is None
    ):  # this is `update_state`, which runs nothing
        return ["log_turn"] if unanswered else []
    check_owner(state, runtime)
    checked_timezone(resolve(runtime).timezone)
    if unanswered:
        for message in users_messages(said):
            check_size(message, may_be_empty=message is not said[-1])
        return ["log_turn"]
    if said and said[-1].id == state.get("last_logged"):  # a resent message, which has its reply
        return []
    raise BadInput("The input must end with a message from the user.")


def check_owner(state: AgentState, runtime: Runtime[Context]) -> None:
    context = resolve(runtime)
    label = label_of(checked_id(context.user_id, "user id"), context.tenant)
    if state.get("owner", label) != label:
        raise BadInput("This thread belongs to another user.")


def user_memory(state: AgentState, runtime: Runtime[Context], engine: MemoryEngine) -> UserMemory:
    """The speaker's memory, in the store that the graph was compiled with, if it has one."""
    check_owner(state, runtime)  # a run that is resumed or replayed has not passed `begin`
    context = resolve(runtime)
    memory = engine.using(runtime.store or engine.store).user(
        context.user_id, tenant=context.tenant, spaces=context.spaces
    )
    latest = users_messages(state.get("messages", []))[-1:]
    private = any(message.id in state.get("private_ids", []) for message in latest)
    return memory.acting_for(Origin(known_epoch(state), remember=context.remember and not private))


def current_message(
    state: AgentState, runtime: Runtime[Context], engine: MemoryEngine
) -> PendingMessage:
    """The user's latest message."""
    return as_pending(users_messages(state["messages"])[-1], state, runtime, engine)


def as_pending(
    message: AnyMessage, state: AgentState, runtime: Runtime[Context], engine: MemoryEngine
) -> PendingMessage:
    """One of the user's messages, with what the assistant had said just before it."""
    asked = ""
    for earlier in state["messages"]:
        if earlier is message:
            break
        if isinstance(earlier, AIMessage | HumanMessage):
            asked = earlier.text if isinstance(earlier, AIMessage) else ""
    return PendingMessage.of(
        text_of(message),
        thread=resolve(runtime).thread,
        id_=message.id,
        at=users_time(state, engine),
        asked=asked,
    )


def instructions(state: AgentState, runtime: Runtime[Context]) -> Sequence[str]:
    """The thread's latest system messages, unless an end user could have written them."""
    if from_end_user(runtime):
        return []
    newest_first = [m.text for m in reversed(state["messages"]) if isinstance(m, SystemMessage)]
    lasting = list(dict.fromkeys(newest_first))[:_MOST_INSTRUCTIONS][::-1]
    this_turn = clean(resolve(runtime).instructions)
    return [*lasting, this_turn] if this_turn else lasting


def opening(state: AgentState) -> str:
    """What was said to the user before they spoke. Many models want the user's turn first."""
    before = takewhile(lambda message: not isinstance(message, HumanMessage), state["messages"])
    said = "\n".join(message.text for message in before if isinstance(message, AIMessage))
    return as_data("your_opening_message", [clip(said, _OPENING_TOKENS)] if said else [])


def users_time(state: AgentState, engine: MemoryEngine) -> datetime:
    return in_zone(engine.clock(), state.get("timezone", ""))


def reply_so_far(state: AgentState) -> str:
    """All that the assistant has said in this turn, across tool rounds."""
    current = turns(state["messages"])[-1]
    return "\n\n".join(m.text for m in current if isinstance(m, AIMessage) and m.text)
