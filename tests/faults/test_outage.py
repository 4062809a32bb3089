"""The extractor is down for a long time, and then comes back."""

import asyncio
from types import SimpleNamespace

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import open_memory, worker
from tests.scripts import texts, verbatim
from tests.web.serving import open_site, say


class Extractor:
    def __init__(self):
        self.down, self.calls, self.read = True, 0, []
        self.running = self.most_at_once = 0
        self.open = asyncio.Event()
        self.open.set()

    async def __call__(self, prompt):
        self.calls += 1
        if self.down or "poison" in prompt[-1].text:
            raise RuntimeError("Bad gateway")
        self.running += 1
        self.most_at_once = max(self.most_at_once, self.running)
        await (self.open.wait() if "hives" in prompt[-1].text else asyncio.sleep(0))
        await asyncio.sleep(0.002)
        self.running -= 1
        self.read.append(prompt[-1].text)
        return verbatim(prompt)


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 0.02)


def drained(*memories):
    async def check():
        return not any([await memory.queue.pending() for memory in memories])

    return check


async def test_500_messages_spend_no_attempt_and_drain_in_order(hurried, start, until):
    extractor = Extractor()
    agent = await start(extractor, write_attempts=1)
    users = [agent.memory(f"u{n}") for n in range(20)]
    said = {user: [f"{user.user_id} here, I own {n} hives" for n in range(25)] for user in users}
    for user in users:
        await user.remember([{"role": "user", "content": text} for text in said[user]])
    for _ in range(4):
        assert "Bad gateway" in (await agent.tidy()).warnings[0]
    waiting = [message for user in users for message in await user.queue.pending()]
    assert len(waiting) == 500
    assert all(not m.attempts and not m.failed and "Bad gateway" in m.error for m in waiting)

    await agent.engine.flush()
    extractor.down = False
    await until(drained(*users))
    assert 1 < extractor.most_at_once <= worker.USERS_AT_ONCE
    for user in users:
        assert [text for text in extractor.read if text in said[user]] == said[user]


async def test_in_an_outage_the_pauses_double_and_each_look_makes_one_call(
    hurried, start, until, monkeypatch
):
    extractor, pauses, sleep = Extractor(), [], asyncio.sleep
    agent = await start(extractor)
    await agent.engine.worker.stop()
    for user in "abcdefghij":
        await agent.memory(user).turn("t").log("I keep bees")

    def note(seconds):
        pauses.append((seconds / worker.POLL_SECONDS, extractor.calls))
        return sleep(0 if len(pauses) < 4 else 3600)

    monkeypatch.setattr(worker, "asyncio", SimpleNamespace(**{**vars(asyncio), "sleep": note}))
    agent.engine.worker.watch(agent.engine.store, always=True)
    await until(lambda: sleep(0, len(pauses) == 4))
    assert [intervals for intervals, _ in pauses] == pytest.approx([1, 2, 4, 4], rel=0.21)
    assert [calls for _, calls in pauses] == [0, 1, 2, 3]


async def test_a_worker_with_no_model_leaves_what_was_queued_for_one(hurried, tmp_path, until):
    place = {"data_dir": tmp_path, "embeddings": "none"}
    async with open_memory(model=ScriptedModel(RuntimeError("down")), **place) as engine:
        await engine.user("ana").remember("I keep bees")
    async with open_memory(**place) as engine:
        await engine.user("bo").turn("t").log("I row")
        await until(engine.user("bo").list)
        assert len(await engine.user("ana").queue.pending()) == 1


async def test_the_next_turn_does_not_wait_for_the_backlog(database, start, clock, until):
    extractor = Extractor()
    agent = await start(extractor)
    for n in range(3):
        await agent.chat(f"I own {n} hives", user_id="ana")
        clock.advance(minutes=1)
    extractor.down = False
    extractor.open.clear()
    turn = await asyncio.wait_for(agent.chat("I play chess", user_id="ana"), 30)
    assert [change["text"] for change in turn.remembered] == ["I play chess"]
    extractor.open.set()
    agent.engine.look_for_work()
    await until(drained(agent.memory("ana")))
    assert extractor.read[1:] == [f"I own {n} hives" for n in range(3)]


async def test_a_wrong_key_stays_in_sight():
    class AuthenticationError(Exception):
        pass

    async with open_site(extract=AuthenticationError("no such key")) as site:
        ana = site.client("ana")
        for n in range(5):
            turn = (await say(ana, f"I own {n} hives")).json()
            assert "refused the key" in turn["warnings"][-1]
        failed = (await ana.get("failed")).json()
        assert [(m["attempts"], "refused the key" in m["error"]) for m in failed] == [(0, True)] * 5


async def test_one_message_that_breaks_the_server_is_no_outage(hurried, start, until):
    extractor = Extractor()
    extractor.down = False
    agent = await start(extractor)
    ana = agent.memory("ana")
    await ana.remember([{"role": "user", "content": t} for t in ("I brew poison", "I keep bees")])

    async def given_up():
        return [message.failed for message in await ana.queue.pending()] == [True]

    await until(given_up)
    assert await texts(agent) == ["I keep bees"]


async def test_closing_does_not_wait_for_a_pause(settings, monkeypatch):
    monkeypatch.setattr(worker, "POLL_SECONDS", 3600)
    before = asyncio.all_tasks()
    models = {"model": ScriptedModel(), "memory_model": ScriptedModel(RuntimeError("down"))}
    async with asyncio.timeout(30), open_agent(settings, **models) as agent:
        await agent.chat("I keep bees", user_id="ana")
        assert await agent.memory("ana").queue.pending()
    assert asyncio.all_tasks() <= before
