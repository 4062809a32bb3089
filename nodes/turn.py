"""The current turn, as the nodes see it."""

from datetime import datetime

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.runtime import Runtime

from errors import BadInput
from memory import (
    MAX_MESSAGE,
    MemoryEngine,
    Origin,
    PendingMessage,
    UserMemory,
    checked,
    checked_id,
    checked_timezone,
    in_zone,
    label_of,
)
from nodes.window import turns
from state.agent_state import AgentState
from state.context import Context, resolve


async def begin(state: AgentState, runtime: Runtime[Context]) -> list[str]:
    """The edge from START. A turn that is refused here leaves the thread's state as it was."""
    context = resolve(runtime)
    label = label_of(checked_id(context.user_id, "user id"), context.tenant)
    if state.get("owner", label) != label:
        raise BadInput("This thread belongs to another user.")
    if not state.get("messages") or not isinstance(state["messages"][-1], HumanMessage):
        raise BadInput("The input must end with a message from the user.")
    checked(state["messages"][-1].text, "message", MAX_MESSAGE)
    checked_timezone(context.timezone)
    return ["retrieve_memory", "log_turn"]


def user_memory(state: AgentState, runtime: Runtime[Context], engine: MemoryEngine) -> UserMemory:
    """The speaker's memory, in the store that the graph was compiled with, if it has one."""
    context = resolve(runtime)
    memory = engine.using(runtime.store or engine.store).user(
        context.user_id, tenant=context.tenant, spaces=context.spaces
    )
    return memory.acting_for(Origin(state.get("epoch"), remember=context.remember))


def current_message(
    state: AgentState, runtime: Runtime[Context], engine: MemoryEngine
) -> PendingMessage:
    *earlier, current = turns(state["messages"])
    replies = [m.text for m in earlier[-1] if isinstance(m, AIMessage)] if earlier else []
    return PendingMessage.of(
        current[0].text,
        thread=resolve(runtime).thread,
        id_=current[0].id,
        at=users_time(state, engine),
        asked=replies[-1] if replies else "",
    )


def users_time(state: AgentState, engine: MemoryEngine) -> datetime:
    return in_zone(engine.clock(), state.get("timezone", ""))


def reply_so_far(state: AgentState) -> str:
    """All that the assistant has said in this turn, across tool rounds."""
    current = turns(state["messages"])[-1]
    return "\n\n".join(m.text for m in current if isinstance(m, AIMessage) and m.text)
