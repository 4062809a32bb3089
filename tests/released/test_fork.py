"""A fork that followed the release's guide: its coach, and all else that the guide offered."""

import operator
from datetime import UTC, datetime
from typing import Annotated

from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from typing_extensions import TypedDict

from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool, runtime_for
from graph.tools.memory import (
    MEMORY_TOOLS,
    forget_memory,
    list_memories,
    propose,
    save_memory,
    search_memory,
)
from memory.kinds.builtin import KINDS
from memory.kinds.kind import Kind
from memory.proposals import Proposal, Proposals
from nodes.tools import Run
from state.agent_state import AgentState, Update
from state.context import Context, resolve
from tests.released.coach.note_season import note_season
from tests.released.coach.profile import PROFILE
from tests.released.harness import PLAYBOOKS, assert_has, cli, cli_json, extracts, said_in, texts


def opened(profile, model, extractor=None):
    extractor = extractor or ScriptedModel({"memories": []})
    return open_agent(model=model, memory_model=extractor, profile=profile)


def last_result(model):
    return [message.text for message in model.prompts[-1] if message.type == "tool"][-1]


async def test_july_is_summer():
    update = await note_season({"messages": []}, clock=lambda: datetime(2030, 7, 1, tzinfo=UTC))
    assert update == {"season": "summer"}


async def test_a_logged_run_is_recalled_in_a_new_thread():
    model = ScriptedModel(calls_tool("log_run", km=8), "Well done.")
    async with opened(PROFILE, model) as agent:
        turn = await agent.chat("Just did 8 km", user_id="ana", fields={"goal": "10k"})
        assert turn.fields["last_km"] == 8
        assert model.prompts[-1][-1].text == "Logged. The goal is 10k."

        await agent.chat("How far did I run?", user_id="ana", fields={"season": "summer"})
        assert model.prompts[-1][0].text.startswith(PROFILE.persona)
        assert "Ran 8 km" in model.prompts[-1][0].text
        assert '"season"' in model.prompts[-1][0].text
        [run] = await agent.memory("ana").list(kind="run")
        assert run.source == "tool:log_run"


async def test_the_model_reads_a_tools_refusal():
    model = ScriptedModel(calls_tool("log_run", km=0), "Try again.")
    async with opened(PROFILE, model) as agent:
        assert (await agent.chat("I ran nowhere", user_id="ana")).reply == "Try again."
    assert "The distance must be above zero." in last_result(model)
    offered = {t["function"]["name"]: t["function"] for t in model.options[0]["tools"]}
    assert list(offered["log_run"]["parameters"]["properties"]) == ["km"]


def test_the_cli_runs_the_profile_that_the_setting_names(monkeypatch):
    monkeypatch.setenv("PROFILE", "tests.released.coach.profile")
    cli("chat", "--set", "goal=10k", "I run on Sundays")
    cli("memories", "add", "Ran 5 km", "--kind", "run")
    assert texts(cli_json("memories", "list")) == ["I run on Sundays", "Ran 5 km"]


async def test_a_kind_reaches_the_extractor_and_its_field_holds_one_value():
    best = Kind("best", "The user's best time over a distance.", fields=("5k", "10k"))
    times = ["My best 5k is 25 minutes", "My best 5k is 24 minutes"]
    extractor = ScriptedModel(*(extracts(text, text, kind="best", field="5k") for text in times))
    profile = Profile(persona="A coach.", kinds=(*KINDS, best))
    async with opened(profile, ScriptedModel(), extractor) as agent:
        for text in times:
            await agent.chat(text, user_id="ana")
        assert texts(await agent.memory("ana").list(kind="best")) == times[1:]
    assert best.description in said_in(extractor.prompts[0])


async def test_a_profile_has_accumulating_state_and_playbooks(tmp_path):
    class Notes(TypedDict, total=False):
        notes: Annotated[list[str], operator.add]

    (tmp_path / "playbooks.yaml").write_text(PLAYBOOKS)
    profile = Profile(persona="A clerk.", state=Notes, playbooks=tmp_path / "playbooks.yaml")
    async with opened(profile, ScriptedModel()) as agent:
        for note in "ab":
            turn = await agent.chat("Hi", user_id="ana", thread_id="t", fields={"notes": [note]})
        assert turn.fields == {"notes": ["a", "b"]}
        assert [playbook.field for playbook in await agent.playbooks.all()] == ["Refunds"]


async def test_a_tool_knows_the_user_and_reads_and_writes_their_memory():
    @tool
    async def note_injury(text: str, quote: str, runtime: Run) -> dict:
        """Note an injury."""
        context = runtime.context
        await context.memory.add("Ana", kind="profile", field="name", pinned=True)
        await propose(runtime, Proposals(memories=[Proposal(text=text, quote=quote, kind="fact")]))
        seen.extend([context.user_id, context.channel])
        seen.extend(texts(await context.memory.list(kind="profile")))
        seen.append((await context.memory.search("knee"))[0].text)
        return {"status": "noted"}

    seen = []
    call = calls_tool("note_injury", text="Has a sore knee", quote="I have a sore knee")
    model = ScriptedModel(call, "Rest it.")
    async with opened(Profile(persona="A coach.", tools=[note_injury]), model) as agent:
        await agent.chat("I have a sore knee", user_id="ana", channel="sms")
    assert seen == ["ana", "sms", "Ana", "Has a sore knee"]
    assert "noted" in last_result(model)


async def test_the_memory_tools():
    for offered, arguments in [
        (search_memory, "query"),
        (list_memories, "kind"),
        (save_memory, "text quote kind field replaces"),
        (forget_memory, "memory_id quote"),
    ]:
        assert offered in MEMORY_TOOLS
        assert_has(offered.args, arguments)

    model = ScriptedModel(
        calls_tool("save_memory", text="Keeps bees", quote="I keep bees"),
        calls_tool("search_memory", query="bees"),
        calls_tool("list_memories"),
        "Done.",
    )
    async with opened(Profile(persona="A helper.", tools=MEMORY_TOOLS), model) as agent:
        await agent.chat("I keep bees", user_id="ana")
        assert texts(await agent.memory("ana").list()) == ["Keeps bees"]
    _, searched, listed = [m.text for m in model.prompts[-1] if m.type == "tool"]
    assert "Keeps bees" in searched and "Keeps bees" in listed


async def test_a_node_finds_its_user_alone_and_in_a_graph():
    async def greet(state: AgentState, runtime: Runtime[Context]) -> Update:
        context = resolve(runtime)
        return {"summary": f"{context.user_id} {context.channel} {context.remember}"}

    store = InMemoryStore()
    runtime = runtime_for("ana", store, channel="sms", remember=False)
    assert runtime.store is store
    assert await greet({"messages": []}, runtime) == {"summary": "ana sms False"}

    graph = StateGraph(AgentState, Context).add_node(greet).add_edge(START, "greet").compile()
    state = await graph.ainvoke({"messages": []}, context=Context(user_id="bo"))
    assert state["summary"] == "bo chat True"
