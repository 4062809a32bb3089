"""Put the memories for this turn into state: those recalled, and the background."""

from langgraph.runtime import Runtime

from errors import describe
from memory import MemoryEngine
from nodes.support.content import users_text
from nodes.turn import user_memory
from nodes.window import turns, window
from settings import Limits
from state.agent_state import AgentState, Update, known_epoch, new_turn
from state.context import Context, resolve

_DEFAULTS = Limits()


async def retrieve_memory(
    state: AgentState,
    runtime: Runtime[Context],
    *,
    engine: MemoryEngine,
    limits: Limits = _DEFAULTS,
    with_ids: bool = False,
) -> Update:
    *earlier, current = turns(state["messages"])
    previous = users_text(earlier[-1]) if earlier else ""
    memory, timezone = user_memory(state, runtime, engine), resolve(runtime).timezone
    in_window = [message.id or "" for message in window(state["messages"], limits)]
    noted: Update = {}
    try:
        if "epoch" in state and not known_epoch(state):  # log_turn failed, on a new thread
            noted["recall_epoch"] = await memory.present_epoch()
        recall = await memory.recall(
            users_text(current),
            previous=previous,
            timezone=timezone,
            thread=resolve(runtime).thread,
            window=in_window,
            with_ids=with_ids,
        )
    except Exception as error:
        return new_turn([], [f"Nothing could be recalled. {describe(error)}"])
    return {
        **noted,
        **new_turn(recall.memories, recall.warnings),
        "timezone": recall.timezone,
        "recall_background": {
            "background": recall.background,
            "conversations": recall.conversations,
            "steady_ids": recall.steady_ids,
        },
    }
