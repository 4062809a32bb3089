"""Save the user's messages before the reply begins, so that no crash can lose them."""

from langchain_core.messages import BaseMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.runtime import Runtime

from memory import MemoryEngine
from nodes.support.content import users_messages
from nodes.turn import current_turn, owner_of
from nodes.window import in_same_turn
from state.agent_state import AgentState, Update
from state.context import Context


async def log_turn(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    turn = current_turn(state, runtime, engine)
    await turn.log()
    earlier = [message.to_langchain() for message in await turn.earlier.unseen()]
    update = {**turn.state, "owner": owner_of(runtime)}
    # Several messages in one input get one reply, so the window must keep them together.
    joined = [m for m in users_messages(state["messages"]) if m.id in turn.input_ids[1:]]
    changes: list[BaseMessage] = [*map(in_same_turn, joined)]
    if earlier:  # an imported thread: what it already holds goes before this input
        given = {message.id: message for message in [*state["messages"], *changes]}
        changes = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *earlier, *given.values()]
    return {**update, "messages": changes} if changes else update
