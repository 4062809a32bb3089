import pytest
from pydantic import SecretStr

from examples.shop import comparison
from examples.shop.comparison import HISTORY, OFF, RECOLLECT, STORIES, measure
from examples.shop.demo import demo

SHORT = {
    "facts": [
        {"say": "My dog is called Biscuit.", "ask": "What is my dog called?", "needs": "Biscuit"},
        # The stand-in keeps only statements, so Recollect misses this one.
        {"say": "Is 193 cm tall?", "ask": "What is 17 times 3?", "needs": "193"},
    ],
    "things": ["kettle", "tent", "lamp", "chair", "scale", "stand"],
    "chatter": ["What does the {} weigh?", "How much is the {}?"],
}


async def test_the_demo_plays_with_no_model_and_leaves_no_data(
    settings, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(comparison, "STORIES", {"Short": SHORT})
    database = tmp_path / "real.db"
    await demo(settings.model_copy(update={"database_url": SecretStr(f"sqlite:///{database}")}))
    shown = capsys.readouterr().out
    assert "a scripted model" in shown
    assert "added     Bought the pour-over kettle." in shown
    assert '"because": "买了双人帐篷。"' in shown
    assert "recalled  Refund" in shown
    assert shown.index("an operator: yes") < shown.index("Refunded 260 yuan")
    assert shown.count("Error:") == 1  # Li asks for Ana's order
    assert "warning" not in shown
    assert "Recollect missed: What is 17 times 3?" in shown
    assert not database.exists()


async def test_the_comparison_counts_what_each_way_sends(settings):
    off, history, ours = [await measure(settings, SHORT, way) for way in (OFF, HISTORY, RECOLLECT)]
    assert (len(off.missed), history.missed, ours.missed) == (2, [], ["What is 17 times 3?"])
    bare = off.question_tokens[0]
    assert bare < history.question_tokens[0]
    assert bare < ours.question_tokens[0] < bare + settings.memory_tokens
    assert off.calls == history.calls == 16 < ours.calls


@pytest.mark.parametrize("language", STORIES)
def test_only_its_own_fact_can_answer_a_question(language):
    story = STORIES[language]
    for fact in story["facts"]:
        holders = [text for _, text, _ in comparison._turns(story) if fact["needs"] in text]
        assert holders == [fact["say"]]
