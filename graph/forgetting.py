"""Forgetting a memory together with its words in the user's threads."""

from collections.abc import Collection

from graph.agent import Agent
from graph.resending import rebuilt_from
from graph.thread import Thread
from memory import Mentions, UserMemory


async def forget_everywhere(
    agent: Agent,
    memory: UserMemory,
    memory_id: str,
    *,
    keep: Collection[str] = (),
    also: Collection[str] = (),
) -> None:
    """Cut a memory's words out of every thread and every other memory's quote, and forget it.

    `keep` and `also` are as for `Mentions.choose`. The memory goes last, so that the request can
    be repeated after a failure or a busy thread.
    """
    mentions = await agent.engine.mentions(memory, memory_id)
    mentions.choose(keep=keep, also=also)
    places = [place for place in await mentions.find() if place["sentences"]]
    mentioning = {place["thread"] for place in places if "thread" in place}
    kept = ["owner", "timezone", *agent.profile.fields]
    for id_ in [thread["id"] for thread in await memory.threads.list()]:
        if id_ in mentioning or await mentions.in_checkpoints(id_):
            thread = Thread(agent.graph, agent.engine, memory, id_, agent.settings)
            async with memory.threads.lease(id_).hold(), thread.lock():
                await _rewrite(thread, mentions, id_ in mentioning, kept)
    await mentions.cut_quotes(place["memory"] for place in places if "memory" in place)
    await memory.forget(memory_id)


async def _rewrite(thread: Thread, mentions: Mentions, mentioned: bool, kept: list[str]) -> None:
    """Replace all of a thread's checkpoints with one that does not mention the memory."""
    state = await thread.state()
    await mentions.drop_checkpoints(thread.id)  # first, so that a retry still finds the thread
    await mentions.cut(thread.id)
    if not state["messages"]:
        return
    turn = thread.turn(state)
    logged = await turn.earlier.all()
    conversation = {"messages": state["messages"], "summary": state.get("summary", "")}
    if mentioned or mentions.is_in(conversation):
        conversation = rebuilt_from(state, logged)
    fields = {name: state[name] for name in kept if name in state}
    await thread.update({**fields, **turn.state, **conversation})
