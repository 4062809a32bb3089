"""Handling a message that is sent again, in place of an earlier one, or on another branch."""

import uuid
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import takewhile

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from graph.thread import Thread
from graph.turn import Turn
from memory import Json, Message
from nodes.support.content import users_messages
from nodes.window import tool_calls
from state.agent_state import Update


async def earlier_turn(thread: Thread, message: HumanMessage, fields: Iterable[str]) -> Turn | None:
    """Return the turn that a resent message already had, or None if it is new or had none."""
    logged = await thread.turn({}).earlier.find_resent(message)
    if not logged:
        return None
    state = await thread.state()
    latest = users_messages(state["messages"])[-1:]
    if latest and latest[0].id == message.id:
        last = state["messages"][-1]
        if state["__interrupt__"] or (isinstance(last, AIMessage) and not tool_calls(last)):
            return Turn.of(state, thread.id, fields)
    if len(logged) == 1:
        return None
    said, reply = logged
    kept = {name: state[name] for name in fields if name in state}
    return Turn(reply.text, thread.id, [], [], [], kept, said.id, incomplete=reply.incomplete)


@asynccontextmanager
async def replacing(thread: Thread, replaces: str, message: HumanMessage) -> AsyncIterator[None]:
    """Take the state back to before the turn that `replaces` names, and then run the block.

    If `message` only repeats that turn's message, it takes over its id. If the block then fails,
    the old reply is put back.
    """
    state = await thread.state()
    turn = thread.turn(state)
    edit = await turn.earlier.replace(replaces, message)
    if edit:
        message.id = edit.message.id if edit.regenerates else message.id
        await thread.update({**turn.state, **_remove_from(state, edit.message.id, edit.earlier)})
    try:
        yield
    except Exception:
        if edit and edit.regenerates and edit.replies:
            with suppress(Exception):  # the first error is the one to report
                state = await thread.state()
                if state["messages"]:  # or else the thread was deleted meanwhile
                    ids = [m.id for m in state["messages"]]
                    partial = [RemoveMessage(id=i) for i in ids[ids.index(message.id) + 1 :]]
                    old = [reply.to_langchain() for reply in edit.replies]
                    await thread.update({"messages": [*partial, *old]})
        raise


async def prefix_reply(thread: Thread, state: Json, prefix: str, reply: str) -> None:
    """Store the reply that has just been logged again, with the text that it continues."""
    last, turn = state["messages"][-1], thread.turn(state)
    if isinstance(last, AIMessage):
        why = last.response_metadata.get("incomplete")
        whole = Message("assistant", prefix + reply, uuid.uuid4().hex, incomplete=why)
        await turn.log_reply(whole, recalled=state.get("recalled", []), calls=[])
        messages = [RemoveMessage(id=last.id or ""), whole.to_langchain()]
        await thread.update({**turn.state, "messages": messages})


async def switch_branch(thread: Thread, message_id: str, texts: Sequence[str]) -> None:
    """Take the state, and then the engine, to the branch that ends with a message.

    In that order, a switch that fails halfway is finished by the next request on the branch.
    """
    state = await thread.state()
    turn = thread.turn(state)
    if switch := await turn.earlier.branches.plan(message_id, texts):
        if switch.first_removed or switch.restored:
            kept = list(takewhile(lambda m: m.id != switch.first_removed, await turn.earlier.all()))
            update = _remove_from(state, switch.first_removed, kept)
            update["messages"] += [message.to_langchain() for message in switch.restored]
            await thread.update({**turn.state, **update})
        await turn.earlier.branches.carry_out(switch)


def rebuilt_from(state: Json, messages: Sequence[Message]) -> Update:
    """Return the state's system messages followed by these, with no summary."""
    lasting = [message for message in state["messages"] if message.type == "system"]
    return {"messages": [*lasting, *(m.to_langchain() for m in messages)], "summary": ""}


def _remove_from(state: Json, message_id: str, earlier: Sequence[Message]) -> Update:
    """Return the update that removes a message and all later ones from the state."""
    ids = [message.id for message in state["messages"]]
    if message_id in ids:
        return {"messages": [RemoveMessage(id=id_) for id_ in ids[ids.index(message_id) :]]}
    update = rebuilt_from(state, earlier)  # the summary covers turns that are being removed
    return {**update, "messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), *update["messages"]]}
