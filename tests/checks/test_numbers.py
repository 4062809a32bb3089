"""Which numbers a message states."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from unicode_rbnf import RbnfEngine

from memory.language.numbers import spelled_in_another_language, stated_numbers


@pytest.mark.parametrize(
    ("text", "stated", "not_stated"),
    [
        ("5mg, 0.125 mg and .5 ml", [5, 0.125, 0.5], [50, 125]),
        ("1,250 steps and 2,5 km", [1250, 2.5], [250, 2, 5, 25]),
        ("2½ pills, 3/4 cup, 120/80", [2.5, 0.75, 120, 80], [21, 1.5]),
        ("5k, 2 million, half a million", [5000, 2e6, 5e5], [1000, 1e6]),
        ("Twenty-five, or five hundred twice", [25, 500, 2], [5, 20, 100, 502]),
        ("two 5 mg tablets, one and a half daily", [2, 5, 1.5, 1], [7, 25]),
        ("two point five, point seven five", [2.5, 0.75], [2, 5, 7]),
        ("someone often listens", [], [1, 10]),
        ("每天五十毫克，两点五，一片半", [1, 50, 2.5, 1.5], [5, 10]),
        ("一万五，3万，两百五，一百零五", [15000, 30000, 250, 105], [10005, 205, 150]),
        ("吃５，６片", [5, 6], [5.6]),
    ],
)
def test_numbers_are_read_whole(text, stated, not_stated):
    found = stated_numbers(text)
    assert found >= set(stated) and not found & set(not_stated)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_spelled_number_is_read_back_as_itself_alone(language):
    speller = RbnfEngine.for_language(language)
    for number in [*range(130), *range(130, 3_000_000, 9973)]:
        assert stated_numbers(speller.format_number(number).text.replace(",", "")) == {number}


def test_other_languages_are_matched_by_whole_words():
    assert spelled_in_another_language(25.0, "Ich nehme fünfundzwanzig Milligramm")
    assert spelled_in_another_language(2.5, "Tomo dos coma cinco")
    assert not spelled_in_another_language(5.0, "Ich nehme fünfzig Milligramm")


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"105.,/ ½٣²一两十万点半k-", "point ", "one ", "half a ", "hundred "])
    )
)
def test_any_mixture_can_be_read(pieces):
    assert all(number >= 0 for number in stated_numbers("".join(pieces)))
