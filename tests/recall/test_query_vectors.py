"""What a turn sends to the embedder, and when."""

import asyncio
import contextvars
import gc
import weakref

import pytest

from errors import Unavailable
from memory.recall.embedders import LOCAL
from tests.indexes.rig import Embedder
from tests.scripts import proposes
from tests.watching import around_batches, writes_to


class Watched(Embedder):
    def __init__(self):
        super().__init__()
        self.texts, self.down, self.free = [], False, asyncio.Event()
        self.free.set()

    async def embed(self, texts):
        self.texts += texts
        await self.free.wait()
        if self.down:
            raise Unavailable("The embedder is down.")
        return await super().embed(texts)


@pytest.fixture
def embedder(monkeypatch):
    watched = Watched()
    watched.name = LOCAL
    monkeypatch.setattr("memory.recall.search.open_embedder", lambda _: watched)
    return watched


@pytest.fixture
async def agent(embedder, start):
    agent = await start(proposes("Has a dog"))
    for user in ("ana", "ben"):
        await agent.memory(user).add("Keeps bees")
    embedder.texts.clear()
    return agent


async def test_a_turn_embeds_its_query_once(agent, embedder):
    await agent.chat("I got a dog", user_id="ana")
    assert embedder.texts == ["I got a dog", "I got a dog\nOK.", "Has a dog"]


async def test_the_query_is_under_way_while_the_message_is_logged(agent, embedder):
    async def watching(ops, run):
        if writes_to("pending", ops):
            by_then.extend(embedder.texts)
        return await run()

    by_then = []
    with around_batches(agent.engine.store, watching):
        await agent.chat("It rained all day. Who sells hives?", user_id="ana")
    assert by_then == ["Who sells hives?"]


async def test_a_vector_serves_one_text_of_one_user_until_an_erasure(agent, embedder):
    for user, query in [("ana", "apiary"), ("ana", "apiary"), ("ben", "apiary"), ("ana", "hive")]:
        await agent.memory(user).search(query)
    assert embedder.texts == ["apiary", "apiary", "hive"]
    await agent.erase("ana")
    await agent.memory("ana").add("Keeps bees")
    await agent.memory("ana").search("hive")
    assert embedder.texts.count("hive") == 2


async def test_a_failure_is_not_kept(agent, embedder):
    embedder.down = True
    assert "keyword alone" in (await agent.memory("ana").recall("apiary")).warnings[0]
    embedder.down = False
    assert [hit.memory.text for hit in await agent.memory("ana").search("apiary")] == ["Keeps bees"]


async def test_a_search_that_is_cancelled_takes_no_other_with_it(agent, embedder):
    embedder.free.clear()
    first, second = (asyncio.create_task(agent.memory("ana").search("apiary")) for _ in "12")
    await asyncio.sleep(0.02)
    first.cancel()
    embedder.free.set()
    assert [hit.memory.text for hit in await second] == ["Keeps bees"]


@pytest.mark.parametrize(("name", "embedded"), [(LOCAL, False), ("multilingual", True)])
async def test_an_english_embedder_is_given_no_chinese_query(agent, embedder, name, embedded):
    embedder.name = name
    await agent.memory("ana").search("我养了什么")
    assert ("我养了什么" in embedder.texts) is embedded


async def test_a_kept_vector_keeps_nothing_of_its_caller_alive(agent):
    run, messages = contextvars.ContextVar("run"), {"a private message"}
    token, alive = run.set(messages), weakref.ref(messages)
    await agent.memory("ana").search("apiary")
    run.reset(token)
    del messages
    await asyncio.sleep(0.05)  # until the database's thread has let go of its last call
    gc.collect()
    assert alive() is None
