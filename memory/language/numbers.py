"""Find the numbers that a text states, in digits or in words."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from unicode_rbnf import RbnfEngine

from .text import words

_ONES = "zero one two three four five six seven eight nine"
_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_VALUES: dict[str, float] = {
    **{word: n for n, word in enumerate(f"{_ONES} {_TEENS}".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(), 2)},
    **{word: n for n, word in enumerate(_ORDINALS.split(), 1)},
    **{word: n for n, word in enumerate("零一二三四五六七八九")},
    **dict.fromkeys(("a", "an", "once", "daily", "nightly", "every", "each", "每"), 1),
    **dict.fromkeys(("twice", "both", "couple", "pair", "两", "兩", "俩"), 2),
    **{"thrice": 3, "half": 0.5, "半": 0.5, "quarter": 0.25, "〇": 0},
}
_SCALES = {"dozen": 12, "hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_SCALES |= {"十": 10, "百": 1e2, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8}

_DIGITS = r"\d{1,18}(?:\.\d{1,18})?"
_ONE = f"(?:{_ONES.replace(' ', '|')})"
_SMALL = rf"(?:(?:{_TENS.replace(' ', '|')})(?:[ -]{_ONE})?|{_TEENS.replace(' ', '|')}|{_ONE})\b"
_WORD = rf"(?:{_SMALL}|(?:{'|'.join(filter(str.isascii, _VALUES))})\b)"
_SCALE = r"(?:dozen|hundred|thousand|million|billion|k)\b"
_ENGLISH = (
    rf"(?:\b{_WORD}(?:(?: a)? {_SCALE}(?:(?: and)? {_SMALL})?){{0,6}}"
    rf"|{_DIGITS} ?{_SCALE}|\b(?!k){_SCALE}|\b(?=point {_ONE}))"
    rf"(?P<decimals> ?point(?: {_ONE}\b){{1,9}})?"
)
_CHINESE = (
    rf"(?:{_DIGITS} ?(?=[百千万萬亿億]))?[零〇一二两兩三四五六七八九十百千万萬亿億]{{1,24}}"
    r"(?:(?<=[千万萬])\d(?!\d))?(?P<places>[点點][零〇一二三四五六七八九]{1,9})?|[半每俩]"
)
_SPELLED = re.compile(f"{_ENGLISH}|{_CHINESE}", re.ASCII)
_WRITTEN = re.compile(r"\d+(?:[.,]\d+)*|(?<![\w.])\.\d+")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?")
_FRACTION = re.compile(r"(?<!\d)(?:(\d{1,9}) )?(\d)[/⁄]([1-9])(?!\d)")
_AND_A_HALF = re.compile(r"(?: \w+)? and a half|.?半")
_OTHER_LANGUAGES = ("de", "es", "fr", "it", "pt", "nl", "pl", "ru", "ar", "hi", "vi", "id")


def numbers_in_digits(text: str) -> list[set[float]]:
    """Each number in digits, as the set of its readings: "1,250" may be 1250 or 1.25."""
    return [_readings(match[0]) for match in _WRITTEN.finditer(_normalised(text))]


def stated_numbers(text: str) -> set[float]:
    """Every number in digits, or in English or Chinese words. Signs are ignored."""
    text = _normalised(text)
    found = {int(whole or 0) + int(a) / int(b) for whole, a, b in _FRACTION.findall(text)}
    for pattern, read in ((_WRITTEN, lambda match: _readings(match[0])), (_SPELLED, _spelled)):
        for match in pattern.finditer(text):
            values = set(read(match))
            found |= values
            if _AND_A_HALF.match(text, match.end()):
                found |= {value + 0.5 for value in values}
    return {round(value, 9) for value in found}


def spelled_in_another_language(number: float, text: str) -> bool:
    """Whether the text holds the number's name, by Unicode's spelling rules for some languages."""
    if number >= 1e12 or 0 < number < 1e-4:
        return False
    said = f" {' '.join(words(text))} "
    value = int(number) if number.is_integer() else str(number)
    spellings = (s for e in _spellers() for s in e.format_number(value).text_by_ruleset.values())
    return any(f" {' '.join(words(spelling))} " in said for spelling in spellings)


@cache
def _spellers() -> list[RbnfEngine]:
    return [RbnfEngine.for_language(language) for language in _OTHER_LANGUAGES]


def _normalised(text: str) -> str:
    """NFKC alone would turn "2½" into "21/2", and a Chinese comma into a decimal one."""
    text = re.sub("[¼-¾⅐-⅞]", r" \g<0>", text.replace("，", ", "))
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _readings(digits: str) -> set[float]:
    readings = set()
    for written in (digits, digits.translate(str.maketrans(".,", ",."))):
        with suppress(ValueError):
            readings.add(
                float(written.replace(",", "") if _GROUPED.fullmatch(written) else written)
            )
    return readings or set(map(float, re.findall(r"\d+", digits)))  # a list, or a version


def _spelled(match: re.Match[str]) -> Iterator[float]:
    decimals = match["decimals"] or match["places"] or ""
    whole, places = _tokens(match[0].removesuffix(decimals)), _tokens(decimals)
    fraction = sum(_VALUES[digit] / 10**place for place, digit in enumerate(places, 1))
    if len(whole) > 1 and not match[0].isascii() and not _SCALES.keys() & whole:
        yield from (_VALUES[digit] for digit in whole)  # 三四 is "three or four"
        yield sum(_VALUES[digit] * 10**place for place, digit in enumerate(reversed(whole)))
    elif whole or places:
        yield _value(whole) + fraction


def _tokens(text: str) -> list[str]:
    tokens = re.findall(rf"{_DIGITS}|[a-z]+|\S", re.sub(r"(?<=half) a\b", "", text))
    return [token for token in tokens if token in _VALUES or token in _SCALES or token[0].isdigit()]


def _value(tokens: list[str]) -> float:
    """Split at the largest scale word: (what is before it) * scale + (what is after it)."""
    scale = max(tokens, key=lambda token: _SCALES.get(token, 0), default="")
    if scale not in _SCALES:
        return sum(_VALUES[token] if token in _VALUES else float(token) for token in tokens)
    at = tokens.index(scale)
    before, after = tokens[:at], tokens[at + 1 :]
    shortened = len(after) == 1 and after[0] not in _SCALES and not scale.isascii()  # 一万五
    rest = _value(after) * (_SCALES[scale] / 10 if shortened else 1)
    return (_value(before) or 1) * _SCALES[scale] + rest
