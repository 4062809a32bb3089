import pytest

from memory.language.text import field_name, same_field, same_text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Keeps bees", "  keeps\n BEES. "),
        ("Weighs 70 kg!", "weighs 70kg"),
        ("Likes tea , not coffee", "Likes tea, not coffee…"),
        ("Doesn’t drive", "Doesn't drive"),
        ("用 Python 写代码，住在北京。", "用Ｐｙｔｈｏｎ写代码, 住在北京"),
        ("Runs a cafe\u0301", "Runs a café"),
        ("वह दिल है।", "वह दिल है"),
    ],
)
def test_case_spacing_and_closing_punctuation_make_no_difference(one, other):
    assert same_text(one) == same_text(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Blood type is A", "Blood type is A-"),
        ("Wants ≥3 bedrooms", "Wants ≤3 bedrooms"),
        ("Seats 1 12", "Seats 11 2"),
        ("Rooms 1, 200", "Rooms 1,200"),
        ("Solves x²", "Solves x2"),
        ("Is 6'", 'Is 6"'),
        ("Pays 5%", "Pays 5"),
        ("Is now here", "Is nowhere"),
        ("Kauft Maße", "Kauft Masse"),
        ("वह दिल है", "वह दाल है"),
        ("ชอบข้าว", "ชอบขาว"),
    ],
)
def test_every_other_difference_counts(one, other):
    assert same_text(one) != same_text(other)


@pytest.mark.parametrize(
    ("given", "name", "in_format_1"),
    [
        ("Home Town", "home_town", "home_town"),
        ("城市", "城市", "城_市"),
        ("नाम", "नाम", "न_म"),
        ("ที่อยู่", "ที่อยู่", "ท_อย"),
    ],
)
def test_a_field_keeps_its_spelling_and_matches_the_stored_one(given, name, in_format_1):
    assert field_name(given) == name
    assert same_field(in_format_1, name)
    assert not same_field("job", name)
