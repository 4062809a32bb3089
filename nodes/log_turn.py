"""Write the user's message down before the reply begins, so that no crash can lose it."""

import logging

from langgraph.runtime import Runtime

from errors import Erased, describe
from memory import MemoryEngine, clean, worth_a_call
from nodes.turn import current_message, user_memory
from state.agent_state import AgentState, Update
from state.context import Context, checkpoint_thread, resolve

log = logging.getLogger("recollect.turn")


async def log_turn(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    # The state's epoch is still the last turn's, so an erased user's thread cannot go on.
    context, memory = resolve(runtime), user_memory(state, runtime, engine)
    message = current_message(state, runtime, engine)
    try:
        epoch = await memory.threads.log_message(
            message,
            checkpoints=checkpoint_thread(runtime),
            channel=clean(context.channel),
            queue=context.remember and worth_a_call(message.text, asked=message.asked),
            private=not context.remember,
            timezone=context.timezone,
        )
    except Erased:
        raise Erased("This thread's user was erased. Begin a new thread.") from None
    except Exception as error:  # the reply goes ahead, and catch_up tries again
        log.warning("The message could not be logged yet. %s", describe(error))
        epoch = None
    return {"owner": memory.label, "epoch": epoch}
