"""The system's clock. Everything that needs the time is given a `Clock`, so a test can set it."""

from collections.abc import Callable
from datetime import datetime

Clock = Callable[[], datetime]


def local_time() -> datetime:
    """With its offset, so that "yesterday" is the speaker's yesterday. TZ sets the zone."""
    return datetime.now().astimezone()
