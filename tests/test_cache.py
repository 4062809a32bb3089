import asyncio
import socket
from contextlib import aclosing

import pytest
from langgraph.store.memory import InMemoryStore
from zstandard import decompress

from errors import Unavailable
from memory.backends.hot_cache import open_hot_cache
from settings import Limits
from tests.databases import fresh, redis_client
from tests.scripts import engine_on


class CountingStore(InMemoryStore):
    loads = 0

    async def abatch(self, ops):
        self.loads += sum(getattr(op, "namespace_prefix", ())[-1:] == ("memories",) for op in ops)
        return await super().abatch(ops)


def process(store, user="ana", **options):
    return engine_on(store, **options).user(user)


async def found(memory):
    return sorted(hit.text for hit in await memory.search("bees kayak 猫"))


async def test_a_write_here_or_elsewhere_is_seen_with_no_reload():
    store = CountingStore()
    here, elsewhere = process(store), process(store)
    bees = await here.add("I keep bees")
    assert await found(here) == await found(elsewhere) == ["I keep bees"]
    store.loads = 0
    await here.add("I own a kayak")
    await elsewhere.forget(bees.id)
    assert await found(here) == await found(elsewhere) == ["I own a kayak"]
    assert store.loads == 0


async def test_an_edit_straight_to_the_store_shows_in_time_and_a_bad_one_is_skipped(caplog):
    store = InMemoryStore()
    memory = process(store, limits=Limits(cache_seconds=0.01))
    bees, kayak = await memory.add("I keep bees"), await memory.add("I own a kayak")
    await found(memory)
    namespace = ("recollect", memory.label, "memories")
    await store.aput(namespace, bees.id, {**store.get(namespace, bees.id).value, "text": "No bees"})
    await store.aput(namespace, kayak.id, {"format": 1, "text": 7})
    await asyncio.sleep(0.02)
    assert await found(memory) == ["No bees"]
    assert kayak.id in caplog.text


async def test_the_cache_is_bounded_in_bytes():
    engine = engine_on(store := CountingStore(), Limits(cache_mb=1))
    users = [engine.user(str(n)) for n in range(150)]
    for memory in users:
        await memory.add("I keep bees")
        await found(memory)
    store.loads = 0
    assert await found(users[-1]) == await found(users[0]) == ["I keep bees"]
    assert store.loads == 1


async def test_a_shared_cache_spares_the_load_and_changes_no_result(tmp_path):
    with fresh("redis", tmp_path) as urls, redis_client(urls["STORE_URL"]) as redis:
        store, hot = CountingStore(), open_hot_cache(urls["STORE_URL"])

        def held():
            return b"".join(decompress(redis.get(key)) for key in redis.keys("recollect:cache:*"))

        async with aclosing((writer := process(store, hot=hot))._searcher):
            bees = await writer.add("I keep bees")
            await writer.add("我养了一只猫 🐈")
            store.loads = 0
            assert await found(process(store, hot=hot)) == ["I keep bees", "我养了一只猫 🐈"]
            assert (store.loads, await found(process(store, "Ana", hot=hot))) == (0, [])
            await process(store).forget(bees.id)  # by a process that does not know the cache
            assert b"bees" in held()
            assert await found(process(store, hot=hot)) == ["我养了一只猫 🐈"]
            await writer.forget((await writer.add("I own a kayak")).id)
            assert held() == b""
            assert await found(process(store, hot=hot)) == ["我养了一只猫 🐈"]
            assert "猫".encode() in held()
            await writer._searcher.cache.erase(writer.label)
            assert held() == b""


async def test_a_lost_cache_changes_no_result_but_holds_up_an_erasure(caplog):
    pytest.importorskip("redis")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hot = open_hot_cache(f"redis://127.0.0.1:{closed.getsockname()[1]}")
        memory = process(InMemoryStore(), hot=hot)
        await memory.add("I keep bees")
        assert await found(memory) == ["I keep bees"]
        assert "CACHE_URL" in caplog.text
        with pytest.raises(Unavailable):
            await memory._searcher.cache.erase(memory.label)
