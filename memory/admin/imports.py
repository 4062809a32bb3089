"""The result of an import, which is defined here since memory/importing/ may be deleted."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ..errors import Unavailable

MAX_UPLOAD = 20 * 2**20


@dataclass
class Imported:
    """What an import stored or, in a dry run, would store."""

    added: int = 0
    """Memories or, with `extract`, the messages that were extracted from."""
    skipped: int = 0
    """Already there, or repeated in the file."""
    users: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    threads: int = 0
    """Those that were added, or that gained messages."""
    messages: int = 0
    model_calls: int = 0
    """In a dry run, how many `extract` would make: one for each message that is not small talk."""
    held: int = 0
    """How many of the added memories wait for review."""
    masked: int = 0
    """How many of the added memories have a secret masked."""
    extracted: int = 0
    """The messages that were given to the extractor."""
    extract_limit: int | None = None
    """For an end user's upload, how many more messages they may have extracted from."""


@contextmanager
def needs_importers() -> Iterator[None]:
    """Wrap an import from memory/importing/, so that a deleted folder gives a clear error."""
    try:
        yield
    except ModuleNotFoundError as error:
        if "importing" not in str(error.name).split("."):
            raise
        raise Unavailable("Importing is not available: memory/importing/ was removed.") from None
