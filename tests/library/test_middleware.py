import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver

from graph.testing import ScriptedModel, calls_tool
from memory import BadInput, BlockingMemory, open_memory
from memory.middleware import MemoryMiddleware

PLACE = {"database_url": "memory://", "embeddings": "none"}


@dataclass
class Context:
    user_id: str
    tenant: str = ""
    remember: bool = True


class Echo(ParrotFakeChatModel):
    """Replies with its system message, so that a test can see what it was told."""

    def _generate(self, messages, *args, **kwargs):
        told = messages[0].text if messages[0].type == "system" else "Nothing."
        return super()._generate([AIMessage(told)], *args, **kwargs)


def agent_on(engine, model=Echo, **options):
    middleware = [MemoryMiddleware(engine)]
    return create_agent(model(), middleware=middleware, context_schema=Context, **options)


def asking(text):
    return {"messages": [{"role": "user", "content": text}]}


@pytest.mark.parametrize("how", ["ainvoke", "invoke"])
async def test_a_later_conversation_is_told_and_nobody_else_is(how):
    async with open_memory(**PLACE) as engine:
        agent = agent_on(engine, system_prompt="Be brief.")

        async def say(text, context):
            if how == "invoke":
                result = await asyncio.to_thread(agent.invoke, asking(text), context=context)
            else:
                result = await agent.ainvoke(asking(text), context=context)
            await engine.flush()
            assert [message.type for message in result["messages"]] == ["human", "ai"]
            return result["messages"][-1].text

        await say("I keep bees", Context("ana"))
        await say("I own a kayak", Context("ana", remember=False))
        told = await say("What do I keep?", Context("ana"))
        assert told.startswith("Be brief.") and "I keep bees" in told and "kayak" not in told
        for stranger in (Context("bo"), Context("ana", tenant="acme")):
            assert await say("What do I keep?", stranger) == "Be brief."


async def test_a_checkpointed_history_is_remembered_once_and_a_summary_never():
    async with open_memory(**PLACE) as engine:
        agent = agent_on(engine, checkpointer=InMemorySaver())
        summary = HumanMessage("I am a summary", additional_kwargs={"lc_source": "summarization"})
        for given in (asking("I keep bees"), {"messages": [summary, ("user", "I own a kayak")]}):
            await agent.ainvoke(given, {"configurable": {"thread_id": 7}}, context=Context("ana"))
        await engine.flush()
        memories = await engine.user("ana").list()
        assert [(m.text, m.thread, m.confirmations) for m in memories] == [
            ("I keep bees", "7", 1),
            ("I own a kayak", "7", 1),
        ]


async def test_a_fault_in_memory_does_not_cost_the_reply(monkeypatch, caplog):
    async with open_memory(**PLACE) as engine:
        monkeypatch.setattr(type(engine.store), "abatch", None)
        result = await agent_on(engine).ainvoke(asking("I keep bees"), context=Context("ana"))
    assert result["messages"][-1].text == "Nothing."
    assert "Nothing could be recalled" in caplog.text and "not remembered" in caplog.text


async def test_a_private_turn_that_failed_stays_private():
    class Down(Echo):
        def _generate(self, *args, **kwargs):
            raise ConnectionError

    async with open_memory(**PLACE) as engine:
        saver, config = InMemorySaver(), {"configurable": {"thread_id": "t"}}
        failing = agent_on(engine, Down, checkpointer=saver)
        with pytest.raises(ConnectionError):
            await failing.ainvoke(
                asking("I own a kayak"), config, context=Context("ana", "", False)
            )
        agent = agent_on(engine, checkpointer=saver)
        await agent.ainvoke(asking("I keep bees"), config, context=Context("ana"))
        await engine.flush()
        assert [memory.text for memory in await engine.user("ana").list()] == ["I keep bees"]


async def test_a_message_that_leaves_the_state_during_its_turn_is_remembered():
    @before_model
    def trim(state, runtime):
        first, *later = state["messages"]
        return {"messages": [RemoveMessage(first.id)]} if later else None

    def look():
        """Look something up."""

    async with open_memory(**PLACE) as engine:
        model = ScriptedModel(calls_tool("look"), "Done.")
        agent = create_agent(model, [look], middleware=[MemoryMiddleware(engine), trim])
        result = await agent.ainvoke(asking("I keep bees"), context={"user_id": "ana"})
        await engine.flush()
        assert "human" not in [message.type for message in result["messages"]]
        assert [memory.text for memory in await engine.user("ana").list()] == ["I keep bees"]


async def test_an_overlong_message_does_not_stop_the_threads_memory():
    async with open_memory(**PLACE) as engine:
        messages = [("user", "Hello"), ("assistant", "x" * 100_001), ("user", "I keep bees")]
        await agent_on(engine).ainvoke({"messages": messages}, context=Context("ana"))
        await engine.flush()
        assert [memory.text for memory in await engine.user("ana").list()] == ["I keep bees"]


async def test_mistakes_are_named(monkeypatch):
    monkeypatch.setattr("memory.middleware._BLOCKED_AFTER", 0.05)
    async with open_memory(**PLACE) as engine:
        with pytest.raises(BadInput, match="No user id"):
            await agent_on(engine).ainvoke(asking("Hi"))
        with pytest.raises(BadInput, match="ainvoke"):
            agent_on(engine).invoke(asking("Hi"), context=Context("ana"))
        with pytest.raises(BadInput, match="astream"):
            [*agent_on(engine).stream(asking("Hi"), context=Context("ana"), stream_mode="messages")]


def test_a_blocking_engine_serves_many_threads_and_both_kinds_of_call(tmp_path):
    with BlockingMemory(data_dir=tmp_path, embeddings="none") as engine:
        agent = agent_on(engine)

        def visit(user):
            agent.invoke(asking(f"I own {user} cats"), context=Context(user))
            engine.flush()
            return engine.user(user).recall("How many cats do I own?").memories[0]["text"]

        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(visit, "2345")) == [f"I own {n} cats" for n in "2345"]
        result = asyncio.run(agent.ainvoke(asking("My cats?"), context=Context("2")))
        assert "I own 2 cats" in result["messages"][-1].text
        assert len(engine.export("2")) == 1 and len(engine.user("2").threads.list()) == 1
