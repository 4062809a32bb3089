"""Remember earlier messages that a crash or an outage left, so that the extractor knows them."""

from langgraph.runtime import Runtime

from memory import MemoryEngine
from nodes.turn import current_turn
from state.agent_state import AgentState, Update
from state.context import Context, resolve


async def catch_up(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    if not resolve(runtime).wait:  # the caller has this done in the background
        return {}
    turn = current_turn(state, runtime, engine)
    outcome = await turn.catch_up()
    return {**turn.state, "remembered": outcome.changes, "warnings": outcome.warnings}
