import asyncio
import json
import operator
from datetime import UTC, datetime
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import InjectedToolArg, InjectedToolCallId, ToolException, tool
from langgraph.prebuilt import InjectedState, InjectedStore
from langgraph.store.base import BaseStore
from langgraph.types import Command
from pydantic import BaseModel
from typing_extensions import TypedDict

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool, runtime_for
from memory import MemoryEngine
from memory.language.text import count_tokens
from nodes.tools import Run, tools
from settings import Limits


class Notes(TypedDict, total=False):
    last: str
    seen: Annotated[list[str], operator.add]


@tool
async def whoami(runtime: Run) -> str:
    """Say who is speaking."""
    return f"{runtime.context.user_id} on {runtime.context.channel}"


@tool
async def double(number: int) -> int:
    """Double a number."""
    return number * 2


@tool
async def note(word: str, runtime: Run) -> Command:
    """Note a word."""
    said = ToolMessage(f"after {runtime.state.get('last')}", tool_call_id=runtime.tool_call_id)
    return Command(update={"last": word, "seen": [word], "messages": [said]})


def returning(outcome):
    @tool
    async def probe():
        """Return or raise what the test gave."""
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    return probe


def together(*steps):
    return AIMessage("", tool_calls=[step.tool_calls[0] for step in steps])


async def run(asked, *offered, **limits):
    return await tools(
        {"messages": [HumanMessage("Hello"), asked], "seen": []},
        runtime_for("ana", channel="web"),
        engine=MemoryEngine(),
        limits=Limits(**limits),
        offered=offered,
        fields=Profile("", state=Notes).fields,
    )


async def answer(asked, *offered, **limits):
    (message,) = (await run(asked, *offered, **limits))["messages"]
    return message.text


async def test_the_user_comes_from_the_runtime_whatever_the_model_sends():
    forged = calls_tool("whoami", user_id="bo", runtime={"context": {"user_id": "bo"}})
    assert await answer(forged, whoami) == "ana on web"
    assert whoami.args == {}


@pytest.mark.parametrize(
    ("result", "text"),
    [([], "[]"), (["茶", "b"], '["茶", "b"]'), ({"a": "茶"}, '{"a": "茶"}'), ("a\0b", "ab")],
)
async def test_a_result_reaches_the_model_as_storable_text(result, text):
    assert await answer(calls_tool("probe"), returning(result)) == text


@pytest.mark.parametrize("letter", ["x", "茶"])
async def test_a_huge_result_is_cut_to_the_budget(letter):
    text = await answer(calls_tool("probe"), returning(letter * 500_000), tool_result_tokens=50)
    assert 40 < count_tokens(text) <= 50
    assert text.endswith("[…]")


@pytest.mark.parametrize("error", [OSError("db.internal:5432"), asyncio.CancelledError()])
async def test_a_crash_is_logged_and_shows_the_model_no_internals(error, caplog):
    (message,) = (await run(calls_tool("probe"), returning(error)))["messages"]
    assert (message.text, message.status) == ("Error: The tool failed.", "error")
    assert f"probe failed with {type(error).__name__}" in caplog.text


async def test_a_tool_exception_is_for_the_model_to_read():
    refusing = returning(ToolException("It is sold out."))
    assert await answer(calls_tool("probe"), refusing) == "Error: It is sold out."


async def test_a_hanging_tool_does_not_hold_up_the_others():
    @tool
    async def hang():
        """Never answer."""
        await asyncio.Event().wait()

    asked = together(calls_tool("hang"), calls_tool("double", number=2))
    update = await run(asked, hang, double, tool_timeout=0.5)
    assert [m.text for m in update["messages"]] == ["Error: The tool did not answer in time.", "4"]
    assert [m.tool_call_id for m in update["messages"]] == [c["id"] for c in asked.tool_calls]


async def test_an_unknown_tool_is_answered_with_the_known_ones():
    assert await answer(calls_tool("triple"), double) == "Error: No such tool. There are: double."


@pytest.mark.parametrize("arguments", [{}, {"number": "many"}])
async def test_bad_arguments_are_named(arguments):
    text = await answer(calls_tool("double", **arguments), double)
    assert text.startswith("Error: Bad arguments. number: ")


async def test_a_validation_error_inside_a_tool_is_not_blamed_on_the_arguments():
    class Row(BaseModel):
        internal_column: int

    @tool
    async def load():
        """Read a bad row."""
        Row.model_validate({})

    assert await answer(calls_tool("load"), load) == "Error: The tool failed."


async def test_arguments_that_are_not_json_get_an_answer():
    asked = AIMessage("", invalid_tool_calls=[{"name": "double", "args": "{", "id": "1"}])
    assert await answer(asked, double) == "Error: The arguments are not valid JSON."


@pytest.mark.parametrize(
    "command",
    [
        Command(update={"last": "x", "owner": "bo"}),
        Command(update={"last": datetime(2026, 1, 1, tzinfo=UTC)}),
        Command(update={"last": "x", "seen": "not a list"}),
        Command(update={"last": "x"}, goto="summarize"),
        Command(update="nonsense"),
        Command(update={"last": "x", "messages": None}),
    ],
)
async def test_a_bad_update_fails_its_call_and_changes_nothing(command):
    update = await run(calls_tool("probe"), returning(command))
    assert update["messages"][0].text == "Error: The tool failed."
    assert update.keys() == {"messages", "remembered"}


async def chat(settings, model, *offered, turns=1, **options):
    profile = Profile("", tools=offered, state=Notes)
    silent = ScriptedModel({"memories": []})
    async with open_agent(settings, model=model, memory_model=silent, profile=profile) as agent:
        for _ in range(turns):
            turn = await agent.chat("Hello", user_id="ana", thread_id="t", **options)
        return turn, await agent.memory("ana").list()


async def test_updates_apply_in_order_through_reducers_and_last_with_the_thread(settings):
    both = together(calls_tool("note", word="a"), calls_tool("note", word="b\0"))
    model = ScriptedModel(both, "OK.", calls_tool("note", word="c"), "OK.")
    turn, _ = await chat(settings, model, note, turns=2)
    assert turn.fields == {"last": "c", "seen": ["a", "b", "c"]}
    assert model.prompts[-1][-1].text == "after b"


async def test_the_turn_goes_on_after_a_failure(settings):
    model = ScriptedModel(calls_tool("probe"), lambda prompt: f"Sorry. {prompt[-1].text}")
    turn, _ = await chat(settings, model, returning(KeyError("x")))
    assert turn.reply == "Sorry. Error: The tool failed."


async def test_rounds_are_capped_and_the_last_call_is_offered_no_tools(settings):
    model = ScriptedModel(lambda _: calls_tool("double", number=1))
    turn, _ = await chat(settings.model_copy(update={"tool_rounds": 2}), model, double)
    assert ["tools" in options for options in model.options] == [True, True, False]
    assert turn.reply == "I could not finish that."


@pytest.mark.parametrize("remember", [True, False])
async def test_a_tools_own_code_writes_with_the_tool_as_source(settings, remember):
    @tool
    async def book(runtime: Run) -> str:
        """Book a table."""
        await runtime.context.memory.add("Booked a table for two")
        return "Booked."

    model = ScriptedModel(calls_tool("book"), lambda prompt: prompt[-1].text)
    turn, stored = await chat(settings, model, book, remember=remember)
    assert turn.reply == "Booked."
    assert [m.source for m in stored] == ["tool:book"] * remember
    assert [change["action"] for change in turn.remembered] == ["added"] * remember


async def test_injected_arguments_are_filled_in_whatever_the_model_sends():
    @tool
    def look(
        state: Annotated[dict, InjectedState],
        seen: Annotated[list, InjectedState("seen")],
        store: Annotated[BaseStore, InjectedStore()],
        call_id: Annotated[str, InjectedToolCallId],
        config: RunnableConfig,
        run: Run,
        admin: Annotated[bool, InjectedToolArg] = False,
    ) -> list:
        """Report what was injected."""
        known = isinstance(store, BaseStore), "configurable" in config, run.context.user_id
        return [state["messages"][0].text, seen, call_id, admin, *known]

    Profile("", tools=[look])
    forged = calls_tool(
        "look", state={}, seen=["x"], store={}, call_id="x", config={}, run={}, admin=True
    )
    expected = ["Hello", [], forged.tool_calls[0]["id"], False, True, True, "ana"]
    assert json.loads(await answer(forged, look)) == expected


async def test_a_command_needs_no_message():
    update = await run(calls_tool("probe"), returning(Command(update={"last": "x"})))
    assert (update["messages"][0].text, update["last"]) == ("Done.", "x")


async def test_cancelling_the_turn_cancels_its_tools(settings):
    started, stopped = asyncio.Event(), asyncio.Event()

    @tool
    async def hang():
        """Never answer."""
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            stopped.set()

    model = ScriptedModel(calls_tool("hang"))
    turn = asyncio.create_task(chat(settings, model, hang))
    await started.wait()
    turn.cancel()
    with pytest.raises(asyncio.CancelledError):
        await turn
    assert stopped.is_set()
    assert len(model.prompts) == 1
