"""The words that show how a message asks, in English and Chinese. Each takes normalised text."""

import re

from .terms import RUN, STOP_CHARACTERS, terms

_POINTS_BACK = re.compile(
    r"^(?:and|but|so|what about|how about)\b|\b(?:that|it|there|then|they|them|those|he|she|him"
    r"|her|his|their)\b|^那|[他她它]|[那这][个里儿是]|^\w{1,6}呢"
)
_PERSONAL = re.compile(
    r"\b(?<!how do )(?<!how can )(?:i|my|mine|we|our|(?:for|remind|about) me)\b"
    r"|(?<![帮诉])我|咱|那个|来着"
)
_FILLER = re.compile(
    r"\b(?:an?(?= \w)|the|really|very|just|also|i|user)\b|用户|非常|[我的很也啊呀呢]"
)
_OF_MEMORY = "know remember recall learned stored memories talk discuss chat conversation"
_AROUND_MEMORY = "tell list show everything anything far last time previous"
_MEMORY_TERMS = frozenset(terms(_OF_MEMORY))
_NO_TOPIC_TERMS = _MEMORY_TERMS | frozenset(terms(_AROUND_MEMORY))
_OF_MEMORY_ZH = re.compile("记得|记住|记忆|知道|了解|聊|谈|讨论")
_AROUND_MEMORY_ZH = re.compile("关于|所有|列出|多少|事情?|信息|上次|[些对过]")

# No default embedder reads Chinese, so the commonest questions about oneself get their other words.
_SAME_ZH = (
    ("名字", "姓名", "我叫"),
    ("年龄", "年纪", "多大", "岁"),
    ("职业", "工作", "上班"),
    ("地址", "住址", "住在"),
    ("电话", "手机号", "号码"),
)
_UNRELATED = (
    ("When is my train?", "How do I boil rice?", "Which laptop should I buy?"),
    ("I play the oboe", "My aunt lives by a lake", "The garden fence is green"),
)
_UNRELATED_ZH = (
    ("我的火车几点开？", "米饭怎么煮？", "我该买哪台电脑？"),
    ("我会吹双簧管", "我姑姑住在湖边", "院子的篱笆是绿色的"),
)


def points_back(text: str) -> bool:
    """It leans on the turn before, as "And where was that?" does."""
    return bool(_POINTS_BACK.search(text))


def is_personal(text: str) -> bool:
    """It speaks of the user."""
    return bool(_PERSONAL.search(text))


def only_of_memory(text: str) -> bool:
    """It speaks of remembering and names no topic, as "What do you know about me?" does."""
    if RUN.search(text):
        rest = _AROUND_MEMORY_ZH.sub("", _OF_MEMORY_ZH.sub("", text))
        topic = any(c.isalnum() and c not in STOP_CHARACTERS for c in rest)
        return bool(_OF_MEMORY_ZH.search(text)) and not topic
    said = set(terms(text))
    return bool(said & _MEMORY_TERMS) and said <= _NO_TOPIC_TERMS


def other_words(text: str) -> list[str]:
    """Other words for what the text asks about."""
    return [word for same in _SAME_ZH if any(word in text for word in same) for word in same]


def mostly_latin(text: str) -> bool:
    if text.isascii():
        return True
    letters = [character for character in text if character.isalpha()]
    return sum(letter < "\u0250" for letter in letters) >= 0.7 * len(letters)


def without_filler(text: str) -> str:
    return _FILLER.sub(" ", text)


def unrelated_texts(like: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Questions, and statements that answer none of them, in about the script of `like`."""
    return _UNRELATED_ZH if RUN.search(like) else _UNRELATED
