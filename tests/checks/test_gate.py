import json

import pytest

from evals.gate import OFFERS, labelled, report
from memory.writing.gate import worth_a_call

TUNING = labelled("tuning")
# The rules cannot see a fact that is only implied. docs/evaluation.md gives this as a limit.
KNOWN_MISSES = {"Which vet in Bristol is good for an elderly cat?", "扁平足穿什么跑鞋"}


def test_whatever_may_hold_a_fact_passes():
    texts = [text for messages in TUNING.values() for text in messages["pass"]]
    assert {text for text in texts if not worth_a_call(text)} == KNOWN_MISSES


@pytest.mark.parametrize("language", TUNING)
@pytest.mark.parametrize("offered", [False, True])
def test_most_small_talk_and_trivia_is_skipped(language, offered):
    texts, asked = TUNING[language]["skip"], OFFERS[language] if offered else ""
    assert sum(worth_a_call(text, asked=asked) for text in texts) < 0.1 * len(texts)


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("Are you vegetarian?", "Yes"),
        ("Do you eat meat? How can I help?", "no thanks"),
        ("Let me know if you are vegetarian.", "yep"),
        ("Where do you live?", "Nice."),
        ("When do you like to run?", "Morning"),
        ("Shall I always use metric?", "👍"),
        ("Can I help by booking your usual window seat?", "Yes"),
        ("你吃辣吗？", "不"),
        ("需要我以后都为你推荐素食吗？", "好的"),
    ],
)
def test_a_small_word_counts_only_as_an_answer(asked, answer):
    assert worth_a_call(answer, asked=asked)
    assert not worth_a_call(answer, asked="Is there anything else I can help with?")


def test_a_short_answer_is_not_taken_for_a_request():
    assert worth_a_call("Fix bikes", asked="What do you do?")
    assert worth_a_call("翻译", asked="你做什么工作？")
    assert worth_a_call("Name: Sam")


@pytest.mark.parametrize("text", ["Thanks!", "谢谢", "What is a quasar?"])
def test_a_reply_that_ignores_the_question_is_skipped(text):
    assert not worth_a_call(text, asked="Would you like more detail?")


def test_the_report_counts_only_cited_rows(tmp_path):
    said = ["I keep bees", "Thanks!", "Not cited"]
    turns = [{"text": f"Al: {t}", "speaker": "Al", "covers": [t]} for t in said]
    files = {
        "locomo-turns": {"memories": turns},
        "locomo-facts": {"memories": [{"covers": said[:2]}]},
        "memdaily-zh": {"memories": turns, "questions": [{"evidence": said[:1]}]},
    }
    for name, user in files.items():
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"user": "u", **user}))
    english, chinese, *_ = report(tmp_path)
    assert english.endswith("1/2 pass (50.0%)")
    assert chinese.endswith("1/1 pass (100.0%)")
