"""Reads times as programs and spreadsheets write them, and never guesses between day and month."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta, timezone, tzinfo

from dateutil import parser
from pydantic import TypeAdapter

from ..errors import BadInput
from .rows import Row, refusal

DATE_COLUMNS = ("said_at", "created_at", "expiration_date")

_ISO_OR_SECONDS = TypeAdapter(datetime)
_YEAR_LAST = re.compile(r"\s*(\d\d?)[/.-](\d\d?)[/.-](?:\d{4}|\d\d)\b")
_LONGEST = 64
_MAX_WAITING_ROWS = 100_000
# A part that the text lacks comes from the default, so a text that reads alike with both is whole.
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-03"))
_REWRITES = {
    r"(\d+)\s*年\s*(\d+)\s*月\s*(\d+)\s*[日号]": r"\1/\2/\3 ",
    r"上午\s*([\d:]+)": r"\1 AM",
    r"下午\s*([\d:]+)": r"\1 PM",
    r"(?:GMT|UTC)(?=[+-])": "",  # dateutil would take GMT+8 for eight hours behind
}


def read_time(value: object, column: str, day_first: bool | None = None) -> datetime | None:
    """Parse a time, or raise BadInput. A spreadsheet's serial number, such as 45323, is refused."""
    if value in (None, ""):
        return None
    if day_first is None and _is_ambiguous(value):
        raise BadInput(
            f"{column}: {str(value)[:40]!r} could be day or month first, and no other row "
            "shows which. Write it in the form 2026-03-09"
        )
    with suppress(ValueError):
        moment = _ISO_OR_SECONDS.validate_python(value)
        too_few_seconds = isinstance(value, str) and moment.year == 1970 and "1970" not in value
        never_ends = column == "expiration_date" and moment.year >= 3000  # as in 9999-12-31
        if (is_plausible(moment) or never_ends) and not too_few_seconds:
            return moment
    if isinstance(value, str) and len(value) <= _LONGEST:
        with suppress(ValueError, ArithmeticError):
            moment = _parse(value, bool(day_first and _YEAR_LAST.match(value)))
            if is_plausible(moment):
                return moment
    raise BadInput(f"{column}: write {str(value)[:40]!r} in the form 2026-03-09T14:00:00Z")


def is_plausible(moment: datetime) -> bool:
    """Whether it is far enough from the ends of the calendar for date arithmetic."""
    return 1900 < moment.year < 3000


def with_date_order(rows: Iterable[Row]) -> Iterator[Row]:
    """Parse dates such as 04/03/2026 in the order that their column's other dates show.

    From the first ambiguous date on, rows wait until one such as 14/03/2026 settles the order.
    """
    day_first: dict[str, bool] = {}
    waiting: list[Row] = []
    unsettled: set[str] = set()
    for row in rows:
        for column in DATE_COLUMNS:
            first, second = _day_and_month(row.value.get(column))
            if max(first, second) > 12:
                if day_first.setdefault(column, first > 12) != (first > 12):
                    raise refusal(row.place, f"{column}: it mixes day-first and month-first dates")
            elif first != second:
                unsettled.add(column)
        waiting.append(row)
        if unsettled <= day_first.keys() or len(waiting) > _MAX_WAITING_ROWS:
            yield from (_with_parsed_dates(row, day_first) for row in waiting)
            waiting.clear()
    yield from (_with_parsed_dates(row, day_first) for row in waiting)


def _with_parsed_dates(row: Row, day_first: dict[str, bool]) -> Row:
    for column, order in day_first.items():
        if _is_ambiguous(row.value.get(column)):
            with suppress(BadInput):  # it is refused when the row is read
                row.value[column] = str(read_time(row.value[column], column, order))
    return row


def _day_and_month(value: object) -> tuple[int, int]:
    """The first two numbers of a date that ends with its year, in the order written."""
    found = _YEAR_LAST.match(value) if isinstance(value, str) else None
    return (int(found[1]), int(found[2])) if found else (0, 0)


def _is_ambiguous(value: object) -> bool:
    first, second = _day_and_month(value)
    return first != second and max(first, second) <= 12


def _parse(text: str, day_first: bool) -> datetime:
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text)
    one, other = (
        parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone)
        for default in _DEFAULTS
    )
    if one != other:
        raise ValueError("it lacks a day, month or year")
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise ValueError("a name such as CST can mean several zones")
    return None if offset is None else timezone(timedelta(seconds=offset))
