"""How the prompt's budget is shared out, given what was ranked."""

import pytest

from memory import count_tokens
from memory.recall.budget import fill
from memory.recall.hit import Hit
from memory.recall.lines import as_memories
from settings import Limits
from tests.recall.making import memory

LIMITS = Limits(memory_tokens=400)


def hit(found, relevance=1.0):
    return Hit(found, 1.0, relevance, ("keywords",))


def texts(shown):
    return [each["text"] for each in shown]


@pytest.mark.parametrize("count", [100, 101])
def test_the_hundred_most_important_stand_and_only_more_get_a_warning(count):
    pins = [memory(f"Pin {n}", pinned=True, importance=n / 200) for n in range(count)]
    recall = fill(pins, [], [], LIMITS)
    assert set(texts(recall.memories)) == {pin.text for pin in pins[-100:]}
    assert len(recall.warnings) == count - 100


def test_a_hit_is_recalled_from_the_floor_up_and_a_standing_one_only_once():
    pin, floor = memory("Pinned", pinned=True), LIMITS.relevance_floor
    hits = [hit(pin), hit(memory("At"), floor), hit(memory("Below"), floor - 0.01)]
    recalled = fill([pin], hits, [], LIMITS).memories
    assert [(m["text"], m["why"]) for m in recalled] == [
        ("Pinned", ["pinned"]),
        ("At", ["keywords"]),
    ]


def test_standing_memories_that_overrun_the_budget_leave_a_quarter_for_the_relevant():
    pins = [memory(f"Is allergic to food number {n}", pinned=True) for n in range(50)]
    hits = [hit(memory(f"Keeps bees in hive number {n}")) for n in range(50)]
    relevant = fill(pins, hits, [], LIMITS).memories[50:]
    assert 80 < count_tokens(as_memories(relevant)) <= 110


def test_when_all_fit_they_stand_oldest_first():
    pin, old, new = memory("Pinned", 1, pinned=True), memory("Old", 9), memory("New", 2)
    assert fill([pin], [hit(new)], [old], LIMITS).steady_ids == ["Old", "New", "Pinned"]


def test_a_long_background_memory_is_clipped_to_the_room_that_the_short_ones_leave():
    long = memory("bees " * 999)
    *short, clipped = fill([], [], [long, memory("Rows"), memory("Sings")], LIMITS).background
    assert texts(short) == ["Rows", "Sings"]
    assert 300 < count_tokens(clipped["text"]) < 400


def test_memories_are_not_in_the_system_message_unless_all_fit():
    others = [memory("bees " * 999), memory("wasps " * 999)]
    recall = fill([], [], others, LIMITS)
    assert (len(recall.background), recall.steady_ids) == (1, [])


def test_only_the_longest_are_clipped_so_that_all_the_relevant_fit():
    short = [memory(f"Keeps bees in hive {n}") for n in range(4)]
    long = [memory("bees " * 999), memory("wasps " * 999)]
    recalled = fill([], list(map(hit, long + short)), [], Limits(memory_tokens=1000)).memories
    assert texts(recalled[2:]) == [each.text for each in short]
    assert all(430 < count_tokens(text) < 500 for text in texts(recalled[:2]))
