"""Remember earlier messages that a crash or an outage left, so that the extractor knows them."""

from langgraph.runtime import Runtime

from memory import MemoryEngine
from nodes.turn import current_turn
from state.agent_state import AgentState, Update
from state.context import Context, resolve


async def catch_up(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    turn = current_turn(state, runtime, engine)
    await turn.log_replies(recalled=state.get("recalled", []))  # from nodes other than `respond`
    # With wait=False, the caller has the rest done in the background.
    changes = (await turn.catch_up()).changes if resolve(runtime).wait else []
    return {**turn.state, "remembered": changes, "warnings": turn.warnings}
