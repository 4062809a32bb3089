"""Check the extractor's proposals in code, and store the ones that pass."""

from langgraph.runtime import Runtime

from errors import BadInput
from memory import MemoryEngine
from nodes.turn import current_turn
from state.agent_state import AgentState, Update
from state.context import Context


async def write_memory(
    state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine
) -> Update:
    if state.keys().isdisjoint({"proposals", "remembered"}):  # LangGraph drops unknown keys
        raise BadInput("The graph's state has no `proposals`. Have it extend AgentState.")
    outcome = await current_turn(state, runtime, engine).write(state.get("proposals"))
    return {"proposals": None, "remembered": outcome.changes, "warnings": outcome.warnings}
