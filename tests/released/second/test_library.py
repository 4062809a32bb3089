"""Programs that followed the release's pages on the library, the middleware and tenants."""

import asyncio
import io
from dataclasses import dataclass, field

import pytest
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from graph.testing import ScriptedModel, calls_tool
from memory import KINDS, BadInput, BlockingMemory, Kind, NotAllowed, open_memory
from memory.middleware import MemoryMiddleware
from tests.released.harness import assert_has, extracts, said_in, texts
from tests.released.second.scripts import finds, history


@dataclass
class Context:
    user_id: str
    tenant: str = ""
    spaces: list[str] = field(default_factory=list)
    remember: bool = True
    timezone: str = ""


async def test_what_is_remembered_is_recalled_after_a_restart():
    async with open_memory(model=ScriptedModel(extracts("Keeps bees", "I keep bees"))) as engine:
        await engine.warm_up()
        await engine.user("ana").remember([{"role": "user", "content": "I keep bees"}])
    async with open_memory() as engine:  # closing the first finished its extraction
        ana = engine.user("ana")
        block = await ana.recall("How are my bees?", previous="Hello", timezone="Europe/Lisbon")
        assert "Keeps bees" in block.text and texts(block.memories) == ["Keeps bees"]
        assert_has(block.memories[0], "id text kind why")
        assert "bees" not in (await engine.user("bo").recall("How are my bees?")).text
        await engine.tidy()
        await engine.erase("ana")
        assert await ana.list(status="all") == []


async def test_with_no_model_a_statement_is_kept_and_a_keyword_overrides_a_setting(tmp_path):
    kinds = (*KINDS, Kind("run", "A run that the user has done."))
    async with open_memory(database_url=f"sqlite:///{tmp_path / 'own.db'}", kinds=kinds) as engine:
        ana = engine.user("ana")
        await ana.remember("My knee hurts on stairs", timezone="Asia/Shanghai")
        await engine.flush()
        await ana.add("Ran 5 km", kind="run")
        assert texts(await ana.list()) == ["My knee hurts on stairs", "Ran 5 km"]
    assert (tmp_path / "own.db").exists()


async def test_a_history_may_be_given_whole_or_only_its_latest_messages():
    said = ["I keep bees", "Do you sell honey?", "Yes, I sell honey", "Sweet.", "I row daily"]
    facts = ["I keep bees", "I sell honey", "I row daily"]
    async with open_memory(model=finds(*facts)) as engine:
        ana = engine.user("ana")
        await ana.remember([SystemMessage("Be brief."), HumanMessage(said[0])], thread="t")
        await ana.remember(history(*said[:4]), thread="t")
        await ana.remember([AIMessage(said[3]), HumanMessage(said[4])], thread="t")
        await ana.remember(history(*said), thread="t")
        await engine.flush()
        assert texts(await ana.threads.transcript("t")) == said
        assert [(m.text, m.confirmations) for m in await ana.list()] == [(f, 1) for f in facts]
        found = await ana.conversations.search("sell honey", limit=5)
        assert_has(found[0], "thread said user assistant outdated")
        assert (said[2], said[3]) in [(each["user"], each["assistant"]) for each in found]


async def test_a_private_message_stays_out_when_the_history_is_given_again():
    async with open_memory(model=finds("I owe Rui money", "I keep bees")) as engine:
        ana = engine.user("ana")
        await ana.remember(history("I owe Rui money"), thread="t", private=True)
        await ana.remember(history("I owe Rui money", "Oh dear.", "I keep bees"), thread="t")
        await engine.flush()
        assert texts(await ana.list()) == ["I keep bees"]
        assert "owe" not in (await ana.recall("Do I owe Rui money?")).text


async def test_tenants_spaces_and_metadata():
    async with open_memory() as engine:
        acme = engine.tenant("acme")
        await acme.space("sales").add("The Zenith contract renews in March")
        ana = acme.user("ana", spaces=["sales"])
        await ana.add("Prefers invoices by post", metadata={"app": "crm", "year": 2030})
        await ana.add("Files invoices weekly")
        await ana.space("sales").add("Zenith pays late", review=True)
        with pytest.raises(NotAllowed):
            ana.space("legal")

        assert "March" in (await ana.search("When does the contract renew?"))[0].text
        assert texts(await ana.list(metadata={"year": 2030})) == ["Prefers invoices by post"]
        hits = await ana.search("invoices", metadata={"app": "crm"})
        assert texts(hits) == ["Prefers invoices by post"]
        for other in engine.user("ana"), engine.user("ana", tenant="zenith", spaces=["sales"]):
            assert await other.search("contract invoices") == []

        await acme.erase("ana")
        assert await engine.user("ana", tenant="acme").list() == []
        assert len(await acme.space("sales").list()) == 2


async def test_a_file_is_imported():
    async with open_memory() as engine:
        report = await engine.import_file(io.BytesIO(b'{"text": "Keeps bees"}\n'), user_id="ana")
        assert report.added == 1
        assert texts(await engine.user("ana").list()) == ["Keeps bees"]


async def test_a_node_in_a_state_graph_recalls_and_remembers():
    model = ScriptedModel("Noted.")
    async with open_memory(model=finds("I keep bees")) as engine:

        async def answer(state):
            memory = engine.user("ana")
            block = await memory.recall(state["messages"][-1].text)
            reply = await model.ainvoke([SystemMessage(block.text), *state["messages"]])
            await memory.remember([*state["messages"], reply])
            return {"messages": [reply]}

        graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer").compile()
        for text in "I keep bees", "Suggest a present for me":
            await graph.ainvoke({"messages": [HumanMessage(text)]})
            await engine.flush()
    assert "I keep bees" in model.prompts[-1][0].text


async def test_the_middleware_recalls_in_the_system_prompt_and_keeps_the_thread():
    def weather() -> str:
        """Tell the weather."""
        return "I am a sunny day."

    model = ScriptedModel(calls_tool("weather"), "Noted.")
    extractor = finds("I keep bees", "I owe Rui money", "I am a sunny day")
    async with open_memory(model=extractor) as engine:
        await engine.space("sales", tenant="acme").add("Honey sells best in May")
        agent = create_agent(
            model,
            [weather],
            system_prompt="Be brief.",
            middleware=[MemoryMiddleware(engine)],
            context_schema=Context,
            checkpointer=InMemorySaver(),
        )

        async def say(text, thread, **context):
            config = {"configurable": {"thread_id": thread}}
            context = Context("ana", tenant="acme", **context)
            await agent.ainvoke({"messages": [text]}, config, context=context)
            await engine.flush()

        await say("I keep bees", "t", timezone="Europe/Lisbon")
        await say("I owe Rui money", "t", remember=False)
        await say("Thanks", "t")
        await say("When should I sell my honey?", "new", spaces=["sales"])
        told = model.prompts[-1][0].text
        assert told.startswith("Be brief.") and "I keep bees" in told and "in May" in told
        assert "Rui" not in said_in(model.prompts[-1])

        ana = engine.user("ana", tenant="acme")
        assert texts(await ana.list()) == ["I keep bees"]
        logged = texts(await ana.threads.transcript("t"))
        assert logged == ["I keep bees", "Noted.", "I owe Rui money", "Noted.", "Thanks", "Noted."]


class RepeatsItsSystemPrompt(ParrotFakeChatModel):
    def _generate(self, messages, *args, **kwargs):
        return super()._generate([AIMessage(messages[0].text)], *args, **kwargs)


def blocking_agent(engine):
    middleware = [MemoryMiddleware(engine)]
    return create_agent(RepeatsItsSystemPrompt(), middleware=middleware, context_schema=Context)


def test_a_program_without_async():
    engine = BlockingMemory(model=finds("My knee hurts", "I keep bees"))
    try:
        engine.user("ana").remember("My knee hurts on stairs")
        engine.flush()
        assert "My knee hurts" in engine.user("ana").recall("Find me a hotel").text
        result = blocking_agent(engine).invoke(
            {"messages": ["I keep bees"]}, context=Context("ana")
        )
        assert "My knee hurts" in result["messages"][-1].text
    finally:
        engine.close()
    with BlockingMemory() as engine:
        assert texts(engine.user("ana").list()) == ["My knee hurts", "I keep bees"]


async def test_invoke_is_refused_on_the_engines_loop_and_works_from_a_thread():
    async with open_memory() as engine:
        await engine.user("ana").add("Keeps bees")
        agent, given = blocking_agent(engine), {"messages": ["Hello"]}
        with pytest.raises(BadInput):
            agent.invoke(given, context=Context("ana"))
        result = await asyncio.to_thread(agent.invoke, given, context=Context("ana"))
        assert "Keeps bees" in result["messages"][-1].text
