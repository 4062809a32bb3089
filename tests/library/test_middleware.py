import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_model
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from graph.testing import ScriptedModel, calls_tool
from memory import BadInput, BlockingMemory, open_memory
from memory.middleware import MemoryMiddleware
from tests.library.agents import BEES, KAYAK, LITHIUM, look
from tests.model_server import model_server
from tests.providers.claude import claude, thinking_sent
from tests.providers.rig import installed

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


@pytest.mark.parametrize("remember", [True, False])
@pytest.mark.parametrize("checkpoints", [True, False])
async def test_each_user_of_a_shared_thread_keeps_their_own_words(host, remember, checkpoints):
    host.checkpointer = host.checkpointer if checkpoints else None
    host.build("Noted.")
    history = (await host.say(LITHIUM, user_id="sean", remember=remember))["messages"]
    await host.say(*([] if checkpoints else history), BEES)
    assert await host.memories("sean") == [LITHIUM] * remember
    assert (await host.memories(), await host.transcript()) == ([BEES], [BEES, "Noted."])


async def test_a_reply_cannot_pass_on_another_users_private_turn(host):
    host.build("Noted.", "Sean takes lithium.")
    await host.say(LITHIUM, user_id="sean", remember=False)
    await host.say(BEES)
    assert "lithium" not in await host.recallable("bees lithium")


@pytest.mark.parametrize("recalls_only", [False, True])
@pytest.mark.parametrize("remember", [True, False])
async def test_use_counts_unless_the_turn_is_private(clock, recalls_only, remember):
    async with open_memory(clock=clock, **PLACE) as engine:
        ana, middleware = engine.user("ana"), MemoryMiddleware(engine, remember=not recalls_only)
        tea = await ana.add("Drinks oolong tea", importance=0.3)
        agent = create_agent(ScriptedModel("Noted."), middleware=[middleware])
        for _ in range(3):  # the same words each time, which could be taken for a resend
            clock.advance(days=60)
            await agent.ainvoke(asking("Which oolong tea?"), context=Context("ana", "", remember))
            await engine.flush()
        await engine.tidy()
        assert (await ana.get(tea.id)).status == ("current" if remember else "archived")
        assert bool(await ana.conversations.search("oolong")) == (remember and not recalls_only)


async def test_a_structured_reply_and_a_user_in_configurable(host):
    class Plan(BaseModel):
        steps: list[str]

    host.build(calls_tool("Plan", steps=["Buy a hive"]), response_format=Plan)
    await host.agent.ainvoke(asking(BEES), {"configurable": {"thread_id": "t", "user_id": "ana"}})
    assert await host.transcript() == [BEES, '{"steps":["Buy a hive"]}']


async def test_several_messages_are_one_turn(host):
    host.build("Noted.")
    await host.say("Hello")
    await host.say(BEES, ("system", "Be brief."), KAYAK)
    assert await host.transcript() == ["Hello", "Noted.", BEES, KAYAK, "Noted."]
    assert await host.memories() == [BEES, KAYAK]


async def test_in_an_input_from_several_people_the_last_speaker_is_the_user(host):
    host.build("Noted.")
    await host.say(HumanMessage(LITHIUM, name="Sean"), HumanMessage(BEES, name="Aino"))
    assert await host.transcript() == [f"Sean: {LITHIUM}", BEES, "Noted."]
    assert await host.memories() == [BEES]


@pytest.mark.parametrize("checkpoints", [True, False])
async def test_a_new_reply_to_the_same_message_replaces_the_old(host, checkpoints):
    host.checkpointer = host.checkpointer if checkpoints else None
    host.build("First.", "Second.")
    reply = (await host.say(BEES))["messages"][-1]
    await host.say(RemoveMessage(reply.id) if checkpoints else BEES)
    assert (await host.transcript(), await host.memories()) == ([BEES, "Second."], [BEES])


async def test_a_message_that_an_outage_kept_out_is_saved_at_the_next_turn(host, engine):
    host.build("Noted.")
    with pytest.MonkeyPatch.context() as outage:
        outage.setattr(type(engine.store), "abatch", None)
        await host.say(BEES)
    await host.say(LITHIUM, remember=False)
    await host.say(KAYAK)
    assert await host.memories() == [BEES, KAYAK]


async def test_after_an_erasure_the_agents_history_is_not_remembered_again(host, engine):
    host.build("Noted.", "You keep bees.")
    await host.say(BEES)
    await engine.erase("ana")
    await host.say(KAYAK)
    assert await host.memories() == [KAYAK]
    assert "bees" not in await host.recallable("bees kayak")


@pytest.mark.parametrize("paused", [False, True])
async def test_a_thread_from_the_last_release_goes_on_without_doubling(host, engine, paused):
    """That release kept nothing in the agent's state, and gave its history to `remember`."""
    options = {"beside": [HumanInTheLoopMiddleware({"look": paused})]}
    old_model = ScriptedModel("Noted.", calls_tool("look"), "Done.")
    host.agent = create_agent(
        old_model, [look], middleware=options["beside"], checkpointer=host.checkpointer
    )
    for text in BEES, KAYAK:
        await engine.user("ana").remember((await host.say(text))["messages"], "t")
    host.build("Done.", **options)
    if paused:
        await host.run(Command(resume={"decisions": [{"type": "approve"}]}))
    await host.say(BEES)
    assert await host.transcript() == [BEES, "Noted.", KAYAK, "Done.", BEES, "Done."]


async def test_claude_keeps_only_valid_thinking_and_caches_up_to_the_block(host, engine):
    def pay(amount: int) -> str:
        """Pay an amount."""
        return "Paid."

    with model_server(claude) as (server, requests):
        client = {"base_url": server["OPENAI_BASE_URL"], "api_key": "unused"}
        host.agent = create_agent(
            installed("langchain_anthropic").ChatAnthropic(model="claude-sonnet-5-5", **client),
            [pay],
            system_prompt="Be brief.",
            middleware=[MemoryMiddleware(engine)],
            checkpointer=host.checkpointer,
        )
        for text in "Hello", BEES, KAYAK, "Thanks":
            assert (await host.say(text))["messages"][-1].text == "Done."
    assert thinking_sent(requests[-1])
    own, block = requests[-1]["system"]
    assert own == {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    assert BEES in block["text"] and "cache_control" not in block


async def test_a_document_sent_without_words_is_a_turn_of_its_own(host):
    document = {"role": "user", "content": [{"type": "text-plain", "text": "Ferritin is 900"}]}
    host.build("Nice.", "That is high.")
    await host.say(BEES)
    result = await host.say(document)
    await host.engine.user("bo").remember(result["messages"], "t")
    for user in "ana", "bo":
        assert await host.transcript(user) == [BEES, "Nice.", "", "That is high."]
        assert "Ferritin is 900" in await host.recallable("ferritin", user)
