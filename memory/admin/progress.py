"""How a long job tells of its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the work done so far, and the total."""


def unwatched(done: int, total: int) -> None:
    """The progress of a job that nobody watches."""
