"""Which queued messages are tried, by whom, and at what cost. The extractor is scripted."""

import sqlite3

from memory.storage import claims
from memory.writing.failures import is_outage, note_outage
from tests.scripts import verbatim
from tests.writing.test_retracting import Chat


def test_a_databases_failure_is_an_outage_and_a_bug_is_not():
    assert is_outage(sqlite3.OperationalError("database is locked"))
    assert not is_outage(KeyError("text"))


async def test_a_message_out_of_attempts_says_so_and_is_left_for_a_retry(start):
    agent = await start("unreadable", write_attempts=2)
    first, last, later = [
        (await agent.chat(text, user_id="ana")).warnings for text in ("I keep bees", "Hi", "Hi")
    ]
    assert "tried again" in first[0] and "memories failed" in last[0] and later == []


async def test_a_turn_leaves_a_backlog_alone_but_not_a_message_that_met_no_outage(clock):
    chat = Chat(clock, verbatim)
    await chat.log("1", "I keep bees")
    [message] = await chat.memory.queue.pending()
    for _ in range(2):
        await note_outage(chat.memory.store, message.id, "The model is down.")
    outcome = await chat.say("2", "I row on Sundays")
    assert [change["text"] for change in outcome.changes] == ["I row on Sundays"]


async def test_a_message_in_its_own_turn_does_not_hold_up_those_behind_it(clock):
    chat = Chat(clock, verbatim)
    await chat.log("1", "I keep bees")
    with chat.memory.queue.in_flight("1"):
        await chat.say("2", "I row on Sundays")
    assert await chat.texts() == ["I row on Sundays"]


async def test_a_retry_takes_a_message_that_another_worker_has_and_a_turn_does_not(clock):
    chat = Chat(clock, verbatim)
    await chat.log("1", "I keep bees")
    [message] = await chat.memory.queue.pending()
    with claims.working_on(chat.memory.store.label, message.id):
        assert (await chat.memory.queue.catch_up()).held_up
        assert (await chat.memory.queue.retry()).finished == 1


async def test_a_message_is_claimed_while_it_is_read(clock):
    async def extract(prompt):
        rows = await chat.memory.store.all("pending")
        holders.extend(map(claims.holder, rows.values()))
        return verbatim(prompt)

    chat, holders = Chat(clock, extract), []
    await chat.log("1", "I keep bees")
    [message] = await chat.memory.queue.pending()
    async with chat.memory.store.locked() as held:  # as a process that was killed leaves it
        row = await held.one("pending", message.id)
        await held.write({("pending", message.id): row | {"claim": None}})
    await chat.memory.queue.catch_up()
    assert holders == ["us"]


async def test_catching_up_outside_a_turn_spends_an_attempt_too(start):
    agent = await start("not JSON")
    await agent.chat("I keep bees", user_id="ana")
    queue = agent.memory("ana").queue
    assert "tried again" in (await queue.catch_up()).warnings[0]
    assert [message.attempts for message in await queue.pending()] == [2]
