"""What LangGraph lets a caller put into a thread: several messages, state, and content blocks."""

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage

from errors import BadInput, Unavailable
from graph.testing import ScriptedModel
from state.context import Context
from tests.habits.desk import transcript
from tests.scripts import texts, verbatim

HEAD = {"configurable": {"thread_id": "t"}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def run(agent, *messages, **context):
    given = {"messages": list(messages)} if messages else None
    return agent.graph.ainvoke(given, HEAD, context=Context("ana", **context))


def last_prompt(agent):
    return "\n".join(message.text for message in agent.model.prompts[-1])


async def test_every_message_of_an_input_is_seen_logged_and_remembered(start):
    agent, said = await start(verbatim), [f"I own {n} cats" for n in range(14)]
    state = await run(agent, *said)
    assert all(text in last_prompt(agent) for text in said)
    assert await transcript(agent) == [*said, "OK."]
    assert [change["text"] for change in state["remembered"]] == said
    await run(agent, "Thanks")
    assert said[0] in agent.model.prompts[-1][1].text


async def test_an_input_of_several_messages_can_be_retried_whole(start):
    agent = await start(reply=ScriptedModel(RuntimeError("down"), RuntimeError("down"), "OK."))
    given = [("user", "Refused"), *(HumanMessage(text, id=text) for text in ("One", "Two"))]
    for messages in (given[:1], given[1:]):
        with pytest.raises(Unavailable):
            await run(agent, *messages)
    await run(agent, *given[1:])
    assert agent.model.prompts[-1][-1].text.endswith("One\n\nTwo")
    assert await transcript(agent) == ["Refused", "One", "Two", "OK."]


async def test_a_system_message_lasts_and_one_with_its_id_replaces_it(start):
    agent = await start(verbatim, window_turns=2, summary_every=1)
    await run(agent, SystemMessage("Be brief."), SystemMessage("Page: cart", id="page"), "Hi")
    await run(agent, SystemMessage("Be brief."), "Hello")
    await run(agent, "Thanks", SystemMessage("Page: checkout", id="page"))
    system, *others = agent.model.prompts[-1]
    assert (system.text.count("Be brief."), system.text.count("Page: c")) == (1, 1)
    assert "checkout" in system.text and all(message.type != "system" for message in others)
    assert "brief" not in str([await transcript(agent), await texts(agent)])


@pytest.mark.parametrize("old", [False, True])
async def test_a_colleague_takes_over_with_update_state(start, old):
    agent = await start(verbatim)
    if old:
        await run(agent, "Hello")
    await agent.graph.aupdate_state(HEAD, {"messages": [AIMessage("Sam here. Which order?")]})
    await agent.graph.aupdate_state(HEAD, {"messages": [HumanMessage("I ordered a kayak")]})
    await agent.graph.aupdate_state(HEAD, {"messages": [AIMessage("It ships today.")]})
    await run(agent, "Thanks")
    assert "It ships today." in last_prompt(agent)
    expected = ["Sam here. Which order?", "I ordered a kayak", "It ships today.", "Thanks", "OK."]
    assert await transcript(agent) == ["Hello", "OK."] * old + expected
    assert await texts(agent) == ["I ordered a kayak"]


async def test_a_colleague_writes_into_a_thread_of_the_python_api(start):
    agent = await start()
    config = {"configurable": {"thread_id": agent.threads("ana").checkpoint_id("t")}}
    await agent.graph.aupdate_state(config, {"messages": [AIMessage("Sam here. Your order?")]})
    await agent.chat("Hello", user_id="ana", thread_id="t")
    assert "Sam here. Your order?" in last_prompt(agent)
    assert await transcript(agent) == ["Sam here. Your order?", "Hello", "OK."]


async def test_a_message_put_on_a_new_thread_is_answered_by_a_run_with_no_input(start):
    agent = await start(verbatim)
    await agent.graph.aupdate_state(HEAD, {"messages": [HumanMessage("I keep bees")]})
    assert (await run(agent))["messages"][-1].text == "OK."
    assert await texts(agent) == ["I keep bees"]


@pytest.mark.parametrize(
    "messages", [[AIMessage("Hi")], [SystemMessage("Hi")], [" "], ["x" * 100_001, "Hi"]]
)
async def test_an_input_that_cannot_be_answered_is_refused(start, messages):
    agent = await start()
    with pytest.raises(BadInput):
        await run(agent, *messages)
    assert agent.model.prompts == []


async def test_a_message_with_only_an_image_is_answered(start):
    agent = await start(verbatim)
    turn = await agent.chat([IMAGE], user_id="ana", thread_id="t")
    assert (turn.reply, turn.warnings, turn.remembered) == ("OK.", [], [])
    assert IMAGE in agent.model.prompts[-1][-1].content
    assert await transcript(agent) == ["", "OK."]


async def test_text_blocks_are_not_glued_together(start):
    agent = await start(verbatim)
    await agent.chat(["I keep bees", IMAGE, "I row"], user_id="ana", thread_id="t")
    assert (await transcript(agent))[0] == "I keep bees\nI row"
    assert agent.engine.model.prompts[0][-1].text == "I keep bees\nI row"
    assert (await agent.chat(["About my", "bees"], user_id="ana")).recalled
