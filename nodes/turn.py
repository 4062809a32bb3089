"""The current turn, as the nodes see it."""

from datetime import datetime

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.runtime import Runtime

from errors import BadInput
from memory.language.text import MAX_MESSAGE, checked, checked_id, clean
from memory.storage.pending import PendingMessage
from memory.storage.user_store import key_of, label_of
from memory.system import MemorySystem
from memory.user import Origin, UserMemory
from nodes.window import turns
from state.agent_state import AgentState
from state.context import Context, resolve


async def begin(state: AgentState, runtime: Runtime[Context]) -> list[str]:
    """The edge from START. A turn that is refused here leaves the thread's state as it was."""
    context = resolve(runtime)
    label = label_of(checked_id(context.user_id, "user id"))
    if state.get("owner", label) != label:
        raise BadInput("This thread belongs to another user.")
    if not state.get("messages") or not isinstance(state["messages"][-1], HumanMessage):
        raise BadInput("The input must end with a message from the user.")
    checked(state["messages"][-1].text, "message", MAX_MESSAGE)
    return ["retrieve_memory", "log_turn"]


def said_now(state: AgentState, runtime: Runtime[Context], at: datetime) -> PendingMessage:
    *earlier, current = turns(state["messages"])
    replies = [m.text for m in earlier[-1] if isinstance(m, AIMessage)] if earlier else []
    text = clean(current[0].text)
    return PendingMessage(
        text=text,
        thread=resolve(runtime).thread,
        message=clean(current[0].id or key_of(text)),
        at=at,
        asked=clean(replies[-1][-600:]) if replies else "",
    )


def reply_so_far(state: AgentState) -> str:
    """All that the assistant has said in this turn, across tool rounds."""
    current = turns(state["messages"])[-1]
    return "\n\n".join(m.text for m in current if isinstance(m, AIMessage) and m.text)


def user_memory(state: AgentState, runtime: Runtime[Context], system: MemorySystem) -> UserMemory:
    if runtime.store is None:
        raise BadInput("The graph was compiled without a store.")
    context = resolve(runtime)
    origin = Origin(state.get("epoch"), remember=context.remember)
    return UserMemory(system, runtime.store, context.user_id, origin)
