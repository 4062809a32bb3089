"""Forgetting a memory together with its words in the user's threads."""

from langchain_core.messages import AnyMessage

from graph.agent import Agent
from graph.resending import as_message
from graph.thread import Thread
from memory import Json, Mentions, UserMemory

_EPOCHS = ("epoch", "earlier_epoch", "recall_epoch")
_KEPT = ("owner", *_EPOCHS, "last_logged", "private_ids", "timezone")


async def forget_everywhere(agent: Agent, memory: UserMemory, memory_id: str) -> None:
    """The memory goes last, so that after a failure or a busy thread it can be asked for again."""
    mentions = await agent.engine.mentions(memory, memory_id)
    telling = {found["thread"] for found in await mentions.find()}
    for id_ in [thread["id"] for thread in await memory.threads.list()]:
        if id_ in telling or await mentions.in_checkpoints(id_):
            thread = Thread(agent.graph, agent.engine, memory, id_, agent.settings)
            async with memory.threads.lease(id_), memory.threads.in_order(id_):
                await _rewrite(thread, mentions, id_ in telling, [*_KEPT, *agent.profile.fields])
    await memory.forget(memory_id)


async def _rewrite(thread: Thread, mentions: Mentions, telling: bool, kept: list[str]) -> None:
    """Replace all of a thread's checkpoints with one that lacks the memory."""
    state = await thread.state()
    await mentions.drop_checkpoints(thread.id)  # first, since the transcript shows what is left
    await mentions.cut(thread.id)
    if not state["messages"]:
        return
    messages, summary = state["messages"], state.get("summary", "")
    if telling or mentions.is_in([messages, summary]):
        entries = await thread.memory.threads.transcript(thread.id)
        messages, summary = _from_transcript(state, entries), ""
        private = [entry["id"] for entry in entries if entry.get("private") and entry.get("id")]
        state["private_ids"] = private
    fields = {name: state[name] for name in kept if name in state}
    await thread.update({**fields, "messages": messages, "summary": summary})


def _from_transcript(state: Json, entries: list[Json]) -> list[AnyMessage]:
    instructions = [message for message in state["messages"] if message.type == "system"]
    return [*instructions, *map(as_message, entries)]
