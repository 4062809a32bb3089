import asyncio

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory.storage.scope import key_of
from settings import Settings
from tests.scripts import texts, verbatim

ANA = {"user_id": "ana", "thread_id": "t"}


class Held:
    """An extractor that answers only when it is let go."""

    def __init__(self):
        self.reached, self.go = asyncio.Event(), asyncio.Event()

    async def __call__(self, prompt):
        self.reached.set()
        await self.go.wait()
        return "A summary." if "<turns>" in prompt[-1].text else verbatim(prompt)


async def test_replies_do_not_wait_and_the_writes_keep_their_order(start):
    held, done = Held(), []
    agent, said = await start(held), [f"I own {n} cats" for n in range(4)]
    for text in said:
        turn = await agent.chat(text, **ANA, wait=False, on_done=done.append)
        assert (turn.reply, turn.remembered) == ("OK.", [])
    assert (len(agent.model.prompts[-1]), await texts(agent), done) == (8, [], [])
    held.go.set()
    await agent.engine.flush()
    assert [prompt[-1].text for prompt in agent.engine.model.prompts] == said
    assert [change["text"] for turn in done for change in turn.remembered] == said


async def test_shutdown_finishes_the_writes(tmp_path):
    settings, held = Settings(data_dir=tmp_path, embeddings="none"), Held()
    async with open_agent(settings, model=ScriptedModel(), memory_model=ScriptedModel(held)) as one:
        await one.chat("I keep bees", **ANA, wait=False)
        assert len(await one.memory("ana").queue.pending()) == 1
        asyncio.get_running_loop().call_later(0.05, held.go.set)
    async with open_agent(settings) as two:
        assert await texts(two) == ["I keep bees"]


async def test_the_summary_is_made_in_the_background_and_loses_no_later_turn(start):
    held = Held()
    agent = await start(held, window_turns=4, summary_every=1)
    for n in range(6):
        await agent.chat(f"Message {n}", **ANA, wait=False, remember=False)
    await held.reached.wait()
    held.go.set()
    await agent.engine.flush()
    await agent.chat("Last", **ANA, remember=False)
    system, *window = agent.model.prompts[-1]
    assert "A summary." in system.text
    assert [message.text for message in window[-5:-1]] == ["Message 4", "OK.", "Message 5", "OK."]


async def test_a_late_summary_is_dropped_if_the_thread_has_gone_or_is_busy_elsewhere(start):
    held = Held()
    agent = await start(held, window_turns=2, summary_every=1)
    for thread in ("gone", "busy"):
        for text in ("One", "Two"):
            await agent.chat(text, user_id="ana", thread_id=thread, wait=False, remember=False)
    await held.reached.wait()
    threads = agent.threads("ana")
    await threads.delete("gone")
    async with agent.memory("ana").store.transaction() as store:
        store.put_json(("leases", key_of("busy")), {"holder": "other", "until": 2**40})
    held.go.set()
    await agent.engine.flush()
    config = {"configurable": {"thread_id": threads.checkpoint_id("gone")}}
    assert await agent.engine.checkpointer.aget_tuple(config) is None
    assert (await threads.checkpoints("busy"))[-1]["summary"] == ""


async def test_two_users_may_choose_the_same_message_id(start):
    held = Held()
    agent = await start(verbatim, reply=ScriptedModel(held, "OK."))
    slow = asyncio.create_task(agent.chat("Hello", user_id="bo", message_id="1"))
    await held.reached.wait()
    await agent.chat("I keep bees", **ANA, message_id="1", wait=False)
    await agent.engine.flush()
    assert await texts(agent) == ["I keep bees"]
    held.go.set()
    await slow
