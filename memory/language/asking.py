"""The words that show how a message asks, in English and Chinese. Each takes normalised text.

None decides what reaches the prompt, since the budget is filled whatever they find.
"""

import re

from .terms import RUN, STOP_CHARACTERS, terms

_PAST = re.compile(
    r"\b(?:before|used to|use to|previous(?:ly)?|former(?:ly)?|earlier|originally|ever|back then"
    r"|in the past|my (?:old|last|ex))\b|以前|之前|原来|原先|曾经|过去|从前|上一[个份家任]|旧"
)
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


def looks_back(text: str) -> bool:
    """It asks about what used to be true."""
    return bool(_PAST.search(text))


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


def without_filler(text: str) -> str:
    return _FILLER.sub(" ", text)
