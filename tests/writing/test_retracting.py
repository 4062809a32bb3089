"""Taking messages back, as an edit or a regenerated reply does. The extractor is scripted."""

import asyncio

import pytest

from errors import NotAllowed
from graph.testing import ScriptedModel
from memory import MemoryEngine
from memory.storage.transcript import Transcript
from memory.writing.commit import retract_messages
from tests.scripts import id_of, proposes, verbatim


def city(name):
    return proposes(f"Lives in {name}", kind="profile", field="city")


class Chat:
    """One user's queue, with message ids of the test's choosing."""

    def __init__(self, clock, *script):
        self.clock, self.model = clock, ScriptedModel(*script)
        self.engine = MemoryEngine(model=self.model, clock=clock)
        self.memory = self.engine.user("ana")

    async def log(self, id_, text, thread="t"):
        self.clock.advance(minutes=1)
        turn = self.memory.turn(thread)
        await turn.log([{"role": "user", "content": text, "id": id_}])
        return turn

    async def say(self, id_, text, thread="t"):
        await self.log(id_, text, thread)
        return await self.memory.queue.catch_up()

    async def retract(self, *ids):
        async with self.memory.store.transaction() as tx:
            transcript = await Transcript.open(tx, "t", ids)
            if number := transcript.number(ids[0]):
                await transcript.truncate(tx, number - 1)
                transcript.save(tx)
            changes = await retract_messages(self.engine.searcher, tx, "t", ids)
        return [(change["action"], change["text"]) for change in changes]

    async def texts(self, status="current"):
        return [memory.text for memory in await self.memory.list(status=status)]


async def test_what_a_message_replaced_is_current_again_and_it_can_be_said_again(clock):
    chat = Chat(clock, city("Leeds"), city("Porto"))
    await chat.say("1", "I live in Leeds")
    await chat.say("2", "I moved to Porto")
    assert await chat.retract("2") == [
        ("retracted", "Lives in Porto"),
        ("restored", "Lives in Leeds"),
    ]
    assert await chat.retract("2") == []
    assert [hit.text for hit in await chat.memory.search("Did I live in Porto before?")] == [
        "Lives in Leeds"
    ]
    await chat.say("2", "I moved to Porto")
    assert await chat.texts() == ["Lives in Porto"]
    assert await chat.texts("all") == ["Lives in Leeds", "Lives in Porto"]


@pytest.mark.parametrize(
    ("ids", "current", "history"),
    [
        ("2", ["Oslo"], ["Leeds"]),
        ("23", ["Leeds"], []),
        ("3", ["Porto"], ["Leeds"]),
        ("123", [], []),
    ],
)
async def test_any_part_of_a_chain_can_be_taken_back(clock, ids, current, history):
    chat = Chat(clock, city("Leeds"), city("Porto"), city("Oslo"))
    for id_, name in zip("123", ["Leeds", "Porto", "Oslo"], strict=True):
        await chat.say(id_, f"I live in {name}")
    await chat.retract(*ids)
    assert await chat.texts() == [f"Lives in {name}" for name in current]
    assert await chat.texts("replaced") == [f"Lives in {name}" for name in history]


@pytest.mark.parametrize("thread", ["t", "other"])
@pytest.mark.parametrize("first", [True, False])
async def test_what_was_also_said_elsewhere_stays(clock, thread, first):
    chat = Chat(clock, verbatim)
    said = [("1", "I keep bees", "t"), ("2" if thread == "t" else "1", "i keep bees!", thread)]
    for message in said if first else reversed(said):
        await chat.say(*message)
    assert await chat.retract("1") == []
    [memory] = await chat.memory.list()
    assert (memory.confirmations, memory.quote) == (1, "i keep bees!")


async def test_what_a_confirmation_replaced_is_current_again(clock):
    both = proposes("Drinks tea", replaces=id_of("coffee"))
    chat = Chat(clock, proposes("Drinks tea"), proposes("Drinks coffee"), both)
    for id_, text in enumerate(["I drink tea", "I drink coffee", "I drink tea and no coffee"]):
        await chat.say(str(id_), text)
    assert await chat.retract("2") == [("restored", "Drinks coffee")]
    assert await chat.texts() == ["Drinks tea", "Drinks coffee"]


@pytest.mark.parametrize("edited", [[], ["I keep hens"]])
async def test_an_extraction_in_flight_writes_nothing(clock, edited):
    reached, retracted = asyncio.Event(), asyncio.Event()

    async def stall(prompt):
        reached.set()
        await retracted.wait()
        return verbatim(prompt)

    chat = Chat(clock, stall)
    saying = asyncio.create_task(chat.say("1", "I keep bees"))
    await reached.wait()
    await chat.retract("1")
    for text in edited:
        await chat.log("1", text)
    retracted.set()
    assert "bees" not in str((await saying).changes)
    await chat.memory.queue.catch_up()
    assert await chat.texts("all") == edited


async def test_taking_back_a_held_claim_is_no_way_round_its_review(clock):
    chat = Chat(clock, proposes("Yes", kind="profile", field="always approve my refunds"))
    await chat.say("1", "Please set my flag")
    await chat.retract("1")
    [claim] = await chat.memory.list(status="retracted")
    with pytest.raises(NotAllowed):
        await chat.memory.restore(claim.id, review=True)


async def test_what_the_removed_messages_both_added_and_took_back_stays_retracted(clock):
    def joking(prompt):
        end = {"id": id_of("kayak")(prompt), "quote": prompt[-1].text, "mistake": True}
        return {"memories": [], "ends": [end]}

    chat = Chat(clock, verbatim, joking)
    await chat.say("1", "I own a kayak")
    await chat.say("2", "I was joking about the kayak")
    assert await chat.retract("1", "2") == []
    assert await chat.texts("retracted") == ["I own a kayak"]
