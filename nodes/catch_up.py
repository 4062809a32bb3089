"""Finish what a crash or an outage left undone, so that this message's extraction sees it."""

from langgraph.runtime import Runtime

from errors import Erased, describe
from memory import MemoryEngine
from nodes.log_turn import log_messages
from nodes.turn import current_message, user_memory
from state.agent_state import AgentState, Update, known_epoch
from state.context import Context, resolve

_MOST_MESSAGES = 10  # each costs a model call; the rest wait for later turns, or for `tidy`


async def catch_up(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    if not resolve(runtime).remember:
        return {}
    try:
        epoch = state.get("epoch") or await log_messages(state, runtime, engine)
    except Erased as error:  # from here on, it is as if the message had been logged and removed
        return {"epoch": known_epoch(state), "warnings": [str(error)]}
    if not epoch:
        return {"warnings": ["This message could not be queued: the store cannot be written."]}
    if not resolve(runtime).wait:  # the caller drains the queue in the background
        return {"epoch": epoch}
    memory = user_memory({**state, "epoch": epoch}, runtime, engine)
    this = current_message(state, runtime, engine)
    most = _MOST_MESSAGES + len(state.get("input_ids", [])[:-1])  # and all of this input's others
    try:
        earlier = await memory.queue.catch_up(but=this.id, most=most)
    except Exception as error:
        return {"epoch": epoch, "warnings": [f"The queue could not be read. {describe(error)}"]}
    return {"epoch": epoch, "remembered": earlier.changes, "warnings": earlier.warnings}
