"""An import beside a forget, an erasure, a crash or other uploads."""

import asyncio
import itertools
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from langgraph.store.base import PutOp

from errors import Erased
from tests.importing.files import bring, chatgpt, said
from tests.scripts import engine_on, texts
from tests.watching import around_batches


class Embedder:
    """Runs `meanwhile` the second time that it is asked, as a slow embedder would let happen."""

    name = "slow"

    def __init__(self, meanwhile):
        self.meanwhile, self.calls = meanwhile, 0

    async def embed(self, texts):
        self.calls += 1
        if self.calls == 2:
            await self.meanwhile()
        return np.ones((len(texts), 2), np.float32)


def importing_with(agent, meanwhile):
    return SimpleNamespace(engine=engine_on(agent.engine.store, embedder=Embedder(meanwhile)))


async def found(agent, query):
    hits = await agent.memory("ana").conversations.search(query, limit=100)
    return sorted(hit["user"] for hit in hits)


@pytest.mark.parametrize(
    ("fact", "words"),
    [
        ("Keeps bees", "I keep bees"),
        ("Is vegan", "I am vegan, so what can I cook?"),
        ("Has an allergy to peanuts", "Peanuts make me ill"),
        ("对花生过敏", "我对花生过敏，能吃什么？"),
    ],
)
async def test_what_is_forgotten_during_an_import_stays_forgotten(start, fact, words):
    agent = await start()
    memory = await agent.memory("ana").add(fact)
    chats = [chatgpt(str(n), text, "Noted.") for n, text in enumerate([words] * 3 + ["Hi there"])]
    forget = importing_with(agent, lambda: agent.memory("ana").forget(memory.id))
    await bring(forget, [*chats, {"text": fact}])
    assert await found(agent, f"{words} Hi there Noted") == ["Hi there"]
    assert await texts(agent) == []


async def test_erasing_the_user_stops_their_import(start):
    agent = await start()
    with pytest.raises(Erased):
        notes = [{"text": f"Note {n}"} for n in range(200)]
        await bring(importing_with(agent, lambda: agent.erase("ana")), notes)
    assert await agent.engine.users() == []


class Killed(BaseException):
    pass


async def test_an_import_that_is_killed_at_any_write_is_whole_after_a_second_run(start):
    questions = [f"Question {n:02}" for n in range(70)]
    long = chatgpt("long", *(text for question in questions for text in (question, "Answer")))
    content = [long, {"text": "Keeps bees"}]
    for fatal in itertools.count():
        agent, writes = await start(), itertools.count()

        async def dying(ops, run, writes=writes, fatal=fatal):
            if any(isinstance(op, PutOp) for op in ops) and next(writes) == fatal:
                raise Killed
            return await run()

        with around_batches(agent.engine.store, dying), suppress(Killed):
            await bring(agent, content)
        await bring(agent, content)
        assert await found(agent, "Question") == questions
        assert (len(await said(agent, "long")), await texts(agent)) == (140, ["Keeps bees"])
        if next(writes) <= fatal:
            break
    assert fatal > 3


async def test_uploads_take_turns_at_the_embedder(start):
    """Together they would fill the thread pool that every turn's query needs."""
    running, most = set(), 0

    class Counting:
        name = "counting"

        async def embed(self, texts):
            nonlocal most
            running.add(asyncio.current_task())
            await asyncio.sleep(0.01)
            most = max(most, len(running))
            running.remove(asyncio.current_task())
            return np.ones((len(texts), 2), np.float32)

    engine = engine_on((await start()).engine.store, embedder=Counting())
    uploads = (engine.import_upload(b"text\nA", user_id=user, review=True) for user in "abcd")
    assert [result.added for result in await asyncio.gather(*uploads)] == [1] * 4
    assert most == 1
