"""Put the profile, the pinned memories and those relevant to this turn into state."""

from langgraph.runtime import Runtime

from errors import describe
from memory.recall.budget import fit
from memory.recall.prompt_block import shown
from memory.recall.search import search
from memory.system import MemorySystem
from nodes.turn import user_memory
from nodes.window import turns
from state.agent_state import AgentState, Update, new_turn
from state.context import Context


async def retrieve_memory(
    state: AgentState, runtime: Runtime[Context], *, system: MemorySystem
) -> Update:
    *earlier, current = turns(state["messages"])
    previous = earlier[-1][0].text if earlier else ""
    limits, shelf = system.limits, user_memory(state, runtime, system).shelf
    try:
        found = await search(
            system, shelf, current[0].text, previous=previous, limit=limits.recall_limit
        )
    except Exception as error:
        return new_turn([], [f"Nothing could be recalled. {describe(error)}"])
    standing = found.index.standing(system.clock())
    hits = fit(standing, found.hits, floor=limits.relevance_floor, tokens=limits.memory_tokens)
    recalled = [{**shown(h.memory), "score": round(h.score, 3), "why": list(h.why)} for h in hits]
    return new_turn(recalled, found.warnings)
