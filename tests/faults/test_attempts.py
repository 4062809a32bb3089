"""Which queued messages are tried, by whom, and at what cost. The extractor is scripted."""

import asyncio

from errors import Unavailable
from tests.scripts import verbatim
from tests.writing.test_retracting import Chat


async def test_a_message_out_of_attempts_says_so_and_is_left_for_a_retry(start):
    agent = await start("unreadable", write_attempts=2)
    first, last, later = [
        (await agent.chat(text, user_id="ana")).warnings for text in ("I keep bees", "Hi", "Hi")
    ]
    assert "tried again" in first[0] and "memories failed" in last[0] and later == []


async def test_a_turn_leaves_a_backlog_alone_but_not_a_message_that_met_no_outage(clock):
    chat = Chat(clock, Unavailable("down"), Unavailable("down"), verbatim)
    await chat.say("1", "I keep bees")
    await chat.memory.queue.catch_up()
    outcome = await chat.say("2", "I row on Sundays")
    assert [change["text"] for change in outcome.changes] == ["I row on Sundays"]


async def test_a_message_in_its_own_turn_does_not_hold_up_those_behind_it(clock):
    chat = Chat(clock, verbatim)
    async with (await chat.log("1", "I keep bees")).replying():
        await chat.say("2", "I row on Sundays")
    assert await chat.texts() == ["I row on Sundays"]


async def test_a_retry_takes_a_message_that_the_worker_has_and_a_turn_does_not(clock):
    async def slowly(prompt):
        reached.set()
        await go.wait()
        return verbatim(prompt)

    chat, reached, go = Chat(clock, slowly, verbatim), asyncio.Event(), asyncio.Event()
    await (await chat.log("1", "I keep bees")).close()
    await reached.wait()
    assert (await chat.memory.queue.catch_up()).held_up
    assert (await chat.memory.queue.retry()).finished == 1
    go.set()
    await chat.engine.flush()
    assert [memory.confirmations for memory in await chat.memory.list()] == [1]


async def test_catching_up_outside_a_turn_spends_an_attempt_too(start):
    agent = await start("not JSON")
    await agent.chat("I keep bees", user_id="ana")
    queue = agent.memory("ana").queue
    assert "tried again" in (await queue.catch_up()).warnings[0]
    assert [message.attempts for message in await queue.pending()] == [2]
