"""Replies from other nodes and agents, and structured replies. The models are scripted."""

import asyncio
from dataclasses import replace

import pytest
from langchain.agents import create_agent
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END
from langgraph.types import Command, interrupt
from pydantic import BaseModel

from graph.agent import Agent
from graph.build import build
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from memory import HOW_TO_USE
from memory.middleware import MemoryMiddleware
from nodes.tools import Run
from tests.scripts import texts, verbatim

ADVICE = "Avoid ibuprofen with warfarin."
QUESTION = "I have a headache. Is ibuprofen safe?"


@tool
def transfer(to: str) -> Command:
    """Hand off."""
    return Command(goto=to)


@tool
async def note_allergy(runtime: Run) -> str:
    """Note an allergy."""
    await runtime.context.memory.add("Is allergic to aspirin")
    return "Noted."


def clinic(settings, make_agent=None, first=None):
    agents = {"pharmacist": make_agent} if make_agent else {}
    return Agent(
        settings,
        model=ScriptedModel(
            first or calls_tool("transfer", to="pharmacist"), "From the first agent."
        ),
        memory_model=ScriptedModel(verbatim),
        profile=Profile(persona="You are a nurse.", tools=(transfer,), agents=agents),
    )


async def ask(agent, **options):
    tokens = []
    turn = await agent.chat(
        QUESTION, user_id="ana", thread_id="t", on_token=tokens.append, **options
    )
    await agent.engine.flush()
    return turn, tokens


async def transcript(agent):
    return [entry["text"] for entry in await agent.threads("ana").transcript("t")]


@pytest.mark.parametrize("wait", [True, False])
async def test_a_second_agent_has_the_memories_and_its_reply_is_the_turns(settings, wait):
    second = ScriptedModel(calls_tool("note_allergy"), ADVICE)
    async with clinic(
        settings, lambda _: create_agent(second, [note_allergy])
    ).connected() as agent:
        await agent.memory("ana").add("Takes warfarin", pinned=True)
        turn, tokens = await ask(agent, wait=wait)
        assert "Takes warfarin" in second.prompts[0][0].text
        assert len(tokens) > 1 and "".join(tokens) == turn.reply == ADVICE
        assert turn.remembered[0]["text"] == "Is allergic to aspirin" and not turn.warnings
        assert await transcript(agent) == [QUESTION, ADVICE]
        [found] = await agent.memory("ana").conversations.search("ibuprofen")
        assert found["assistant"] == ADVICE
        assert len(agent.engine.model.prompts) == len(agent.model.prompts) == 1

        await agent.chat("Thanks", user_id="ana", thread_id="t")
        assert await transcript(agent) == [QUESTION, ADVICE, "Thanks", "From the first agent."]
        assert agent.model.prompts[-1][1].text == QUESTION  # no memories were saved into it


@pytest.mark.parametrize("then", ["catch_up", END])
async def test_a_plain_nodes_reply_is_sent_and_logged_but_not_its_other_calls(settings, then):
    async def triage(state):
        await ScriptedModel("urgent").ainvoke(state["messages"])
        return {"messages": [AIMessage("Call an ambulance.")]}

    first = calls_tool("transfer", to="triage")
    first.content = "One moment."
    agent = clinic(settings, first=first)
    agent.builder.add_node(triage).add_edge("triage", then)
    async with agent.connected():
        turn, tokens = await ask(agent)
        assert "".join(tokens) == turn.reply == "One moment.\n\nCall an ambulance."
        assert await transcript(agent) == [QUESTION, turn.reply]
        await agent.tidy()  # a turn that skips the memory nodes leaves its message queued
        assert await agent.memory("ana").conversations.search("ambulance")


async def test_a_node_after_respond_adds_to_the_one_reply(settings):
    agent = clinic(settings, first="Rest.")
    agent.builder.add_node("warn", lambda state: {"messages": [AIMessage("See a doctor.")]})
    agent.builder.add_edge("catch_up", "warn")
    async with agent.connected():
        turn, tokens = await ask(agent)
        assert "".join(tokens) == turn.reply == "Rest.\n\nSee a doctor."
        await agent.chat("Thanks", user_id="ana", thread_id="t")
        assert (await transcript(agent))[:3] == [QUESTION, turn.reply, "Thanks"]


async def test_a_subgraph_streams_its_reply_and_not_what_its_tools_ask_a_model(settings):
    @tool
    async def look_up() -> str:
        """Look a drug up."""
        return (await ScriptedModel("Internal notes.").ainvoke("ibuprofen")).text

    agent = clinic(settings)
    subgraph = create_agent(ScriptedModel(calls_tool("look_up"), ADVICE), [look_up])
    agent.builder.add_node("pharmacist", subgraph).add_edge("pharmacist", "catch_up")
    async with agent.connected():
        _, tokens = await ask(agent)
        assert len(tokens) > 1 and "".join(tokens) == ADVICE
        assert await transcript(agent) == [QUESTION, ADVICE]


@pytest.mark.parametrize("in_profile", [True, False])
async def test_middleware_on_the_second_agent_makes_no_second_thread(settings, in_profile):
    agent, second = clinic(settings), ScriptedModel(ADVICE)
    pharmacist = create_agent(second, middleware=[MemoryMiddleware(agent.engine)])
    if in_profile:
        profile = replace(agent.profile, agents={"pharmacist": lambda _: pharmacist})
        agent.builder = build(agent.engine, profile, agent.model, settings)
    else:
        agent.builder.add_node("pharmacist", pharmacist).add_edge("pharmacist", "catch_up")
    async with agent.connected():
        await agent.memory("ana").add("Takes warfarin", pinned=True)
        await ask(agent)
        assert "".join(m.text for m in second.prompts[0]).count("Takes warfarin") == 1
        assert [thread["id"] for thread in await agent.threads("ana").list()] == ["t"]
        assert await transcript(agent) == [QUESTION, ADVICE]
        assert len(agent.engine.model.prompts) == 1

        await agent.threads("ana").delete("t")
        assert await agent.memory("ana").conversations.search("ibuprofen") == []
        assert [saved async for saved in agent.engine.checkpointer.alist(None)] == []


async def test_a_hand_off_to_no_node_fails_that_call_alone(settings):
    async with clinic(settings).connected() as agent:
        turn, _ = await ask(agent)
        assert turn.reply == "From the first agent."
        assert agent.model.prompts[-1][-1].text == "Error: The tool failed."


async def test_the_second_agent_can_be_stopped(settings):
    stop = asyncio.Event()

    async def hang(prompt):
        stop.set()
        await asyncio.Event().wait()

    async with clinic(settings, lambda _: create_agent(ScriptedModel(hang))).connected() as agent:
        turn, _ = await ask(agent, stop=stop)
        assert turn.incomplete == "stopped"
        assert (await agent.threads("ana").transcript("t"))[-1]["incomplete"] == "stopped"


class BadRequest(Exception):
    status_code = 400


class Triage(BaseModel):
    urgent: bool
    advice: str


@pytest.mark.parametrize(
    "script",
    [
        [{"urgent": True, "advice": "Rest"}],
        [
            BadRequest("No response_format."),
            'Here:\n```json\n{\n"urgent": true, "advice": "Rest"}\n```',
        ],
    ],
)
async def test_a_structured_reply_is_parsed_and_the_turn_is_remembered(start, script):
    agent = await start(verbatim, reply=ScriptedModel(*script))
    turn = await agent.chat("I have asthma", user_id="ana", thread_id="t", response_format=Triage)
    assert (turn.structured, turn.warnings) == (Triage(urgent=True, advice="Rest"), [])
    assert agent.model.options[0]["response_format"]["json_schema"]["name"] == "Triage"
    assert '"urgent"' in agent.model.prompts[-1][0].text
    assert await texts(agent) == ["I have asthma"]
    assert await transcript(agent) == ["I have asthma", turn.reply]


async def test_a_reply_that_does_not_fit_is_kept_as_text_with_a_warning(start):
    agent = await start(reply='{"urgent": true}')
    turn = await agent.chat("Hello", user_id="ana", response_format=Triage)
    assert (turn.reply, turn.structured) == ('{"urgent": true}', None)
    assert turn.warnings == ["The reply does not fit Triage. advice: Field required."]


async def test_the_second_agent_is_asked_for_the_structured_reply(settings):
    second = ScriptedModel({"urgent": False, "advice": ADVICE})
    async with clinic(settings, lambda _: create_agent(second)).connected() as agent:
        turn, _ = await ask(agent, response_format=Triage)
        assert '"urgent"' in second.prompts[0][0].text and turn.structured.advice == ADVICE


async def test_the_second_agent_has_the_turns_instructions_and_one_note_on_memories(settings):
    second = ScriptedModel(ADVICE)
    async with clinic(settings, lambda _: create_agent(second)).connected() as agent:
        await agent.memory("ana").add("Takes warfarin", pinned=True)
        await ask(agent, instructions="Answer in French.")
        prompt = second.prompts[0][0].text
        assert "Answer in French." in prompt and prompt.count(HOW_TO_USE) == 1


@pytest.mark.parametrize("with_history", [True, False])
async def test_the_second_agent_can_hand_the_turn_back(settings, with_history):
    @tool
    def hand_back(runtime: Run) -> Command:
        """Hand back."""
        history = runtime.state["messages"] if with_history else []
        messages = [*history, ToolMessage("Not for me.", tool_call_id=runtime.tool_call_id)]
        return Command(goto="respond", graph=Command.PARENT, update={"messages": messages})

    second = create_agent(ScriptedModel(calls_tool("hand_back")), [hand_back])
    async with clinic(settings, lambda _: second).connected() as agent:
        await agent.memory("ana").add("Takes warfarin", pinned=True)
        await ask(agent)
        assert await transcript(agent) == [QUESTION, "From the first agent."]
        _, question, *_, last = agent.model.prompts[-1]
        assert question.text == QUESTION
        assert last.text == ("Not for me." if with_history else "Done.")


async def test_the_second_agents_own_structured_response_is_the_reply(settings):
    model = ScriptedModel(calls_tool("Triage", urgent=False, advice=ADVICE))
    second = create_agent(model, response_format=ToolStrategy(Triage))
    async with clinic(settings, lambda _: second).connected() as agent:
        turn, tokens = await ask(agent, response_format=Triage)
        assert turn.structured.advice == ADVICE
        assert await transcript(agent) == [QUESTION, "".join(tokens)]


async def test_a_hand_off_after_a_pause_has_the_background_memories_too(start):
    @tool
    def transfer_if_agreed() -> Command:
        """Hand off."""
        interrupt("May I?")
        return Command(goto="pharmacist")

    second = ScriptedModel(ADVICE)
    agents = {"pharmacist": lambda _: create_agent(second)}
    profile = Profile(persona="You are a nurse.", tools=(transfer_if_agreed,), agents=agents)
    agent = await start(reply=calls_tool("transfer_if_agreed"), profile=profile)
    await agent.memory("ana").add("Keeps three goats")
    await ask(agent)
    await agent.resume("Yes", user_id="ana", thread_id="t")
    assert "Keeps three goats" in second.prompts[0][0].text
    assert await transcript(agent) == [QUESTION, ADVICE]
