"""Guards on the write path that an ordinary chat never reaches. The extractor is scripted."""

from tests.scripts import id_of, proposes, verbatim
from tests.writing.test_retracting import Chat


def forgets(words, quote):
    return lambda prompt: {"forget": [{"id": id_of(words)(prompt), "quote": quote}]}


async def held(chat, status="current"):
    return sorted(memory.text for memory in await chat.memory.list(status=status))


async def test_a_forget_whose_quote_the_user_never_said_is_refused(clock):
    chat = Chat(clock, verbatim, forgets("bees", "Forget my bees"))
    await chat.say("1", "I keep bees")
    await chat.log("2", "My bees swarmed today")
    [change] = (await chat.memory.queue.catch_up()).changes
    assert (change["action"], "quote" in change["why"]) == ("refused", True)
    assert await held(chat) == ["I keep bees"]


async def test_a_forget_that_waited_in_the_queue_spares_what_was_said_after_it(clock):
    chat = Chat(clock, forgets("bees", "Forget my bees"))
    await chat.log("1", "Forget my bees")
    clock.advance(minutes=1)
    await chat.memory.add("Keeps bees")
    assert (await chat.memory.queue.catch_up()).finished == 1
    assert await held(chat) == ["Keeps bees"]


async def test_a_message_is_left_to_its_own_turn_while_that_runs(clock):
    chat = Chat(clock, verbatim)
    turn = await chat.log("1", "I keep bees")
    async with turn.replying():
        await chat.memory.queue.catch_up()
    assert chat.model.prompts == []
    await chat.memory.queue.catch_up()
    assert await held(chat) == ["I keep bees"]


async def test_proposals_for_a_message_that_was_finished_elsewhere_are_discarded(clock):
    chat = Chat(clock, proposes("Has hives"), proposes("Keeps bees"))
    turn = await chat.log("1", "I keep bees")
    proposals = await turn.propose()
    await chat.memory.queue.catch_up()
    assert (await turn.write(proposals)).changes == []
    assert await held(chat) == ["Keeps bees"]
