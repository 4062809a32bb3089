"""A message that is sent again, or in place of an earlier one."""

from collections.abc import Iterable, Sequence

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph.message import REMOVE_ALL_MESSAGES

from errors import BadInput, NotFound
from graph.thread import Thread
from graph.turn import Turn
from memory import Json
from nodes.support.branch import abandon
from nodes.support.content import text_of, users_messages
from nodes.window import tool_calls
from state.agent_state import Update


async def earlier_turn(thread: Thread, message: HumanMessage, fields: Iterable[str]) -> Turn | None:
    """The turn that a resent message already had. None if it is new, or its turn failed."""
    entries = await thread.memory.branches(thread.id).since(message.id or "")
    if not entries:
        return None
    if (entries[0]["role"], entries[0]["text"]) != ("user", text_of(message)):
        raise BadInput("This message id was used for another message. To edit, pass `replaces`.")
    state = await thread.state()
    latest = users_messages(state["messages"])[-1:]
    if latest and latest[0].id == message.id:
        last = state["messages"][-1]
        if state["__interrupt__"] or (isinstance(last, AIMessage) and not tool_calls(last)):
            return Turn.of(state, thread.id, fields)
    if len(entries) == 1:
        return None
    if entries[1]["role"] == "user":
        raise BadInput("That message got no reply, and others followed it. Give it a new id.")
    kept = {name: state[name] for name in fields if name in state}
    said, reply = entries[:2]
    why = reply.get("incomplete")
    return Turn(reply["text"], thread.id, [], [], [], kept, message_id=said["id"], incomplete=why)


async def rewind(thread: Thread, replaces: str, message: HumanMessage) -> str | None:
    """Take the thread back to before a turn, which either of its messages names.

    If `message` only repeats that turn's, it stays with its memories, and its id is returned.
    """
    entries = await thread.memory.threads.transcript(thread.id)
    if message.id and message.id != replaces and message.id in {e.get("id") for e in entries}:
        return message.id  # this edit was made already, and its turn failed
    place = next((n for n, entry in enumerate(entries) if entry.get("id") == replaces), -1)
    while place >= 0 and entries[place]["role"] != "user":
        place -= 1
    if place < 0:
        raise NotFound(f"This thread has no turn with the message {replaces[:40]!r}.")
    old = entries[place]
    repeats = old["text"] == text_of(message) and message.id in {None, old.get("id")}

    # State goes first, so that after a crash the transcript still has `replaces` for the retry.
    await thread.update(_state_before(await thread.state(), entries[:place], old, repeats))
    await abandon(thread.memory, thread.id, entries[place + 1 if repeats else place :])
    return old.get("id") if repeats else None


def _state_before(state: Json, kept: Sequence[Json], old: Json, repeats: bool) -> Update:
    ids = [message.id for message in state["messages"]]
    staying = [*kept, old] if repeats else kept
    private = [entry["id"] for entry in staying if entry.get("private") and entry.get("id")]
    update = {"last_logged": kept[-1].get("id", "") if kept else "", "private_ids": private}
    if old.get("id") in ids:
        return {**update, "messages": [RemoveMessage(id=i) for i in ids[ids.index(old["id"]) :]]}
    # The summary tells of turns that are going, so the state is made again from the transcript.
    lasting = [message for message in state["messages"] if message.type == "system"]
    messages = [RemoveMessage(id=REMOVE_ALL_MESSAGES), *lasting, *map(as_message, kept)]
    return {**update, "messages": messages, "summary": ""}


def as_message(entry: Json) -> AnyMessage:
    kind = HumanMessage if entry["role"] == "user" else AIMessage
    return kind(entry["text"], id=entry.get("id"))
