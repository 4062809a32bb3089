"""`MemoryTurn`, as a program with a model call of its own uses it."""

import json

import pytest

from graph.forgetting import forget_everywhere
from memory import MemoryEngine
from tests.scripts import texts, verbatim

LEEDS, PORTO = "I live in Leeds", "I live in Porto"


async def play(memory, given, reply, **options):
    async with memory.turn("t", **options) as turn:
        await turn.log(given)
        await turn.recall()
        await turn.log_reply(reply)
    assert turn.warnings == []


async def logged(memory):
    return [entry["text"] for entry in await memory.threads.transcript("t")]


async def test_the_same_words_can_be_said_again():
    ana = MemoryEngine().user("ana")
    for text in (LEEDS, PORTO, LEEDS):
        await play(ana, text, "Nice.")
    assert (await logged(ana))[::2] == [LEEDS, PORTO, LEEDS]


@pytest.mark.parametrize("with_ids", [False, True])
async def test_a_whole_history_each_time_doubles_nothing_and_keeps_a_private_turn_so(with_ids):
    engine, history = MemoryEngine(), []
    ana = engine.user("ana")
    for n, (text, reply) in enumerate([(LEEDS, "Oh."), ("I row", "Nice."), ("I sail", "Good.")]):
        history.append({"role": "user", "content": text, "id": f"m{n}" if with_ids else None})
        await play(ana, history, reply, private=n == 0)
        history.append({"role": "assistant", "content": reply})
    await engine.flush()
    assert await logged(ana) == [message["content"] for message in history]
    assert [memory.text for memory in await ana.list()] == ["I row", "I sail"]


async def test_another_speakers_message_is_not_the_users():
    engine = MemoryEngine()
    said = [("cy", LEEDS), ("bo", PORTO)]
    given = [{"role": "user", "name": name, "content": text, "id": name} for name, text in said]
    await play(engine.user("bo"), given, "Nice.")
    await engine.flush()
    assert [memory.text for memory in await engine.user("bo").list()] == [PORTO]


async def test_each_step_can_go_on_from_the_record_alone(start):
    agent = await start(verbatim)
    ana = agent.memory("ana")
    bees = await ana.add("Keeps bees")
    turn = ana.turn("t")
    await turn.log("My bees swarmed")

    def again(turn):
        return ana.turn("t", json.loads(json.dumps(turn.record)))

    turn = again(turn)
    assert "Keeps bees" in (await turn.recall()).text
    await (turn := again(turn)).log_reply("Oh.")
    outcome = await again(turn).write(await again(turn).propose())
    assert [change["text"] for change in outcome.changes] == ["My bees swarmed"]
    assert (await ana.get(bees.id)).last_used_at is not None


async def test_a_message_that_a_forget_has_cut_is_not_brought_back_with_its_reply(start):
    agent = await start(verbatim)
    ana, history = agent.memory("ana"), [("user", "I was treated for leukemia")]
    await ana.remember(history, "t")
    await agent.engine.flush()
    await forget_everywhere(agent, ana, (await ana.list())[0].id)
    await ana.remember([*history, ("assistant", "I am sorry.")], "t")
    await agent.engine.flush()
    assert await texts(agent) == []
    assert "leukemia" not in str([await logged(ana), await ana.conversations.search("leukemia")])
