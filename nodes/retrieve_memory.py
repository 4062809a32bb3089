"""Choose the memories that the model will be told about, and put them into the state."""

from langgraph.runtime import Runtime

from memory import MemoryEngine
from nodes.turn import current_turn
from nodes.window import window
from settings import Limits
from state.agent_state import AgentState, Update, new_turn, store_recall
from state.context import Context

_DEFAULTS = Limits()


async def retrieve_memory(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    engine: MemoryEngine,
    limits: Limits = _DEFAULTS,
    with_ids: bool = False,
) -> Update:
    turn = current_turn(state, runtime, engine)
    # The model sees the window word for word, so those exchanges need not be recalled.
    in_window = [message.id or "" for message in window(state["messages"], limits)]
    recall = await turn.recall(window=in_window, with_ids=with_ids)
    return {**turn.state, **new_turn(turn.warnings), **store_recall(recall)}
