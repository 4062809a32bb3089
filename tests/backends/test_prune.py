from tests.backends.inside import contents, holds, on_disk


async def talk(agent, thread, *messages):
    """Returns the id under which the thread's checkpoints are saved."""
    for message in messages:
        await agent.chat(message, user_id="ana", thread_id=thread, remember=False)
    rows = (await agent.memory("ana").store.all("threads")).values()
    return next(row["checkpoints"][0] for row in rows if row["id"] == thread)


async def test_prune_keeps_the_latest_checkpoint_and_the_thread_goes_on(agent):
    pruned = await talk(agent, "pruned", "One.", "Two.", "Three.")
    await talk(agent, "other", "One.", "Two.")
    threads, config = agent.threads("ana"), {"configurable": {"thread_id": pruned}}
    before, state = await threads.checkpoints("pruned"), await agent.graph.aget_state(config)
    assert len(before) == 3

    await agent.engine.checkpointer.aprune([pruned, "no such thread"])

    assert await threads.checkpoints("pruned") == before[-1:]
    assert (await agent.graph.aget_state(config)).values == state.values
    assert len(await threads.checkpoints("other")) == 2
    await talk(agent, "pruned", "Four.")
    assert (await threads.checkpoints("pruned"))[-1]["messages"] == 8


async def test_prune_can_delete(agent):
    thread = await talk(agent, "t", "One.")
    assert await agent.threads("ana").checkpoints("t")

    await agent.engine.checkpointer.aprune([thread], strategy="delete")

    assert await agent.threads("ana").checkpoints("t") == []


@on_disk
async def test_prune_removes_the_old_checkpoints_values(agent, env):
    config = {"configurable": {"thread_id": await talk(agent, "t", "One.")}}
    for text in ("outdatedvalue", "currentvalue"):
        message = {"role": "user", "content": text, "id": "same"}
        await agent.graph.aupdate_state(config, {"messages": [message]}, as_node="summarize")
    assert holds(contents(env)["DATABASE_URL"], "outdatedvalue")

    await agent.engine.checkpointer.aprune([config["configurable"]["thread_id"]])
    await agent.engine.backend.scrub()

    dump = contents(env)["DATABASE_URL"]
    assert holds(dump, "currentvalue") and not holds(dump, "outdatedvalue")
