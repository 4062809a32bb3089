import asyncio
import json

from langgraph.store.base import PutOp

from graph.agent import open_agent
from memory.language.text import MAX_MESSAGE
from tests.backends.inside import on_servers, settings_for
from tests.scripts import engine_on


async def test_a_small_user_among_large_ones_and_more_rows_than_any_default_limit(backend):
    sizes = {"large": 1100, "small": 3, "other": 200}
    lines = [
        json.dumps({"user": user, "text": f"Hive {n} belongs to {user}"})
        for user, size in sizes.items()
        for n in range(size)
    ]
    await engine_on(backend.store).import_lines(lines)

    for user, size in sizes.items():
        memory = engine_on(backend.store).user(user)  # so that nothing is cached
        assert len(await memory.list()) == size
        hits = await memory.search("hive", limit=10)
        assert [hit.text.split()[-1] for hit in hits] == [user] * min(size, 10)


@on_servers
async def test_a_batch_larger_than_mariadbs_packet(backend):
    value = {"text": "长" * MAX_MESSAGE}
    await backend.store.abatch([PutOp(("long",), f"k{n}", value) for n in range(30)])

    items = await backend.store.asearch(("long",), limit=100)
    assert [item.value == value for item in items] == [True] * 30


async def test_many_more_users_at_once_than_connections(env):
    users = [f"user{n}" for n in range(16)]
    async with open_agent(settings_for(env, pool_size=2)) as agent, asyncio.timeout(50):
        turns = await asyncio.gather(*(agent.chat(f"I am {u}.", user_id=u) for u in users * 2))

        assert [warning for turn in turns for warning in turn.warnings] == []
        for user in users:
            assert [m.text for m in await agent.memory(user).list()] == [f"I am {user}."]
