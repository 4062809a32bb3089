"""Save the user's messages before the reply begins, so that no crash can lose them."""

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
    update = {**turn.state, "owner": owner_of(runtime)}
    # Several messages in one input get one reply, so the window must keep them together.
    if joined := [m for m in users_messages(state["messages"]) if m.id in update["input_ids"][1:]]:
        update["messages"] = [in_same_turn(message) for message in joined]
    return update
