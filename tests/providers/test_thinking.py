"""<think> text, which some servers leave in the reply."""

import hypothesis
import pytest
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from graph.agent import open_agent
from graph.testing import ScriptedModel
from memory import ThinkingFilter, without_thinking
from state.context import Context
from tests.model_server import Reply, model_server
from tests.providers.rig import Chat, chatting, in_turn

TAGGED = Reply("\n<th", "ink>secret ", "plan</thi", "nk>\n\nHello ", "there <", "3")
NO_OPENER = Reply("secret ", "plan</thi", "nk>\n\nHello ", "there <", "3")
ANSWER = "Hello there <3"


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("<think>a</think>\nb", "b"),
        ("a</think>b", "b"),
        ("<think>a", ""),
        ("a <think>b</think>c<think>d</think>", "a c"),
        ("<think>```a```</think>b", "b"),
        ("Write `<think>` and `</think>`.", "Write `<think>` and `</think>`."),
        ("1 < 2 <thin", "1 < 2 <thin"),
    ],
)
def test_what_is_thinking(reply, shown):
    assert without_thinking(reply) == shown


@hypothesis.settings(derandomize=True, deadline=None)
@hypothesis.given(
    st.lists(st.sampled_from(["<think>", "</think>", "<", "`", "a", " ", "茶"])), st.integers(1, 9)
)
def test_where_the_chunks_break_makes_no_difference(parts, size):
    reply, stream = "".join(parts), ThinkingFilter()
    shown = [stream.add(reply[at : at + size]) for at in range(0, len(reply), size)]
    shown.append(stream.add("", last=True))
    assert stream.answer == without_thinking(reply)
    assert stream.lacked_opener or "".join(shown) == stream.answer


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        (TAGGED, {}),
        (NO_OPENER, {"model": "Qwen/Qwen3-30B-A3B-Thinking-2507"}),
        (NO_OPENER, {"model_thinks_first": True}),
    ],
)
async def test_thinking_reaches_neither_the_stream_nor_the_transcript(reply, options, streamed):
    async with chatting(in_turn(reply), streamed=streamed, **options) as chat:
        assert (await chat.say()).reply == ANSWER
        assert chat.tokens == (["Hello ", "there ", "<3"] if streamed else [])
        assert (await chat.transcript())[-1]["text"] == ANSWER


async def test_a_model_that_leaves_out_the_opener_is_known_after_one_reply():
    async with chatting(in_turn(NO_OPENER)) as chat:
        assert (await chat.say()).reply == ANSWER
        await chat.say()
        assert "".join(chat.tokens) == ANSWER
        assert "secret" not in str(await chat.transcript()) + str(chat.requests)


async def test_a_wrong_guess_holds_back_one_reply():
    async with chatting(in_turn(Reply("Hello ", "there")), model="qwen3:8b") as chat:
        for tokens in (["Hello there"], ["Hello ", "there"]):
            await chat.say()
            assert chat.tokens == tokens


async def test_nothing_is_held_back_from_a_server_that_sends_thoughts_apart():
    apart = Reply("Hello ", "there", reasoning="secret plan")
    async with chatting(in_turn(apart), model="qwen3:8b") as chat:
        await chat.say()
        assert chat.tokens == ["Hello ", "there"]


async def test_thinking_that_is_cut_off_is_not_taken_for_the_reply(streamed):
    cut = in_turn(Reply("secret ", "plan", finish="length"))
    async with chatting(cut, streamed=streamed, model_thinks_first=True) as chat:
        turn = await chat.say()
        assert (turn.reply, turn.incomplete, chat.tokens) == ("", "cut", [])


@pytest.mark.parametrize("reply", [TAGGED, NO_OPENER])
async def test_nor_does_it_reach_the_summary(reply):
    async with chatting(in_turn(reply), extracts=True, window_turns=2, summary_every=1) as chat:
        for _ in range(3):
            await chat.say()
    last = [request for request in chat.requests if "tools" in request][-1]
    assert ANSWER.removesuffix(" <3") in last["messages"][0]["content"]
    assert "secret" not in str(chat.requests)


@pytest.mark.parametrize("disable_streaming", [False, True])
async def test_any_model_is_filtered_in_langgraphs_messages_stream(settings, disable_streaming):
    model = ScriptedModel(AIMessage([{"type": "text", "text": "<think>a secret</think> Hi there"}]))
    model.disable_streaming = disable_streaming
    async with open_agent(settings, model=model) as agent:
        events = agent.graph.astream(
            {"messages": [("user", "Hello")]},
            {"configurable": {"thread_id": "t"}},
            context=Context("ana"),
            stream_mode="messages",
        )
        assert "".join([chunk.text async for chunk, _ in events]) == "Hi there"


@pytest.mark.filterwarnings("ignore:.*version=.v3")
@pytest.mark.parametrize("scripted", [False, True])
@pytest.mark.parametrize(("reply", "thinks_first"), [(TAGGED, False), (NO_OPENER, True)])
async def test_and_in_its_event_protocol(reply, thinks_first, scripted, settings):
    """OpenAI's client reports chunks as well as events, and the scripted one only events."""
    with model_server(in_turn(reply)) as (server, _):
        where = {"model": "m", "openai_base_url": server["OPENAI_BASE_URL"]}
        settings = settings.model_copy(update={**where, "model_thinks_first": thinks_first})
        model = ScriptedModel("".join(reply.pieces)) if scripted else None
        async with open_agent(settings, model=model) as agent:
            stream = await Chat(agent, [], [], True).events()
            events = [event async for event in stream]
    messages = [event["params"]["data"][0] for event in events if event["method"] == "messages"]
    assert "".join(message.get("delta", {}).get("text", "") for message in messages) == ANSWER
    assert "secret" not in str(events)
