import asyncio

import pytest
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool

from errors import BadInput, NotFound, Unavailable
from graph.agent import open_agent
from graph.profile import Profile
from graph.testing import ScriptedModel, calls_tool
from state.context import Context
from tests.scripts import ROOT, proposes, texts, verbatim


async def test_a_new_thread_knows_what_an_old_one_was_told(settings):
    async with open_agent(settings) as agent:
        await agent.chat("I keep bees", user_id="ana", thread_id="t1")
        assert "I keep bees" in (await agent.chat("What do I keep?", user_id="ana")).reply
        assert "bees" not in (await agent.chat("What do I keep?", user_id="bo")).reply


async def test_only_the_reply_is_streamed_and_memories_stay_out_of_the_history(start):
    agent, tokens = await start(proposes("Is an apiarist with bees"), reply="One two three"), []
    await agent.chat("I keep bees", user_id="ana", on_token=tokens.append)
    assert tokens == ["One", " two", " three"]
    await agent.chat("How are my bees?", user_id="ana", thread_id="t")
    await agent.chat("Thanks", user_id="ana", thread_id="t")
    _, first, second = agent.model.prompts
    assert "apiarist" in first[0].text
    assert [m.text for m in second[1:]] == ["How are my bees?", "One two three", "Thanks"]


async def test_per_turn_fields_do_not_leak(start):
    agent = await start("not JSON", verbatim)
    say = lambda text: agent.chat(text, user_id="ana", thread_id="t")  # noqa: E731
    assert (await say("I keep bees")).warnings
    second = await say("I own a kayak")
    assert (len(second.remembered), second.warnings) == (2, [])
    third = await say("Thanks!")
    assert (third.remembered, third.warnings) == ([], [])


async def test_the_prompt_is_bounded_the_summary_is_rare_and_the_transcript_is_whole(start):
    agent = await start("A summary.")
    for n in range(40):
        await agent.chat(f"Message {n}", user_id="ana", thread_id="t", remember=False)
    assert max(map(len, agent.model.prompts)) == 24
    assert len(agent.engine.model.prompts) == 5
    assert len(await agent.threads("ana").transcript("t")) == 80
    assert (await agent.threads("ana").checkpoints("t"))[-1]["summary"] == "A summary."


async def test_a_failed_summary_is_made_at_the_next_turn(start):
    agent = await start(RuntimeError("429"), "A summary.")
    for n in range(13):
        turn = await agent.chat(f"Message {n}", user_id="ana", thread_id="t", remember=False)
        assert bool(turn.warnings) == (n == 11)
    assert "Message 0" in agent.engine.model.prompts[1][1].text


async def test_turns_at_once_on_one_thread_run_in_order(start):
    agent = await start(verbatim)
    await asyncio.gather(
        *(agent.chat(f"I own {n} cats", user_id="ana", thread_id="t") for n in range(4))
    )
    assert [len(prompt) for prompt in agent.model.prompts] == [2, 4, 6, 8]


async def test_a_deleted_thread_starts_afresh_and_its_memories_stay(start):
    agent = await start(verbatim)
    await agent.chat("I keep bees", user_id="ana", thread_id="t")
    with pytest.raises(NotFound):
        await agent.threads("bo").delete("t")
    await agent.threads("ana").delete("t")
    assert await agent.threads("ana").list() == []
    await agent.chat("Hi", user_id="ana", thread_id="t")
    assert len(agent.model.prompts[-1]) == 2
    assert await texts(agent) == ["I keep bees"]


async def test_the_bare_graph_refuses_another_users_thread_and_leaves_it_unchanged(start):
    agent, config = await start(), {"configurable": {"thread_id": "shared"}}

    def say(text, context):
        return agent.graph.ainvoke({"messages": [HumanMessage(text)]}, config, context=context)

    await say("Mine", Context("ana"))
    with pytest.raises(BadInput, match="another user"):
        await say("Intruding", Context("bo"))
    with pytest.raises(BadInput, match="No user id"):
        await say("Nameless", None)
    state = await say("Again", Context("ana"))
    assert [m.text for m in state["messages"]] == ["Mine", "OK.", "Again", "OK."]


async def test_a_turn_cancelled_in_a_tool_leaves_a_valid_thread(start):
    called = asyncio.Event()

    @tool
    async def slow() -> str:
        """Never ends."""
        called.set()
        await asyncio.Event().wait()

    agent = await start(reply=ScriptedModel(calls_tool("slow"), "OK."), profile=Profile("", [slow]))
    turn = asyncio.create_task(agent.chat("Go", user_id="ana", thread_id="t"))
    await called.wait()
    turn.cancel()
    await asyncio.wait([turn])
    await agent.chat("Hello?", user_id="ana", thread_id="t")
    assert [m.type for m in agent.model.prompts[-1][1:]] == ["human", "ai", "tool", "ai", "human"]


async def test_a_message_whose_reply_failed_is_remembered_at_the_next_turn(start):
    agent = await start(verbatim, reply=ScriptedModel(RuntimeError("down"), "OK."))
    with pytest.raises(Unavailable, match="down"):
        await agent.chat("I keep bees", user_id="ana")
    await agent.chat("Hello", user_id="ana")
    assert await texts(agent) == ["I keep bees"]


async def test_content_blocks_and_broken_characters(start):
    agent = await start(verbatim)
    await agent.chat([{"type": "text", "text": "My dog is Pi\0p "}, "\ud83d"], user_id="ana")
    assert await texts(agent) == ["My dog is Pip \ufffd"]


@pytest.mark.parametrize(
    ("message", "options", "cause"),
    [
        (" \n", {}, "empty"),
        ([], {}, "empty"),
        (None, {}, "must be text"),
        ("x" * 100_001, {}, "limit is 100,000"),
        ("Hi", {"user_id": "u" * 257}, "limit is 256"),
        ("Hi", {"user_id": ""}, "user id is empty"),
        ("Hi", {"user_id": None}, "must be a string"),
        ("Hi", {"user_id": "a\0"}, "NUL"),
        ("Hi", {"thread_id": ""}, "thread id is empty"),
        ("Hi", {"fields": {"summary": "x"}}, "no state field"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_bad_input_is_refused_before_any_call(start, message, options, cause):
    agent = await start()
    with pytest.raises(BadInput, match=cause):
        await agent.chat(message, **{"user_id": "ana", **options})
    assert agent.model.prompts == []


async def test_the_readme_draws_this_graph(start):
    drawn = (await start()).graph.get_graph().draw_mermaid(with_styles=False)
    for readme in ROOT.glob("README*.md"):
        assert drawn.strip().expandtabs(2) in readme.read_text("utf-8")
