"""Write the user's messages down before the reply begins, so that no crash can lose them."""

import logging
from itertools import takewhile

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.runtime import Runtime

from errors import Erased, describe
from memory import MemoryEngine, clean, worth_a_call
from nodes.support.branch import follow_branch, may_branch
from nodes.support.content import users_messages
from nodes.turn import as_pending, user_memory, users_time
from nodes.window import in_same_turn
from state.agent_state import AgentState, Update
from state.context import Context, checkpoint_thread, resolve

_REMOVED = "This thread was deleted, or its user was erased. Begin a new thread."

log = logging.getLogger("recollect.turn")


async def log_turn(state: AgentState, runtime: Runtime[Context], *, engine: MemoryEngine) -> Update:
    given, private_ids = _given_messages(state), _private_ids(state, runtime)
    ids = [message.id or "" for message in given]
    update: Update = {
        "owner": user_memory(state, runtime, engine).label,
        "epoch": await log_messages({**state, "private_ids": private_ids}, runtime, engine),
        "input_ids": ids,
        "last_logged": ids[-1],
        "private_ids": private_ids,
    }
    if update["epoch"] is None and state.get("epoch"):
        update["earlier_epoch"] = state["epoch"]
    if len(given) > 1:
        update["messages"] = [in_same_turn(message) for message in given[1:]]
    return update


async def log_messages(
    state: AgentState, runtime: Runtime[Context], engine: MemoryEngine
) -> str | None:
    """Bring the transcript level with state. Returns the epoch, or None if the store failed."""
    # The state's epoch is still the last turn's, so an erased user's thread cannot go on.
    memory, latest = user_memory(state, runtime, engine), users_messages(state["messages"])[-1]
    unchecked = None if state.get("epoch") else state.get("earlier_epoch")  # since an outage
    try:
        if unchecked and await memory.threads.was_removed(resolve(runtime).thread, unchecked):
            raise Erased
        for message in await follow_branch(state, runtime, memory) or [latest]:
            epoch = await _log(message, state, runtime, engine)
    except Erased:
        raise Erased(_REMOVED) from None
    except Exception as error:  # the reply goes ahead, and catch_up tries again
        log.warning("The message could not be logged yet. %s", describe(error))
        return None
    return epoch


async def log_branch(state: AgentState, runtime: Runtime[Context], engine: MemoryEngine) -> None:
    """The same for a run that may have begun after `log_turn`, as regenerating a reply does."""
    if may_branch(runtime):
        for message in await follow_branch(state, runtime, user_memory(state, runtime, engine)):
            await _log(message, state, runtime, engine)


async def _log(
    message: AnyMessage, state: AgentState, runtime: Runtime[Context], engine: MemoryEngine
) -> str:
    """Returns the epoch."""
    context, threads = resolve(runtime), user_memory(state, runtime, engine).threads
    private = not context.remember or message.id in state.get("private_ids", [])
    checkpoints = checkpoint_thread(runtime)
    if not isinstance(message, HumanMessage):  # a colleague's reply, or one from a history
        reply = {"id": message.id, "text": message.text, "private": private}
        at = users_time(state, engine)
        head = await threads.log_reply(context.thread, reply, at, used=[], checkpoints=checkpoints)
        return head.epoch
    pending = as_pending(message, state, runtime, engine)
    return await threads.log_message(
        pending,
        checkpoints=checkpoints,
        channel=clean(context.channel),
        queue=not private and worth_a_call(pending.text, asked=pending.asked),
        private=private,
        timezone=context.timezone,
    )


def _given_messages(state: AgentState) -> list[HumanMessage]:
    """The user's messages that end this input. Those of a turn that failed are not among them."""
    new = takewhile(lambda message: message.type != "ai", reversed(_since_last_logged(state)))
    said = users_messages(state["messages"])
    resent = [message for message in said if message.id in state.get("input_ids", [])]
    return users_messages(new)[::-1] or resent or said[-1:]


def _private_ids(state: AgentState, runtime: Runtime[Context]) -> list[str]:
    """A message stays private when a later run resumes its turn, or returns to its branch."""
    private = set(state.get("private_ids", []))
    if not resolve(runtime).remember:
        private.update(message.id or "" for message in _since_last_logged(state))
    return [message.id for message in state["messages"] if message.id and message.id in private]


def _since_last_logged(state: AgentState) -> list[AnyMessage]:
    last = state.get("last_logged", "")
    return list(takewhile(lambda message: message.id != last, reversed(state["messages"])))[::-1]
