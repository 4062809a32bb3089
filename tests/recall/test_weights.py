"""Each signal decides an order: one memory leads another with it, and not without it."""

import pytest

from memory.recall.query import analyse
from memory.recall.rank import Ranking
from memory.recall.scoring import WEIGHTS
from tests.recall.making import NOW, index, memory

SHELVES = [f"Shelf {n} holds box {n * 7}" for n in range(30)]


def case(question, wanted, rival, *others, **outside):
    """The rival is given a slight lead in importance, so that no tie can pass for a win."""
    rival = rival.changed(id="rival", importance=rival.importance + 0.01)
    return question, [wanted.changed(id="wanted"), rival, *others, *SHELVES], outside


MATCHES = {
    "keywords": case(
        "my cello",
        memory("Plays the cello", 2, thread="a"),
        memory("Practises daily", 1, thread="a"),
    ),
    "cues": case(
        "my dinner",
        memory("Is allergic to nuts", 2, thread="a", cues=("dinner",)),
        memory("Keeps bees", 1, thread="a"),
    ),
    "meaning": case(
        "my apiary",
        memory("Keeps bees", thread="a"),
        memory("Plays the cello", thread="a"),
        nearest={"wanted": 0.6, "rival": 0.1},
    ),
    "nearby terms": case(
        "my cello",
        memory("It came from Cremona", 8, thread="a"),
        memory("Keeps bees", 1, thread="a"),
        memory("Bought a cello", 9, thread="a"),
        memory("Rows on Sundays", 7, thread="a"),
    ),
    "best of thread": case(
        "my cello lessons",
        memory("Owns a cello", 1, thread="a"),
        memory("Sold a cello", 1, thread="b"),
        memory("Takes cello lessons", 9, thread="a"),
        *(memory(f"Read chapter {n}", n, thread="a") for n in (3, 4, 5)),
    ),
    "exact code": case(
        "Is my parcel AB-1234 late or lost?",
        memory("Ordered AB-1234"),
        memory("Parcel 1234-AB is late or lost"),
    ),
    "entity": case("my job", memory("Job at Acme"), memory("Job at Initech"), linked={"wanted": 0}),
    "date": case("What did I eat last month?", memory("Ate tacos", 30), memory("Ate ramen", 1)),
    "importance": case(
        "my allergy", memory("Nut allergy", 30, importance=0.9), memory("Dust allergy", 1)
    ),
    "recency": case("my book", memory("Book on owls", 1), memory("Book on eels", 400)),
    "speaker": case(
        "Does Ana like jazz?",
        memory("I like jazz", speaker="Ana"),
        memory("I like jazz", speaker="Bob"),
    ),
    "no longer true": case(
        "Where do I live?",
        memory("I live in Oslo"),
        memory("I live in Rome", status="replaced"),
    ),
    "second hop": case(
        "my phone battery",
        memory("The Fairphone battery is weak"),
        memory("The torch battery is weak"),
        memory("My phone is a Fairphone"),
    ),
}
BACKGROUND = {
    "preference": case(
        "Plan a trip", memory("Hates flying", kind="preference"), memory("Has a cat")
    ),
    "faint meaning": case(
        "Plan a trip",
        memory("Hates flying"),
        memory("Has a cat"),
        nearest={"wanted": 0.1, "rival": 0.05, **dict.fromkeys(SHELVES, 0.2)},
    ),
}


def leader(signal):
    question, memories, outside = (MATCHES | BACKGROUND)[signal]
    among = index(*memories)
    query = analyse(question, now=NOW, speakers=among.speakers)
    ranking = Ranking([among], query, None, **outside)
    ranked = ranking.hits(100) if signal in MATCHES else ranking.next_best(matched=False)
    return next((found.id for found in ranked if found.id in {"wanted", "rival"}), None)


@pytest.mark.parametrize("signal", MATCHES | BACKGROUND)
def test_a_signal_decides_an_order(signal, monkeypatch):
    assert leader(signal) == "wanted"
    monkeypatch.setitem(WEIGHTS, signal, 0)
    assert leader(signal) != "wanted"
