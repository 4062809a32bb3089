import pytest
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from graph.testing import ScriptedModel
from memory.language.text import count_tokens
from nodes.summarize import summarize
from nodes.window import tokens, window
from settings import Limits


def thread(turns):
    pairs = (
        (HumanMessage(f"q{n}", id=f"q{n}"), AIMessage(f"a{n}", id=f"a{n}")) for n in range(turns)
    )
    return [message for pair in pairs for message in pair]


async def test_a_full_window_is_folded_down_to_half():
    model = ScriptedModel("New summary.")
    update = await summarize(
        {"messages": thread(12), "summary": "Old."}, model=model, limits=Limits()
    )
    assert update["summary"] == "New summary."
    assert [m.id for m in update["messages"]] == [m.id for m in thread(6)]
    assert all(part in model.prompts[0][1].text for part in ("Old.", "q0", "a5"))


async def test_a_failed_or_empty_summary_drops_nothing():
    for step in (RuntimeError("429"), "<think>hm</think>"):
        update = await summarize(
            {"messages": thread(12)}, model=ScriptedModel(step), limits=Limits()
        )
        assert list(update) == ["warnings"]


async def test_a_rambling_summary_is_cut():
    model = ScriptedModel("很长" * 5000)
    update = await summarize({"messages": thread(12)}, model=model, limits=Limits())
    assert 390 < count_tokens(update["summary"]) <= 400


def parallel_calls():
    return AIMessage("", tool_calls=[{"name": "t", "args": {}, "id": id_} for id_ in "xy"])


def test_the_window_is_cut_between_turns_never_between_tool_results():
    results = [ToolMessage("word " * 400, tool_call_id="x"), ToolMessage("b", tool_call_id="y")]
    messages = [HumanMessage("q"), parallel_calls(), *results, AIMessage("a"), HumanMessage("now")]
    assert window(messages, Limits(window_tokens=200)) == messages[-1:]
    assert window(messages, Limits(window_tokens=2000)) == messages


def test_a_question_larger_than_the_window_is_still_sent():
    question = HumanMessage("word " * 5000)
    assert window([*thread(2), question], Limits(window_tokens=100)) == [question]


def test_chinese_is_not_undercounted():
    messages = [HumanMessage("字" * 3000), AIMessage("好"), HumanMessage("然后呢")]
    assert window(messages, Limits(window_tokens=1000)) == messages[-1:]


def test_a_turn_that_failed_after_its_tools_keeps_the_calls_but_not_the_results():
    result = ToolMessage("What the provider refused", tool_call_id="x")
    sent = window([HumanMessage("q"), parallel_calls(), result, HumanMessage("again")], Limits())
    assert [m.type for m in sent] == ["human", "ai", "tool", "tool", "ai", "human"]
    assert [m.text for m in sent[2:4]] == ["The call succeeded.", "The call was interrupted."]


@pytest.mark.parametrize(
    "reply",
    [[], [AIMessage(" ")], [AIMessage("Well", response_metadata={"incomplete": "filtered"})]],
)
async def test_a_turn_with_no_usable_reply_is_neither_resent_nor_summarised(reply):
    failed = [HumanMessage("unwanted " * 5000, id="failed"), *reply]
    assert window([*thread(2), *failed, HumanMessage("now")], Limits())[:-1] == thread(2)

    model = ScriptedModel("Summary.")
    update = await summarize({"messages": [*failed, *thread(12)]}, model=model, limits=Limits())
    assert update["messages"][0].id == "failed"
    assert "unwanted" not in model.prompts[0][1].text


def test_media_is_charged_and_reasoning_is_not():
    assert tokens(AIMessage([{"type": "reasoning", "encrypted_content": "x" * 9000}])) < 10
    assert tokens(HumanMessage([{"type": "image_url", "image_url": {"url": "data:,"}}])) > 800


def test_two_replies_in_a_row_are_sent_as_one():
    messages = [HumanMessage("q"), AIMessage("a"), AIMessage("b"), HumanMessage("now")]
    assert [m.text for m in window(messages, Limits())] == ["q", "a\n\nb", "now"]
