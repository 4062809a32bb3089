import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory.language.sentences import is_statement, sentences

STATEMENTS = [
    "I keep bees",
    "Lisbon.",
    "Hi, I'm Noor.",
    "Remember that my locker is 418",
    "Always answer in Chinese",
    "When I was ten, we moved to Cork",
    "What I like most is tea",
    "I have a sister, who is a nurse",
    "Will is my brother",
    "Did the marathon yesterday.",
    "Can't eat gluten",
    "Do not call me before nine",
    "Help desk is where I work",
    "Je vis à Lyon",
    "我什么都吃",
    "我哪儿也不想去",
    "我没什么忌口",
    "我不怎么喝酒",
    "我在深圳上班呢",
    "我喜欢苹果、香蕉什么的",
    "我去过好几个国家",
    "我动不动就头疼",
    "翻译是我的工作",
    "我在学习如何做面食",
    "忘记说了，我养了猫",
    "Would love a garden",
]
OTHERS = [
    "",
    "Thanks a lot!",
    "Yes",
    "You're a star",
    "Good point, thanks",
    "你太贴心了",
    "I live where?",
    "where do i live",
    "whats my name",
    "in which city do I live",
    "can dogs eat grapes",
    "what instrument do I play",
    "is my sister vegan",
    "do you remember my cat",
    "hey, so how old am i",
    "Suggest a dinner.",
    "Please forget my locker number.",
    "好的，谢谢",
    "我住在哪里",
    "我叫什么名字",
    "我的猫几岁",
    "有几个人住在北京",
    "你记得我的生日吗",
    "我是不是说过这个",
    "为什么大家都喜欢猫",
    "帮我写首诗",
    "把我的车位号忘掉",
]


@pytest.mark.parametrize("text", STATEMENTS)
def test_statements(text):
    assert is_statement(text)


@pytest.mark.parametrize("text", OTHERS)
def test_questions_requests_and_small_talk(text):
    assert not is_statement(text)


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Rao lives 1.5 km away. ", "Really?! ", "Yes"],
        ["I read J. K. Rowling, e.g. on trains.\n", 'She said "go." ', "I went."],
        ["我养猫。", "它叫“豆包！”", "你呢?", "说说"],
        ["I'm vegan,", " what can I eat?"],
        ["我对花生过敏，", "能吃什么"],
        ["If I were a cat, what would I eat?"],
        ["I wonder, why is that?"],
    ],
)
def test_splitting(parts):
    assert sentences("".join(parts)) == parts


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'I我。？.?,， \n"', "what is", "吗", "am vegan"])).map("".join))
def test_splitting_loses_nothing(text):
    assert "".join(sentences(text)) == text
    assert all(sentences(text))
