"""A conversation with the shape of a real one: short messages, and long replies in Markdown.

The words are drawn at random, so it means nothing. This file needs only the standard library,
because the peers' environment imports it too.
"""

import json
import random
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path

_FUNCTION_WORDS = """the to and your a of you for in with that is can this on or it as be are by
about any will have from how if these more their at an"""
_COMMON_WORDS = """plan help make time work need step review keep use start check include support
family budget meeting goal week cost option change schedule document share discuss consider clear
regular important specific manage prepare update track focus list detail question team project
account payment travel health doctor school course skill practice report draft contract service
home garden kitchen repair market price saving income tax loan record result progress deadline
routine exercise sleep meal recipe friend partner sister manager client feedback design test tool
software photo music book chapter letter event ticket hotel train weather risk benefit balance"""
_SYLLABLES = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
_RARE_WORDS = [a + b + "nt" for a in _SYLLABLES for b in _SYLLABLES]
_CONTENT_WORDS = [*_COMMON_WORDS.split(), *_RARE_WORDS]
_ZIPF = list(accumulate(1 / (rank + 10) for rank in range(len(_CONTENT_WORDS))))
_TURNS_IN_A_THREAD = 30


@dataclass(frozen=True)
class Exchange:
    thread: str
    user: str
    assistant: str
    facts: list[dict[str, str]] = field(default_factory=list)
    """What an extractor should find. Each has a `text`, and a `quote` from the user's message."""


def read(path: Path) -> list[Exchange]:
    """Read JSON Lines that have the fields of `Exchange`."""
    return [Exchange(**json.loads(line)) for line in path.read_text("utf-8").splitlines() if line]


def made_up(turns: int, seed: int = 0) -> list[Exchange]:
    """Messages have about 200 characters and one fact, and replies about 4,300 characters."""
    chance, exchanges = random.Random(seed), []
    for number in range(turns):
        said = [_words(chance, 14) for _ in range(chance.choice([0, 1, 1, 1, 2]))]
        statements = "".join(f"I have {words}, and " for words in said)
        user = f"{statements}I'm wondering {_words(chance, 8)}, can you {_words(chance, 8)}?"
        facts = [{"text": f"Has {words}", "quote": f"I have {words}"} for words in said]
        exchanges.append(Exchange(f"t{number // _TURNS_IN_A_THREAD}", user, _reply(chance), facts))
    return exchanges


def _reply(chance: random.Random) -> str:
    parts = [f"{_sentence(chance)} {_sentence(chance)}"]
    for number in range(1, chance.randint(5, 11)):
        points = (f"- **{_words(chance, 2).title()}**: {_sentence(chance)}" for _ in range(4))
        title = f"### {number}. {_words(chance, 3).title()}"
        parts.append("\n".join([title, _sentence(chance), *points]))
    closing = f"{_sentence(chance)} Would you like {_words(chance, 7)}?"
    return "\n\n".join([*parts, closing])


def _sentence(chance: random.Random) -> str:
    figure = f" by March {chance.randint(1, 28)}, for ${chance.randint(2, 90)},000"
    return (
        _words(chance, chance.randint(9, 22)).capitalize() + figure * (chance.random() < 0.1) + "."
    )


def _words(chance: random.Random, count: int) -> str:
    content = chance.choices(_CONTENT_WORDS, cum_weights=_ZIPF, k=count)
    function = chance.choices(_FUNCTION_WORDS.split(), k=count)
    return " ".join(
        f if chance.random() < 0.4 else c for c, f in zip(content, function, strict=True)
    )
