"""A clock that moves only when a test tells it to."""

from datetime import UTC, datetime, timedelta


class Clock:
    def __init__(self):
        self.now = datetime(2026, 3, 3, 12, tzinfo=UTC)  # a Tuesday

    def __call__(self):
        return self.now

    def advance(self, **by):
        self.now += timedelta(**by)
