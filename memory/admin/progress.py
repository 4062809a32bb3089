"""The callback through which a long job reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the work done so far, and the total."""


def unwatched(done: int, total: int) -> None:
    """Ignore progress reports."""
