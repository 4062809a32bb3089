"""Write the user's message down before the reply begins, so that no crash can lose it."""

import logging

from langgraph.runtime import Runtime

from errors import Erased, describe
from memory.language.text import clean
from memory.storage.threads import log_message
from memory.system import MemorySystem
from nodes.turn import said_now, user_memory
from state.agent_state import AgentState, Update
from state.context import Context, checkpoint_thread, resolve

log = logging.getLogger("recollect.turn")


async def log_turn(state: AgentState, runtime: Runtime[Context], *, system: MemorySystem) -> Update:
    context, shelf = resolve(runtime), user_memory(state, runtime, system).shelf
    try:
        epoch = await log_message(
            shelf,
            said_now(state, runtime, system.clock()),
            checkpoints=checkpoint_thread(runtime),
            channel=clean(context.channel),
            remember=context.remember,
            epoch=state.get("epoch"),  # the last turn's: an erased user's thread must not go on
        )
    except Erased:
        raise Erased("This thread's user was erased. Begin a new thread.") from None
    except Exception as error:  # the reply goes ahead, and should_remember tries again
        log.warning("The message could not be logged yet. %s", describe(error))
        epoch = None
    return {"owner": shelf.label, "epoch": epoch}
