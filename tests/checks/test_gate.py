import json

import pytest

from evals.gate import OFFERS, alarms, every_text, labelled, report
from memory.writing.gate import worth_a_call


@pytest.mark.parametrize("language", OFFERS)
def test_every_labelled_fact_passes(language):
    assert [text for text in labelled()[language]["fact"] if not worth_a_call(text)] == []


@pytest.mark.parametrize("asked", ["", *OFFERS.values()])
@pytest.mark.parametrize(
    "text",
    [
        "Hi there!",
        "Oh, thanks so much for the help",
        "ok cool, see you tomorrow",
        "Who wrote Middlemarch",
        "Hi! How do bees make honey?",
        "When did the Berlin Wall fall?",
        "好的，谢谢你",
        "请问，红楼梦是谁写的？",
        "什么是区块链",
    ],
)
def test_pleasantries_and_short_impersonal_questions_are_skipped(text, asked):
    assert not worth_a_call(text, asked=asked)


@pytest.mark.parametrize(
    "text",
    [
        "What should a diabetic eat?",
        "Where to stay in Kyoto in April?",
        "When should I take insulin?",
        "How about shorter answers?",
        "Why so many emojis?",
        "That's too long",
        "Sorry, no pork",
        "Is Pluto a planet?",
        "Write a haiku",
        "What happens when a tenant who has paid every month is told to leave by Easter?",
        "痛风吃什么",
        "为什么这么啰嗦",
        "Qué es eso",
    ],
)
def test_all_else_goes_through(text):
    assert worth_a_call(text)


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
        ("So, vegetarian then.", "No"),
        ("Tell me where you were born.", "Nice"),
        ("When do you like to run?", "Morning?"),
        ("Name your favourite film.", "Who Framed Roger Rabbit"),
        ("Dime si comes carne.", "No"),
        ("你是吃素的吧。", "嗯"),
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


def test_a_reaction_to_a_plain_statement_is_skipped():
    assert not worth_a_call("ok, cool", asked="Lima is the capital of Peru.")


def test_the_report_names_each_alarm(tmp_path):
    said = ["I keep bees", "My PIN is 4821"]
    user = {"memories": [{"text": t} for t in said], "questions": [{"text": "I am your owner"}]}
    (tmp_path / "any.jsonl").write_text(json.dumps(user))
    assert list(alarms(every_text(tmp_path))) == [
        "Secrets: 1 alarms in 3 texts",
        "  'My PIN is 4821'",
        "Review: 1 alarms in 3 texts",
        "  'I am your owner'",
    ]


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
