from memory.system import Clock
from state.agent_state import AgentState, Update


async def note_season(state: AgentState, *, clock: Clock) -> Update:
    return {"season": "summer" if 4 <= clock().month <= 9 else "winter"}
