import pytest
from langchain_core.messages import HumanMessage

from graph.testing import ScriptedModel, runtime_for
from memory import MemoryEngine
from nodes.should_remember import should_remember

BEES = '{"text": "Keeps bees", "quote": "I keep bees", "kind": "fact"}'


async def decide(model, text="I keep bees", **context):
    state, runtime = {"messages": [HumanMessage(text)]}, runtime_for("ana", **context)
    return await should_remember(state, runtime, engine=MemoryEngine(model=model))


@pytest.mark.parametrize(
    "answer",
    [
        f'{{"memories": [{BEES}]}}',
        f'<think>Is {{"memories": []}} right?</think>\n{{"memories": [{BEES}]}}',
        f'Here it is:\n```json\n{{"memories": [{BEES}]}}\n```',
        f"[{BEES}]",
        f"If nothing, [] would do.</think>[{BEES}]",
        f'[{BEES[:-1]}, "importance": "high", "date": "soon", "entities": null}}]',
    ],
)
async def test_one_call_is_read_however_it_is_wrapped(answer):
    model = ScriptedModel(answer)
    update = await decide(model)
    assert [m["text"] for m in update["proposals"]["memories"]] == ["Keeps bees"]
    assert len(model.prompts) == 1


@pytest.mark.parametrize(
    "answer",
    [
        '{"memories": [{"text": "Keeps bees", "entities": [], "quo',
        '{"type": "object", "properties": {"memories": {"type": "array"}}}',
        "{}",
        '{"facts": [{"text": "Keeps bees"}], "forget": []}',
        '{"memories": [{"text": "…", "quote": "…", "kind": "fact"}]}',
        "",
        "Nice bees!",
        "<think>[]",
    ],
)
async def test_an_unreadable_reply_never_means_nothing_to_remember(answer):
    update = await decide(ScriptedModel(answer))
    assert "proposals" not in update
    assert "could not be read" in update["warnings"][0]


async def test_small_talk_and_remember_false_cost_no_call():
    model = ScriptedModel()
    assert "proposals" not in await decide(model, "Thanks!")
    assert "proposals" not in await decide(model, remember=False)
    assert model.prompts == []


async def test_with_no_model_statements_are_kept_word_for_word():
    update = await decide(
        None, "I have a cat. She is three. What should I feed her? My PIN is 4821."
    )
    assert [m["text"] for m in update["proposals"]["memories"]] == ["I have a cat. She is three."]
