"""When an outage ends, what it held up is remembered with no action by anyone."""

from contextlib import suppress
from functools import partial

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph

from nodes.catch_up import catch_up
from nodes.log_turn import log_turn
from nodes.retrieve_memory import retrieve_memory
from nodes.should_remember import should_remember
from nodes.write_memory import write_memory
from state.agent_state import AgentState
from state.context import Context
from tests.databases import fresh
from tests.ways_in.drivers import DRIVERS, FAILURES, through, through_all_but
from tests.ways_in.world import BEES, REPLY, World, facts_in_message, memories, model_is_down
from tests.web.serving import settings_with


@pytest.fixture(autouse=True)
def quick_worker(monkeypatch):
    monkeypatch.setattr("memory.worker.POLL_SECONDS", 0.02)


@pytest.fixture
def drains(until):
    async def wait(agent):
        await until(lambda: memories(agent))
        assert await memories(agent) == [BEES]

    return wait


@through_all_but()
async def test_the_extractor_recovers(way, world, agent, drains):
    world.extract = model_is_down
    await way.say(BEES)
    assert await memories(agent) == []
    world.extract = facts_in_message
    await drains(agent)


@through_all_but("remember", "mcp")
async def test_the_one_model_recovers(way, world, agent, drains):
    world.reply = world.extract = model_is_down
    with pytest.raises(FAILURES):
        await way.say(BEES)
    world.reply, world.extract = REPLY, facts_in_message
    await drains(agent)


@through_all_but()
async def test_the_store_recovers(way, world, agent, drains):
    store = agent.engine.store

    def refuse_once(ops):
        del store.abatch
        raise ConnectionError("The database is away.")

    def extract(prompt):
        world.extract, store.abatch = facts_in_message, refuse_once
        return facts_in_message(prompt)

    world.extract = extract
    with suppress(Exception):  # the fault may meet any read that the caller is waiting for
        await way.say(BEES)
    await drains(agent)


@through("chat", "remember")
async def test_the_process_restarts_with_a_queue(driver, world, drains):
    world.extract = model_is_down
    async with world.replica() as agent:
        await DRIVERS[driver](agent).say(BEES)
    world.extract = facts_in_message
    async with world.replica() as agent:
        await drains(agent)


@through("http")
async def test_a_message_whose_reply_failed_is_listed_while_it_waits(way, world, until):
    world.reply = world.extract = model_is_down
    with pytest.raises(FAILURES):
        await way.say(BEES)
    await until(lambda: way.request("GET", "/api/failed"))
    [waiting] = await way.request("GET", "/api/failed")
    assert (waiting["text"], waiting["attempts"], waiting["failed"]) == (BEES, 0, False)


async def test_a_dropped_redis_connection_spends_no_attempt(tmp_path, clock, drains):
    with fresh("redis", tmp_path) as urls, pytest.MonkeyPatch.context() as outage:
        from redis import ConnectionError as RedisIsAway

        def refuse_once(*args, **kwargs):
            outage.undo()
            raise RedisIsAway("Connection closed by server.")

        def extract(prompt):
            world.extract = facts_in_message
            outage.setattr("redis.asyncio.ConnectionPool.get_connection", refuse_once)
            outage.setattr("redis.asyncio.BlockingConnectionPool.get_connection", refuse_once)
            return facts_in_message(prompt)

        urls = {name.lower(): url for name, url in urls.items()}
        world = World(settings_with(**urls, write_attempts=1), clock)
        world.extract = extract
        async with world.replica() as agent:
            await agent.chat(BEES, user_id="ana")
            await drains(agent)


async def test_the_nodes_in_a_plain_sequence_keep_a_message_through_an_outage(world, agent, drains):
    async def reply(state, *, engine):
        return {"messages": [AIMessage(REPLY)]}

    nodes = [log_turn, retrieve_memory, reply, catch_up, should_remember, write_memory]
    graph = StateGraph(AgentState, Context).add_edge(START, "log_turn")
    graph.add_sequence([(node.__name__, partial(node, engine=agent.engine)) for node in nodes])
    world.extract = model_is_down
    await graph.compile().ainvoke({"messages": [BEES]}, context=Context("ana"))
    world.extract = facts_in_message
    await drains(agent)
