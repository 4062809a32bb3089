"""The days that a text speaks of, in English or Chinese."""

import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, timedelta

from .terms import normalise

Period = tuple[date, date]

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBER = {name[:3]: n for n, name in enumerate(_MONTHS.split(), 1)}
_MONTH = "(?P<m>" + "|".join([*_MONTHS.split(), "sept", *_MONTH_NUMBER]) + r")\b\.?"
_DAY, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th)?\b", r"(?P<y>(?:19|20)\d\d)(?!\d)"
_HAN = r"[\d一二两三四五六七八九十]{1,3}"
_ABSOLUTE = [
    rf"(?<![\da-z-]){_YEAR}[-/.](?P<m>\d\d?)[-/.](?P<d>\d\d?)(?!\d)",
    rf"(?:{_YEAR} ?年 ?)?(?P<m>{_HAN}) ?月(?: ?(?P<d>{_HAN}) ?[日号])?",
    rf"\b{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH},? (?:of )?{_YEAR}",
    rf"\b(?:in|during|last|next|early|late|mid|end of|start of) {_MONTH}",
    rf"(?:\b(?:in|during|of|summer|winter|spring|autumn|fall) |(?=\d{{4}} ?年)){_YEAR}",
]
_DAYS = {
    "day before yesterday|前天": -2,
    "day after tomorrow|后天": 2,
    "yesterday|last night|昨[天晚日]": -1,
    "tomorrow|明[天晚早]": 1,
    "today|tonight|this (?:morning|afternoon|evening)|今[天晚早日]": 0,
}
_WEEKDAYS = ["mon", "tues", "wednes", "thurs", "fri", "satur", "sun"]
_COUNTS = ["a", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_UNITS = {"天": "day", "日": "day", "周末": "weekend", "月": "month", "年": "year"}
_STEPS = {"last": -1, "next": 1, "上": -1, "上上": -2, "下": 1, "下下": 2}
_STEPS |= {"去": -1, "前": -2, "明": 1}
_WEEK = "(?:周|星期|礼拜)"
_COUNT = rf"({_HAN}|one|{'|'.join(_COUNTS)})"
_UNIT = rf" ?个?(day|week|month|year|天|{_WEEK}|月|年)s?"
_AHEAD = re.compile(r"\b(?:will|next|going to|upcoming|plan)|'ll\b|要|将|打算|计划")
_BEHIND = re.compile(r"\b(?:did|was|were|had|went|last|\w{2,}[^e\W]ed)\b|了|过")

# Chinese has no spaces, so the end of one word and the start of the next can spell a date:
# 目前年薪 ("current salary") holds 前年 ("the year before last"). These words end there.
_ENDS_A_WORD = re.compile(
    r"([目之以提当从面眼先此婚睡]前|[以之然最今随此婚]后|[天年月周][前后]"
    r"|[说聪证发表文透声昆]明|[过失出回除减]去|[如至当]今"
    r"|[晚早身马网加以路线]上|[一以剩线]下|[基日成版根资]本)(?=[天日晚早年月周星礼])"
)


def find_period(text: str, now: datetime) -> Period | None:
    """The first and last day meant. A date that cannot exist is passed over."""
    text = _ENDS_A_WORD.sub(r"\1 ", normalise(text))
    for find in (_absolute, _relative):
        with suppress(ValueError, OverflowError):
            if period := find(text, now.date()):
                return period
    return None


def _absolute(text: str, today: date) -> Period | None:
    match = next(filter(None, (re.search(pattern, text) for pattern in _ABSOLUTE)), None)
    if not match:
        return None
    year, month, day = (match.groupdict().get(part) for part in "ymd")
    if not month:
        return date(int(match["y"]), 1, 1), date(int(match["y"]), 12, 31)
    number = _MONTH_NUMBER.get(month[:3]) or _number(month)
    if year:
        in_year = int(year)
    elif said := re.search("(last|this|next) year|([去前今明])年", text):
        in_year = today.year + _STEPS.get(said[1] or said[2], 0)
    else:
        ahead = (number, _number(day) if day else today.day) > (today.month, today.day)
        in_year = today.year + _lean(text, ahead, default=0 if day or not ahead else -1)
    first = date(in_year, number, _number(day) if day else 1)
    return (first, first) if day else _span(first, "month", 0)


def _relative(text: str, today: date) -> Period | None:
    for pattern, days in _DAYS.items():
        if re.search(pattern, text):
            return _span(today, "day", days)
    if m := re.search(rf"(?:\b(?:last|past) |最近|过去){_COUNT}{_UNIT}", text):
        days = {"day": 1, "week": 7, "month": 30, "year": 365}[_unit(m[2])]
        return today - timedelta(days * _number(m[1])), today
    if m := re.search(rf"(?<![a-z\d]){_COUNT}{_UNIT}( ago|[以之]?前|[以之]?后| from now)", text):
        return _span(today, _unit(m[2]), _number(m[1]) * (-1 if m[3][-1] in "o前" else 1))
    english = rf"\b(?:(last|this|next) )?({'|'.join(_WEEKDAYS)})day\b"
    chinese = rf"(上上|下下|[上下这本])?(?<!每)个?{_WEEK}([一二三四五六日天])(?!次)"
    if m := re.search(english, text) or re.search(chinese, text):
        return _span(today, "day", _days_to_weekday(m[1], m[2], text, today))
    if m := (
        re.search(r"\b(last|this|next) (weekend|week|month|year)\b", text)
        or re.search(rf"(上上|下下|[上下这本])个?(周末|{_WEEK}|月)", text)
        or re.search("([去前今明])(年)", text)
    ):
        return _span(today, _unit(m[2]), _STEPS.get(m[1], 0))
    return None


def _days_to_weekday(which: str | None, name: str, text: str, today: date) -> int:
    """`which` is a word such as "last" or 下, if one stands before the weekday's name."""
    weekday = _WEEKDAYS.index(name) if name.isascii() else min("一二三四五六日天".index(name), 6)
    days = weekday - today.weekday()
    if which == "next":
        return days % 7 or 7
    if which == "last":
        return days % 7 - 7
    if which:
        return days + 7 * _STEPS.get(which, 0)
    if days == 0:
        return 0
    return days + 7 * _lean(text, ahead=days > 0, default=int(days < 0))


def _lean(text: str, ahead: bool, default: int) -> int:
    """A bare "Tuesday" or "3 May" is in this week or year, unless the tense says otherwise."""
    if _BEHIND.search(text):
        return -ahead
    return int(not ahead) if _AHEAD.search(text) else default


def _span(today: date, unit: str, steps: int) -> Period:
    if unit == "day":
        return today + timedelta(steps), today + timedelta(steps)
    if unit == "year":
        return date(today.year + steps, 1, 1), date(today.year + steps, 12, 31)
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + steps, 12)
        return date(year, month + 1, 1), date(year, month + 1, monthrange(year, month + 1)[1])
    monday = today + timedelta(7 * steps - today.weekday())
    return monday + timedelta(5 if unit == "weekend" else 0), monday + timedelta(6)


def _unit(word: str) -> str:
    return word if word.isascii() else _UNITS.get(word, "week")


def _number(word: str) -> int:
    if word.isascii():
        return int(word) if word.isdigit() else 1 if word == "one" else _COUNTS.index(word) + 1
    tens, ten, ones = word.replace("两", "二").rpartition("十")
    digit = "零一二三四五六七八九".index
    return 10 * digit(tens or "一") * bool(ten) + digit(ones)
