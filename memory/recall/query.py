"""What a message asks of memory, worked out without a model."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ..language.dates import Period, find_period
from ..language.terms import RUN, STOP_CHARACTERS, normalise, terms
from ..language.text import fold, words

# What these weigh beside a term of the question:
_CHARACTER = 0.3  # a single Chinese character, since many words are one character long
_STRADDLE = 0.5  # a bigram with a particle or pronoun in it, which is seldom a word
_ASIDE = 0.15  # a term of the sentences before the question
_PREVIOUS = 0.6  # a term of the last turn
_EDGE = 600  # of a long message, this many characters at each end are read

_SENTENCE = re.compile(r"(?<=[。！？!?\n：])|(?<=\.)\s")
_PAST = re.compile(
    r"\b(?:before|used to|use to|previous(?:ly)?|former(?:ly)?|earlier|originally|ever|back then"
    r"|in the past|my (?:old|last|ex))\b|以前|之前|原来|原先|曾经|过去|从前|上一[个份家任]|旧"
)
_POINTS_BACK = re.compile(
    r"^(?:and|but|so|what about|how about)\b|\b(?:that|it|there|then|they|them|those|he|she|him"
    r"|her|his|their)\b|^那|[他她它]|[那这][个里儿是]|^\w{1,6}呢"
)
_PERSONAL = re.compile(
    r"\b(?<!how do )(?<!how can )(?:i|my|mine|we|our|(?:for|remind) me)\b"
    r"|(?<![帮诉])我|咱|那个|来着"
)
_WHEN = re.compile(
    r"^when\b|\bhow long\b|\b(?:what|which) (?:day|date|month|year)|什么时候|哪天|多久"
)
_OVERVIEW = re.compile(
    r"\b(?:know|remember|recall|learned|stored|tell me)\b.{0,20}\babout (?:me|myself)\W*$"
    r"|\bwho am i\W*$|\bwhat do you remember\W*$"
    r"|(?:记得|知道|了解|记住)了?(?:关于)?我?的?(?:些?什么|哪些|多少)(?:事情?|信息)?[吗呢]?\W*$"
    r"|对我.{0,3}了解|我是谁|记得我吗"
)
_CONVERSATION = re.compile(
    r"\b(?:we|i)\b.{0,12}\b(?:talk|discuss|chat|sp[eo]a?k)\w*.*\b(?:last time|yesterday)"
    r"|\bwhat\b.{0,12}\bwe\b.{0,12}\b(?:talk|discuss|chat|sp[eo]a?k)"
    r"|\b(?:last|previous) (?:conversation|chat)\b|(?:我们|咱们|上次).{0,8}(?:聊|谈|讨论|说了)"
)


@dataclass(frozen=True)
class Query:
    text: str
    """What to embed."""
    terms: dict[str, float]
    """With the weight of each."""
    entities: frozenset[str]
    """Every short run of words, folded. An index knows which of them are names."""
    now: datetime
    period: Period | None
    past: bool
    personal: bool
    """It speaks of the user, so a looser match is worth the prompt's room."""
    asks_when: bool
    route: Literal["search", "overview", "conversation"]


def analyse(text: str, *, now: datetime, previous: str = "", speakers: Iterable[str] = ()) -> Query:
    text = _ends(text)
    asked = _question(text)
    plain = normalise(asked)
    weights = (_weighted(text, _ASIDE) if asked != text else {}) | _weighted(asked, 1)
    period = find_period(asked, now)
    route: Literal["search", "overview", "conversation"] = "search"
    if _OVERVIEW.search(plain):
        route = "overview"
    elif _CONVERSATION.search(plain):
        route = "conversation"

    brief = sum(weights.values()) <= (12 if RUN.search(plain) else 3)
    leans = _POINTS_BACK.search(plain) or (not weights and plain.endswith("?"))
    if previous.strip() and route == "search" and brief and leans:
        previous = _ends(previous)
        weights = _weighted(previous, _PREVIOUS) | weights
        asked, text = f"{previous} {asked}", f"{previous} {text}"
        period = period or find_period(previous, now)

    said = words(text)
    spans, run = set(said), said
    for length in range(1, 8 if RUN.search(text) else 4):
        spans.update(run := [start + word for start, word in zip(run, said[length:], strict=False)])
    return Query(
        text=_without(mentioned(speakers, spans), asked),
        terms=weights,
        entities=frozenset(spans),
        now=now,
        period=period,
        past=bool(_PAST.search(plain) or (period and period[1] < now.date())),
        personal=bool(_PERSONAL.search(normalise(text))),
        asks_when=bool(_WHEN.search(plain)),
        route=route,
    )


def mentioned(speakers: Iterable[str], entities: Container[str]) -> list[str]:
    """The speakers that a query names. "Will" and "user" are too often mere words."""
    return [name for name in speakers if name and fold(name) in entities and terms(name)]


def _ends(text: str) -> str:
    return (text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}").strip()


def _question(text: str) -> str:
    """A message that rambles and then asks is about what it asks, if that can stand alone."""
    sentences = [sentence for sentence in _SENTENCE.split(text) if sentence.strip()]
    if len(sentences) > 1 and sentences[-1].endswith(("?", "？")) and len(terms(sentences[-1])) > 1:
        return sentences[-1].strip()
    return text


def _without(speakers: list[str], text: str) -> str:
    """A speaker's name would draw the query's vector towards all that they ever said."""
    if not speakers:
        return text
    names = "|".join(map(re.escape, sorted(speakers, key=len, reverse=True)))
    rest = re.sub(rf"(?<!\w)(?:{names})(?:['’]s)?(?!\w)", "", text, flags=re.ASCII)
    return " ".join(rest.split()) if terms(rest) else text


def _weighted(text: str, weight: float) -> dict[str, float]:
    characters = [c for c in "".join(RUN.findall(normalise(text))) if c not in STOP_CHARACTERS]
    pairs = {t: weight * (1 if STOP_CHARACTERS.isdisjoint(t) else _STRADDLE) for t in terms(text)}
    return dict.fromkeys(characters, weight * _CHARACTER) | pairs
