"""Redis as the whole database: LangGraph's conformance suite, and servers that are full or odd."""

import asyncio
import os
import shutil
import socket
import subprocess
import time
from contextlib import nullcontext

import pytest
from langgraph.checkpoint.conformance import checkpointer_test, validate

from errors import Unavailable
from graph.agent import open_agent
from memory.backends.registry import open_backend
from tests.backends.inside import contents, holds, settings_for
from tests.databases import needed, redis_client


@pytest.fixture
def kind():
    return "redis_alone"


@pytest.fixture
def own_server(tmp_path):
    """The shared server's limits are left alone."""
    needed("TEST_REDIS_URL")
    program = shutil.which("redis-server", path=os.environ.get("TEST_SERVER_BIN")) or "redis-server"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.02)
        yield f"redis://127.0.0.1:{port}/0"
        server.kill()


async def test_the_checkpointer_passes_langgraphs_conformance_suite(settings):
    @checkpointer_test(name="Redis")
    async def saver():
        async with open_backend(settings) as backend:
            yield backend.saver

    results = (await validate(saver)).results

    assert [failure for result in results.values() for failure in result.failures] == []
    passed = {name for name, result in results.items() if result.tests_passed}
    assert passed == {"put", "put_writes", "get_tuple", "list", "delete_thread", "prune"}


async def test_listing_reads_every_page_of_every_thread(agent):
    saver = agent.engine.checkpointer
    await agent.chat("Hello.", user_id="bo")
    for _ in range(25):
        await agent.chat("Hello.", user_id="ana", thread_id="t", remember=False)

    assert len(await agent.threads("ana").checkpoints("t")) == 25
    assert len([saved async for saved in saver.alist(None)]) == 26


async def test_a_full_server_still_searches_forgets_and_erases(own_server):
    env = {"DATABASE_URL": own_server}
    async with open_agent(settings_for(env)) as agent:
        await agent.chat("I live in Quixoteville.", user_id="ana")
        locker = await agent.memory("bo").add("My locker is Zanzibar")
        with redis_client(own_server) as client:
            client.config_set("maxmemory", 1)

        with pytest.raises(Exception, match="maxmemory"):
            await agent.memory("bo").add("I keep bees")
        assert await agent.memory("bo").search("locker")
        await agent.memory("bo").forget(locker.id)
        await agent.erase("ana")

    dump = contents(env)["DATABASE_URL"]
    assert not holds(dump, "Quixoteville") and not holds(dump, "Zanzibar")


async def test_the_lock_holds_on_a_full_server(own_server):
    async def take():
        async with backend.store.exclusive("ana"):
            pass

    async with open_backend(settings_for({"DATABASE_URL": own_server})) as backend:
        await backend.store.client.config_set("maxmemory", 1)
        async with backend.store.exclusive("ana"):
            waiter = asyncio.create_task(take())
            await asyncio.sleep(0.2)
            assert not waiter.done()
        await asyncio.wait_for(waiter, 10)


@pytest.mark.parametrize(
    ("info", "refusal", "warns"),
    [
        ({"maxmemory": 2**20, "maxmemory_policy": "allkeys-lru"}, "noeviction", False),
        ({"cluster_enabled": 1, "maxmemory_policy": "noeviction"}, "cluster", False),
        ({"maxmemory_policy": "allkeys-lru"}, None, True),
        ({}, None, True),
        ({"maxmemory": 2**20, "maxmemory_policy": "volatile-lru"}, None, False),
    ],
)
async def test_a_server_that_could_lose_memories_is_named(
    settings, info, refusal, warns, monkeypatch, caplog
):
    async def reported(self):
        return info

    monkeypatch.setattr("redis.asyncio.Redis.info", reported)
    with pytest.raises(Unavailable, match=refusal) if refusal else nullcontext():
        async with open_backend(settings):
            pass
    assert ("noeviction" in caplog.text) == warns
