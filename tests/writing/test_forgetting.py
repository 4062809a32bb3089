"""A forget is complete, or says that it is not. The extractor is scripted."""

import asyncio
import json
import re

import pytest

from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from graph.tools.memory import forget_memory
from memory import MemoryEngine, PendingMessage
from memory.language.forgetting import topics_to_forget
from memory.writing.forgetting import tombstones
from tests.scripts import engine_on, id_of, proposes, texts, verbatim
from tests.writing.test_changing_lives import NOTHING, ends, holding
from tests.writing.test_reconciling import tell


def forgets_all(word):
    def step(prompt):
        ids = re.findall(rf"^\[(\w+)\].*{word}", prompt[0].text, re.MULTILINE)
        return {"forget": [{"id": id_, "quote": prompt[-1].text} for id_ in ids]}

    return step


def actions(turn):
    return [change["action"] for change in turn.remembered]


@pytest.mark.parametrize("count", [20, 400])
async def test_a_whole_topic_goes_or_the_turn_says_how_much_is_left(start, clock, count):
    agent = await start(forgets_all("Tom"))
    others = [f"Owns jigsaw number {n}" for n in range(200)]
    await holding(
        agent, [*(f"Their ex, Tom, gave them present {n}" for n in range(count)), *others]
    )
    turn = await tell(agent, clock, "Forget everything about my ex")
    left = sum("Tom" in text for text in await texts(agent))
    notes = [change["why"] for change in turn.remembered if change["action"] == "kept"]
    assert (left > 0) == (count == 400)
    assert [f"remain: {left}." in note for note in notes] == [True] * (left > 0)
    assert len(await texts(agent)) == left + len(others)


async def test_what_has_ended_can_be_forgotten(start, clock):
    agent = await start(proposes("Owns a kayak"), ends("kayak"), forgets_all("kayak"))
    await tell(agent, clock, "I own a kayak", "I sold the kayak", "Forget about the kayak")
    assert await texts(agent, status="all") == []


@pytest.mark.parametrize(
    ("said", "reply"),
    [
        ("Please forget my locker", NOTHING),
        ("把我的工资忘掉吧", NOTHING),
        ("Olvida mi taquilla", {"forget": [{"id": "", "quote": "Olvida mi taquilla"}]}),
        ("Forget my locker", None),
    ],
)
async def test_a_forget_that_did_nothing_says_so(clock, said, reply):
    engine = MemoryEngine(model=reply and ScriptedModel(reply))
    queue, message = (
        engine.user("ana").queue,
        PendingMessage.of(said, thread="t", id_="", at=clock()),
    )
    [change] = await queue.write(message, await queue.propose(message))
    assert change["why"].startswith("Nothing was forgotten")


@pytest.mark.parametrize(
    "said",
    [
        "Don't forget my allergy",
        "I always forget my keys",
        "Oh, forget it",
        "Delete the second paragraph",
        "别忘了我的生日",
        "我把钥匙忘了",
    ],
)
def test_not_every_mention_of_forgetting_is_a_request(said):
    assert topics_to_forget(said) == []


async def test_a_forget_that_a_tool_carried_out_is_not_said_to_have_failed(start, clock):
    agent = await start(reply=ScriptedModel("OK."), profile=Profile("", [forget_memory]))
    id_ = (await agent.memory("ana").add("My locker is 418")).id
    call = calls_tool("forget_memory", memory_id=id_, quote="Forget my locker")
    agent.model.script = [call, "Done."]
    assert actions(await tell(agent, clock, "Forget my locker")) == ["forgotten"]


@pytest.mark.parametrize(
    ("said", "request_", "reply", "left"),
    [
        ("My locker is 418 and I keep bees", "Forget my locker number", NOTHING, "bees"),
        ("每月到手两万三，我养蜜蜂", "把我的工资忘掉吧", forgets_all("两万三"), "蜜蜂"),
    ],
)
async def test_a_fact_that_is_only_queued_is_never_stored(
    start, clock, said, request_, reply, left
):
    agent = await start("broken", reply, verbatim, write_attempts=1)
    assert actions(await tell(agent, clock, said, request_)) == ["forgotten"]
    await agent.memory("ana").queue.retry()
    [text] = await texts(agent, status="all")
    assert left in text
    assert not re.search("418|两万三", text)


@pytest.mark.parametrize(
    ("fact", "said", "left"),
    [
        ("Locker is 418", "My locker is 418 and I'm allergic to sesame", "I'm allergic to sesame"),
        ("用户的储物柜是418", "我的储物柜号码是418，我对芝麻过敏", "我对芝麻过敏"),
        ("Is vegan", "My sister is vegan", "My sister is vegan"),
    ],
)
async def test_a_forget_takes_nothing_else_from_the_queue(start, clock, fact, said, left):
    agent = await start("broken", verbatim)
    added = await agent.memory("ana").add(fact)
    await tell(agent, clock, said)
    await agent.memory("ana").forget(added.id)
    await agent.tidy()
    assert [text.removeprefix("and ") for text in await texts(agent, status="all")] == [left]


@pytest.mark.parametrize(
    ("said", "step", "left"),
    [
        ("I keep bees and my locker is 418", verbatim, ["I keep bees"]),
        ("I use number 418 at the gym", proposes("Their locker is 418"), []),
        ("I use number 418 at the gym", proposes("Uses 418", confirms=id_of("418")), []),
    ],
)
async def test_an_extraction_in_another_process_does_not_bring_it_back(start, said, step, left):
    reached, forgotten = asyncio.Event(), asyncio.Event()

    async def stall(prompt):
        reached.set()
        await forgotten.wait()
        return step(prompt)

    agent = await start(stall)
    elsewhere = engine_on(agent.engine.store, clock=agent.engine.clock).user("ana")
    added = await elsewhere.add("Locker is 418")
    turn = asyncio.create_task(agent.chat(said, user_id="ana"))
    await reached.wait()
    await elsewhere.forget(added.id)
    forgotten.set()
    await turn
    assert await texts(agent, status="all") == left
    assert await elsewhere.queue.pending() == []


@pytest.mark.parametrize("extract", [False, True])
async def test_a_running_import_does_not_bring_it_back(start, clock, extract, monkeypatch):
    agent = await start(verbatim)
    elsewhere = engine_on(agent.engine.store, clock=clock).user("ana")
    added = await elsewhere.add("Locker is 418")
    vectors = agent.engine.searcher.vectors

    async def forget_meanwhile(wanted, **options):
        if await elsewhere.list() == [added]:
            clock.advance(seconds=1)
            await elsewhere.forget(added.id)
        return await vectors(wanted)

    monkeypatch.setattr(agent.engine.searcher, "vectors", forget_meanwhile)
    lines = [json.dumps({"text": text}) for text in ("I keep bees", "My locker is 418")]
    await agent.engine.import_lines(lines, user_id="ana", extract=extract)
    assert await texts(agent, status="all") == ["I keep bees"]


async def test_a_tombstone_holds_no_words_binds_nothing_later_and_is_swept(start, clock):
    agent = await start(verbatim)
    memory = agent.memory("ana")
    await memory.forget((await memory.add("My locker is Zanzibar")).id)
    assert "zanzibar" not in str(await agent.engine.store.asearch(("recollect",))).lower()
    clock.advance(seconds=-3)  # as on a replica whose clock is behind
    await agent.chat("My locker is Zanzibar", user_id="ana")
    assert await texts(agent) == ["My locker is Zanzibar"]
    assert len(await tombstones(memory.store)) == 1
    clock.advance(days=2)
    await agent.tidy()
    assert await tombstones(memory.store) == []
