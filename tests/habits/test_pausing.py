import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langgraph.types import Command, interrupt

from errors import BadInput, NotFound
from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from settings import Settings
from state.context import Context
from tests.databases import fresh
from tests.habits.desk import PROFILE, SERVED, clerk, transcript
from tests.scripts import ROOT, recollect, texts, verbatim

ANA = {"user_id": "ana", "thread_id": "t"}
BOAT = "I own a boat to paint"


@pytest.fixture
async def agent(start):
    return await start(verbatim, reply=clerk(), profile=PROFILE)


async def test_a_paused_turn_is_logged_and_remembered_once(agent):
    paused = await agent.chat(BOAT, **ANA, channel="sms")
    assert [pause["value"] for pause in paused.interrupts] == ["Which colour?"]
    assert await agent.interrupts(**ANA) == paused.interrupts
    tokens = []
    turn = await agent.resume("red", **ANA, on_token=tokens.append)
    assert (turn.reply, turn.interrupts) == ("Painted red by sms.", [])
    assert await transcript(agent) == [BOAT, "".join(tokens)]
    assert sorted(await texts(agent)) == [BOAT, "Likes red"]
    assert len(agent.engine.model.prompts) == 1
    with pytest.raises(BadInput, match="not paused"):
        await agent.resume("blue", **ANA)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
async def test_a_pause_survives_a_restart_and_tidy(kind, tmp_path, clock):
    with fresh(kind, tmp_path) as given:
        settings = Settings(database_url=given["DATABASE_URL"], embeddings="none", reflect=False)
        options = {"memory_model": ScriptedModel(verbatim), "profile": PROFILE, "clock": clock}
        async with open_agent(settings, model=clerk(), **options) as agent:
            await agent.chat("Hello", **ANA)
            await agent.chat("I want a refund", **ANA)
        clock.advance(days=2)
        async with open_agent(settings, model=clerk(), **options) as agent:
            await agent.tidy()
            assert (await agent.resume(False, **ANA)).reply == "Refund: False."
            assert await texts(agent) == ["I want a refund"]
            assert len(options["memory_model"].prompts) == 1


async def test_tidy_leaves_a_pause_that_is_kept_in_memory(agent, clock):
    await agent.chat("Hello", **ANA)
    await agent.chat(BOAT, **ANA)
    clock.advance(days=2)
    await agent.tidy()
    assert (await agent.resume("red", **ANA)).reply.startswith("Painted red")


async def test_a_private_turn_stays_private_when_it_resumes(agent):
    await agent.chat(BOAT, **ANA, remember=False)
    await agent.resume("red", **ANA)
    config, context = {"configurable": {"thread_id": "bare"}}, Context("ana", remember=False)
    await agent.graph.ainvoke({"messages": [BOAT]}, config, context=context)
    await agent.graph.ainvoke(Command(resume="red"), config, context=Context("ana"))
    assert await texts(agent) == []
    for thread in ("t", "bare"):
        assert [e["private"] for e in await agent.threads("ana").transcript(thread)] == [True] * 2


async def test_a_new_message_drops_the_pause_and_its_tool_never_runs(agent):
    await agent.chat(BOAT, **ANA)
    assert (await agent.chat("Never mind", **ANA)).reply == "Noted."
    assert await agent.interrupts(**ANA) == []
    assert BOAT in await texts(agent)
    with pytest.raises(BadInput, match="not paused"):
        await agent.resume("red", **ANA)


async def test_several_interrupts_are_answered_by_id_in_any_order(agent):
    paused = await agent.chat("A refund, and paint it", **ANA)
    money, colour = paused.interrupts
    with pytest.raises(BadInput, match="2 interrupts"):
        await agent.resume(True, **ANA)
    with pytest.raises(BadInput, match="not waiting"):
        await agent.resume({"0" * 32: True}, **ANA)
    assert (await agent.resume({colour["id"]: "red"}, **ANA)).interrupts == [money]
    assert (await agent.resume(True, **ANA)).reply == "Refund: True. Painted red by chat."


async def test_one_answer_never_serves_for_the_next_question(agent):
    [size] = (await agent.chat("An exchange", **ANA)).interrupts
    [approval] = (await agent.resume("L", **ANA)).interrupts
    assert approval["value"] == {"approver": "operator"}
    with pytest.raises(BadInput, match="not waiting"):
        await agent.resume({size["id"]: "L"}, **ANA)
    assert (await agent.resume({"ok": None}, **ANA)).reply == "Size L: {'ok': None}."


async def test_an_answer_that_breaks_the_schema_can_be_given_again(start):
    @tool
    async def count() -> str:
        """Ask for a number."""
        return str(interrupt("How many?", response_schema=int))

    model = ScriptedModel(calls_tool("count"), lambda prompt: prompt[-1].text)
    agent = await start(reply=model, profile=Profile("", [count]))
    await agent.chat("Go", **ANA)
    with pytest.raises(BadInput, match="schema"):
        await agent.resume("many", **ANA)
    assert (await agent.resume(3, **ANA)).reply == "3"


async def test_another_user_cannot_resume(agent):
    await agent.chat(BOAT, **ANA)
    for other in ({"user_id": "bo"}, {"tenant": "acme"}):
        with pytest.raises(NotFound):
            await agent.resume("black", **ANA | other)
    await agent.erase("ana")
    with pytest.raises(NotFound):
        await agent.resume("red", **ANA)


@pytest.mark.parametrize("next_step", [Command(resume="red"), None])
async def test_another_user_cannot_resume_the_bare_graph_or_leave_an_answer(agent, next_step):
    config = {"configurable": {"thread_id": "bare"}}
    await agent.graph.ainvoke({"messages": [HumanMessage(BOAT)]}, config, context=Context("ana"))
    with pytest.raises(BadInput, match="another user"):
        await agent.graph.ainvoke(Command(resume="black"), config, context=Context("bo"))
    state = await agent.graph.ainvoke(next_step, config, context=Context("ana"))
    assert "black" not in str([state["messages"], await texts(agent), await texts(agent, "bo")])
    assert ("Painted red" in state["messages"][-1].text) == bool(next_step)


def test_the_terminal_shows_a_pause_and_a_later_command_resumes_it(tmp_path):
    settings = {**SERVED, "PYTHONPATH": str(ROOT)}
    paused = recollect(tmp_path, "chat", "--thread", "t", "I want a refund", **settings)
    assert '"amount": 15' in paused.stderr and "/resume" in paused.stderr
    lines = "/resume\n/resume true\npaint it\n/resume sky blue\n"
    resumed = recollect(tmp_path, "chat", "--thread", "t", stdin=lines, **settings)
    assert "Give the answer too" in resumed.stderr
    assert resumed.stdout.splitlines() == [
        "Refund: True.",
        "Refund: True. Painted sky blue by cli.",
    ]
