"""A tool's `interrupt()`, through the compiled graph."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from langchain_core.tools import tool
from langgraph.types import Command, interrupt
from pydantic import SecretStr, ValidationError

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from nodes.tools import Run
from state.context import Context
from tests.nodes.test_tools import Notes, together

HELLO = {"messages": [("user", "Hello")]}
THREAD = {"configurable": {"thread_id": "t"}}


@tool
async def ask(question: str) -> str:
    """Wait for an answer."""
    return f"{question} {interrupt(question)}"


@tool
def ask_in_a_thread(question: str) -> str:
    """Wait for an answer, as a tool that is not async."""
    return f"{question} {interrupt(question)}"


def results(prompt):
    return " | ".join(message.text for message in prompt if message.type == "tool")


@asynccontextmanager
async def running(settings, step, *offered, durability="exit"):
    model = ScriptedModel(lambda prompt: results(prompt) or step)
    profile, silent = Profile("", tools=offered, state=Notes), ScriptedModel({"memories": []})
    async with open_agent(settings, model=model, memory_model=silent, profile=profile) as agent:
        yield lambda given: agent.graph.ainvoke(
            given, THREAD, context=Context("ana"), durability=durability
        )


@pytest.mark.parametrize("asking", [ask, ask_in_a_thread])
async def test_a_tool_pauses_the_run_and_gets_the_answer(settings, asking):
    async with running(settings, calls_tool(asking.name, question="Sure?"), asking) as run:
        assert [pause.value for pause in (await run(HELLO))["__interrupt__"]] == ["Sure?"]
        assert (await run(Command(resume="Yes")))["messages"][-1].text == "Sure? Yes"


@pytest.mark.parametrize("durability", ["exit", "async"])
async def test_a_call_beside_a_paused_one_runs_once_across_a_restart(
    settings, tmp_path, durability
):
    runs = []

    @tool
    async def book(runtime: Run) -> Command:
        """Book a table, and finish after the other call has paused."""
        await asyncio.sleep(0.05)
        runs.append(await runtime.context.memory.add("Booked a table for two"))
        return Command(update={"seen": ["table"]})

    url = SecretStr(f"sqlite:///{tmp_path}/paused.db")
    settings = settings.model_copy(update={"database_url": url})
    step = together(calls_tool("ask", question="Sure?"), calls_tool("book"))
    for given in (HELLO, Command(resume="Yes")):
        async with running(settings, step, ask, book, durability=durability) as run:
            state = await run(given)
        assert len(runs) == 1
    assert (state["messages"][-1].text, state["seen"]) == ("Sure? Yes | Done.", ["table"])
    assert [change["action"] for change in state["remembered"]] == ["added"]


async def test_two_paused_calls_each_get_their_own_answer(settings):
    step = together(calls_tool("ask", question="A?"), calls_tool("ask", question="B?"))
    async with running(settings, step, ask) as run:
        ids = {pause.value: pause.id for pause in (await run(HELLO))["__interrupt__"]}
        with pytest.raises(RuntimeError, match="multiple pending interrupts"):
            await run(Command(resume="Yes"))
        state = await run(Command(resume={ids["B?"]: "No"}))
        assert [pause.value for pause in state["__interrupt__"]] == ["A?"]
        state = await run(Command(resume="Yes"))
    assert state["messages"][-1].text == "A? Yes | B? No"


async def test_an_answer_is_not_reused_by_the_next_round(settings):
    model = ScriptedModel(calls_tool("ask", question="A?"), calls_tool("ask", question="B?"))
    async with open_agent(settings, model=model, profile=Profile("", tools=[ask])) as agent:
        for given in (HELLO, Command(resume="Yes")):
            state = await agent.graph.ainvoke(given, THREAD, context=Context("ana"))
    assert [pause.value for pause in state["__interrupt__"]] == ["B?"]


async def test_an_answer_of_the_wrong_shape_can_be_given_again(settings):
    @tool
    async def count() -> int:
        """Wait for a number."""
        return interrupt("How many?", response_schema=int)

    async with running(settings, calls_tool("count"), count) as run:
        await run(HELLO)
        with pytest.raises(ValidationError):
            await run(Command(resume="many"))
        assert (await run(Command(resume=3)))["messages"][-1].text == "3"
