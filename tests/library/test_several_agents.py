"""Of several agents only the outermost remembers, and all of them recall."""

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_core.tools import tool

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import calls_tool
from memory.middleware import MemoryMiddleware
from settings import Settings
from state.context import Context
from tests.library.agents import Model, look
from tests.library.test_package import BLOCKS
from tests.scripts import verbatim

ASKED, TASK, RASH = "I want a satay dinner", "I need a satay recipe", "Gets a rash from satay"


def from_the_docs(word, engine, model):
    names = {"engine": engine, "model": model, "Context": Context}
    names |= {"create_agent": create_agent, "MemoryMiddleware": MemoryMiddleware}
    exec(next(block for block in BLOCKS if word in block), names)
    return names["app"]


@pytest.fixture(autouse=True)
async def rash(engine):
    await engine.user("ana").add(RASH)


async def test_the_subagent_in_the_docs(host, engine):
    model = Model(calls_tool("ask_chef", task=TASK), "A recipe.", "Here it is.")
    host.agent = from_the_docs("ask_chef", engine, model)
    await host.say(ASKED)
    assert model.prompts[1][-1].text == TASK and RASH in model.prompts[1][0].text
    assert await host.transcript() == [ASKED, "Here it is."]
    assert await host.memories() == [RASH, ASKED]


async def test_the_supervisor_in_the_docs(host, engine):
    model = Model("A recipe.")
    host.agent = from_the_docs("supervisor", engine, model)
    await host.say(ASKED)
    assert RASH in model.prompts[0][0].text
    assert await host.transcript() == [ASKED, "A recipe."]
    assert await host.memories() == [RASH, ASKED]


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.parametrize("config", [None, {"configurable": {"thread_id": "own"}}])
async def test_a_subagent_only_recalls_however_it_is_called(host, engine, config, sync):
    model = Model(*(calls_tool("look") for _ in range(3)), "A recipe.")
    summary = SummarizationMiddleware(
        Model("So far."), trigger=("messages", 4), keep=("messages", 2)
    )
    chef = create_agent(model, [look], middleware=[MemoryMiddleware(engine), summary])

    def ask_chef() -> str:
        """Ask the chef."""
        return chef.invoke({"messages": [TASK]}, config, context=Context("ana"))["messages"][
            -1
        ].text

    host.sync = sync
    host.build(calls_tool("ask_chef"), "Here it is.", tools=[ask_chef])
    await host.say(ASKED)
    assert [RASH in prompt[0].text for prompt in model.prompts] == [True] * 4
    assert await host.transcript() == [ASKED, "Here it is."]


async def test_an_agent_can_be_told_only_to_recall(host, engine):
    model = Model("Noted.")
    host.agent = create_agent(model, middleware=[MemoryMiddleware(engine, remember=False)])
    await host.say(ASKED)
    assert RASH in model.prompts[0][0].text
    assert (await host.transcript(), await host.memories()) == ([], [RASH])


async def test_a_subagent_of_the_templates_graph_recalls_for_its_user_and_keeps_nothing():
    model = Model("A recipe.")

    @tool
    async def ask_chef() -> str:
        """Ask the chef."""
        chef = create_agent(model, middleware=[MemoryMiddleware(agent.engine)])
        return (await chef.ainvoke({"messages": [TASK]}))["messages"][-1].text

    settings = Settings(database_url="memory://", embeddings="none")
    models = {
        "model": Model(calls_tool("ask_chef"), "Here it is."),
        "memory_model": Model(verbatim),
    }
    async with open_agent(settings, profile=Profile("", tools=[ask_chef]), **models) as agent:
        ana = agent.engine.user("ana", tenant="acme")
        await ana.add(RASH)
        await agent.engine.user("ana").add("Another tenant's Ana loves satay")
        await agent.chat(ASKED, user_id="ana", tenant="acme")
        await agent.engine.flush()
        assert RASH in model.prompts[0][0].text and "tenant's" not in model.prompts[0][0].text
        assert [thread["messages"] for thread in await ana.threads.list()] == [2]
        assert len(models["memory_model"].prompts) == 1
