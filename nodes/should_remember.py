"""Ask the extractor what the user's message should change in memory. This stores nothing.

It makes one model call, or none for small talk and for a private turn.
"""

from langgraph.runtime import Runtime

from memory import MemoryEngine
from nodes.turn import current_turn
from state.agent_state import AgentState, Update
from state.context import Context, resolve


async def should_remember(
    state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine
) -> Update:
    turn = current_turn(state, runtime, engine)
    # With wait=False this is done in the background, but a private turn may still need a warning.
    if not (resolve(runtime).wait or turn.private):
        return {}
    if proposals := await turn.propose():
        return {"proposals": proposals}
    return {"warnings": turn.warnings} if turn.warnings else {}
