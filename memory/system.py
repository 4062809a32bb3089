"""The system's clock. Everything that needs the time is given a `Clock`, so a test can set it."""

from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from .errors import BadInput

Clock = Callable[[], datetime]


def local_time() -> datetime:
    """In the process's zone, which TZ sets."""
    return datetime.now().astimezone()


def in_zone(moment: datetime, timezone: str) -> datetime:
    """The moment on the clocks of an IANA time zone. With none, it stays as it is."""
    return moment.astimezone(ZoneInfo(timezone)) if timezone else moment


def checked_timezone(timezone: str | None) -> str:
    try:
        return ZoneInfo(timezone).key if timezone else ""
    except (ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise BadInput(
            f"Unknown timezone {str(timezone)[:40]!r}. Give an IANA name, such as Asia/Shanghai."
        ) from None
