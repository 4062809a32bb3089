"""Check the proposals in code, and apply those that pass."""

from langgraph.runtime import Runtime

from memory.proposals import Proposals
from memory.system import MemorySystem
from memory.writing.queue import apply, note_failure, pending
from nodes.turn import said_now, user_memory
from state.agent_state import AgentState, Update
from state.context import Context


async def write_memory(
    state: AgentState, runtime: Runtime[Context], *, system: MemorySystem
) -> Update:
    memory, said = user_memory(state, runtime, system), said_now(state, runtime, system.clock())
    proposed = state.get("proposals") or {"memories": []}
    try:
        queued = next((s for s in await pending(memory) if s.id == said.id), None)
        said = queued or said  # the queue knows when it was really said
        proposals, shown = Proposals.model_validate(proposed), proposed.get("shown", [])
        # A logged message that has left the queue was finished by another process.
        changes = await apply(
            memory, said, proposals, shown, settle=bool(queued or state.get("epoch"))
        )
    except Exception as error:
        return {"proposals": None, "warnings": [await note_failure(memory, said, error)]}
    return {"proposals": None, "remembered": changes}
