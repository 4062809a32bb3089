"""Check the proposals in code, store those that pass, and take the message off the queue."""

from langgraph.runtime import Runtime

from errors import BadInput
from memory import MemoryEngine
from nodes.turn import current_message, user_memory
from state.agent_state import AgentState, Update
from state.context import Context


async def write_memory(
    state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine
) -> Update:
    if state.keys().isdisjoint({"proposals", "remembered"}):  # LangGraph drops unknown keys
        raise BadInput("The graph's state has no `proposals`. Have it extend AgentState.")
    message = current_message(state, runtime, engine)
    queue = user_memory(state, runtime, engine).queue
    try:
        changes = await queue.write(message, state.get("proposals") or {"memories": []})
    except Exception as error:
        return {"proposals": None, "warnings": [await queue.note_failure(message, error)]}
    return {"proposals": None, "remembered": changes}
