"""Claude refuses a thinking block if anything before it has changed."""

import pytest
from langchain_core.tools import tool
from langgraph.types import Command
from typing_extensions import TypedDict

from graph.profile import Profile
from tests.providers.claude import claude, claude_reply, thinking_sent
from tests.providers.rig import at_claude, chatting


async def test_a_thread_goes_on_after_its_memories_change(streamed):
    async with chatting(claude, streamed=streamed, at=at_claude) as chat:
        for fact in ("I keep bees", "I have a dog", "I live in Leeds"):
            assert (await chat.say(fact)).reply == "Done."
            last = chat.requests[-1]
            assert thinking_sent(last)[-1][0] == len(last["messages"]) - 2  # this turn's is kept
            await chat.agent.memory("ana").add(fact)


async def test_after_the_last_round_the_tools_stay_but_cannot_be_called():
    async with chatting(claude, at=at_claude, tool_rounds=1) as chat:
        assert (await chat.say()).reply == "Done."
    assert len(chat.requests) == 2


async def test_a_system_prompt_that_changes_within_a_turn_costs_only_the_thinking():
    class Paid(TypedDict, total=False):
        paid: int

    @tool
    def pay(amount: int) -> Command:
        """Pay an amount."""
        return Command(update={"paid": amount})

    async with chatting(claude, at=at_claude, profile=Profile("", tools=[pay], state=Paid)) as chat:
        assert (await chat.say()).reply == "Done."
    first, second = chat.requests
    assert first["system"] != second["system"] and not thinking_sent(second)


@pytest.mark.filterwarnings("ignore:.*version=.v3")
async def test_thinking_from_the_event_protocol_is_dropped_too():
    async with chatting(claude, at=at_claude) as chat:
        for fact in ("I keep bees", "I have a dog"):
            assert (await (await chat.events()).output())["messages"][-1].text == "Done."
            await chat.agent.memory("ana").add(fact)


async def test_a_stream_that_closes_early_is_cut_off():
    def closing(request):
        return iter(list(claude_reply(request, [{"type": "text", "text": "Once upon"}]))[:-3])

    async with chatting(closing, at=at_claude) as chat:
        turn = await chat.say()
    assert (turn.reply, turn.incomplete, chat.tokens) == ("Once upon", "cut", ["Once upon"])


async def test_extraction_is_bounded_though_the_client_defaults_to_the_models_maximum():
    async with chatting(claude, at=at_claude, extracts=True) as chat:
        await chat.say("I keep bees")
    assert chat.requests[0]["max_tokens"] > chat.requests[-1]["max_tokens"] == 8000
