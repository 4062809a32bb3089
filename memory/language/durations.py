"""Whether a text gives any ground for an end date."""

import re
from datetime import date, datetime

from .dates import find_period
from .sentences import sentences
from .terms import normalise

_LIMIT = re.compile(
    r"\b(?:until|till?|through|for now|for a (?:while|bit)|temporar\w+|expires?|ends?|due"
    r"|hours?|days?|nights?|weeks?|weekend|fortnight|months?|summer|winter|spring|autumn|term"
    r"|semester|for (?:\w+ ){1,3}years?|\d\d?(?:st|nd|rd|th)|\d\d?[/.]\d\d?)\b"
    r"|到|[为截]止|之前|以前|暂时|临时|[天周月年]|星期|礼拜|小时|假期?"
    # "Until" in some other languages:
    r"|\b(?:bis|hasta|jusqu|até|fino|tot|до|kadar|sampai|đến|तक|حتى)(?!\w)|まで|까지|ถึง"
)


def supports_an_end(text: str, end: date, now: datetime) -> bool:
    """The text must speak of a day or a stretch of time. A model is trusted to count the days."""
    periods = [period for part in sentences(text) if (period := find_period(part, now))]
    if end == now.date() and periods:  # a weak model writes today's date wherever one may go
        return any(first <= end <= last for first, last in periods)
    return bool(periods or _LIMIT.search(normalise(text)))
