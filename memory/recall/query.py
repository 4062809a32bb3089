"""What a message asks of memory, worked out without a model."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice

from ..language.asking import is_personal, only_of_memory, other_words, points_back
from ..language.dates import Period, find_period
from ..language.terms import RUN, STOP_CHARACTERS, normalise, terms
from ..language.text import fold, words

# What these weigh beside a term of the question:
_CHARACTER = 0.3  # a single Chinese character, since many words are one character long
_STRADDLE = 0.5  # a bigram with a particle or pronoun in it, which is seldom a word
_ASIDE = 0.15  # a term of the sentences before the question
_PREVIOUS = 0.6  # a term of the last turn
_EDGE = 600  # of a long message, this many characters at each end are read
_MOST_QUESTIONS = 4

_QUESTION_MARKS = ("?", "？", "؟")
_SENTENCE = re.compile(r"(?<=[。！？؟!?\n：])|(?<=\.)\s")


@dataclass(frozen=True)
class Query:
    text: str
    """What to embed."""
    terms: dict[str, float]
    """With the weight of each."""
    other_words: list[str]
    """Terms that a memory may use in place of the query's own."""
    entities: frozenset[str]
    """Every short run of words, folded. An index knows which of them are names."""
    now: datetime
    period: Period | None
    personal: bool
    """It speaks of the user, so a looser match counts as relevant."""
    no_topic: bool
    """It asks what is remembered, and names no topic."""
    is_question: bool
    """It ends with a question mark, and so may be about the past, in whatever language."""
    only_period: bool = False
    """Nothing outside the period may be found."""


def analyse(text: str, *, now: datetime, previous: str = "", speakers: Iterable[str] = ()) -> Query:
    text = _ends(text)
    asked = _question(text)
    plain = normalise(asked)
    weights = (_weighted(text, _ASIDE) if asked != text else {}) | _weighted(asked, 1)
    period = find_period(asked, now)

    brief = sum(weights.values()) <= (12 if RUN.search(plain) else 3)
    leans = points_back(plain) or (not weights and plain.endswith("?"))
    if previous.strip() and brief and leans:
        previous = _ends(previous)
        weights = _weighted(previous, _PREVIOUS) | weights
        asked, text = f"{previous} {asked}", f"{previous} {text}"
        period = period or find_period(previous, now)

    spans, personal = _spans(text), is_personal(normalise(text))
    return Query(
        text=_without(mentioned(speakers, spans), asked),
        terms=weights,
        other_words=[w for w in other_words(plain) if personal and w not in weights],
        entities=frozenset(spans),
        now=now,
        period=period,
        personal=personal,
        is_question=asked.endswith(_QUESTION_MARKS),
        no_topic=only_of_memory(normalise(asked)),
    )


def what_it_asks(text: str) -> str:
    """Predict a query's `text`. It differs for a follow-up, or if a speaker is named."""
    return _question(_ends(text))


def other_questions(text: str) -> list[str]:
    """What a message asks that its own query would miss, each to be searched for by itself.

    These are its questions before the last, and any short paragraph between two long pastes.
    A paste can hold questions too, so those in a short paragraph are chosen first.
    """
    paragraphs = [part.strip() for part in re.split(r"\n\s*\n", text)]
    between_pastes = [
        middle
        for before, middle, after in zip(paragraphs, paragraphs[1:], paragraphs[2:], strict=False)
        if len(middle) < _EDGE // 2 and min(len(before), len(after)) > _EDGE // 2
    ]
    questions = [
        sentence.strip()[-_EDGE:]
        for paragraph in sorted(reversed(paragraphs), key=lambda part: len(part) > _EDGE // 2)
        for sentence in reversed(_SENTENCE.split(paragraph))
        if sentence.endswith(_QUESTION_MARKS)
    ]
    own = what_it_asks(text)
    others = (each for each in dict.fromkeys(questions + between_pastes) if each != own)
    return list(islice(filter(terms, others), _MOST_QUESTIONS))


def mentioned(speakers: Iterable[str], entities: Container[str]) -> list[str]:
    """Find the speakers that a query names, except "Will" and "user", which are common words."""
    return [name for name in speakers if name and fold(name) in entities and terms(name)]


def _spans(text: str) -> set[str]:
    """Each word, and each run of words that is short enough to be a name."""
    said = words(text)
    spans, runs = set(said), said
    for length in range(1, 8 if RUN.search(text) else 4):
        runs = [run + word for run, word in zip(runs, said[length:], strict=False)]
        spans.update(runs)
    return spans


def _ends(text: str) -> str:
    return (text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]}\n{text[-_EDGE:]}").strip()


def _question(text: str) -> str:
    """Return the question in a long message, if it makes sense without the rest."""
    sentences = [sentence for sentence in _SENTENCE.split(text) if sentence.strip()]
    if (
        len(sentences) > 1
        and sentences[-1].endswith(_QUESTION_MARKS)
        and len(terms(sentences[-1])) > 1
    ):
        return sentences[-1].strip()
    return text


def _without(speakers: list[str], text: str) -> str:
    """Remove speakers' names, which would make the query similar to all that they said."""
    if not speakers:
        return text
    names = "|".join(map(re.escape, sorted(speakers, key=len, reverse=True)))
    rest = re.sub(rf"(?<!\w)(?:{names})(?:['’]s)?(?!\w)", "", text, flags=re.ASCII)
    return " ".join(rest.split()) if terms(rest) else text


def _weighted(text: str, weight: float) -> dict[str, float]:
    characters = [c for c in "".join(RUN.findall(normalise(text))) if c not in STOP_CHARACTERS]
    pairs = {t: weight * (1 if STOP_CHARACTERS.isdisjoint(t) else _STRADDLE) for t in terms(text)}
    return dict.fromkeys(characters, weight * _CHARACTER) | pairs
