"""A user's message, as it waits in the queue of pending writes."""

from datetime import datetime
from typing import Any, Self

import msgspec

from ..language.text import clean
from ..record import FORMAT, Moment
from .scope import key_of

_ASKED_CHARS = 600  # characters from the end of the assistant's message


class PendingMessage(msgspec.Struct, frozen=True, kw_only=True):
    text: str
    thread: str
    message: str
    """The id of the chat message."""
    at: Moment
    asked: str = ""
    """The assistant's previous message, which a bare "Lisbon." needs to make sense."""
    order: int = 0
    """Its number in the transcript, or 0 if it is not in one."""
    attempts: int = 0
    outages: int = 0
    """How many times an outage has delayed it. An outage does not use up an attempt."""
    error: str = ""
    failed: bool = False
    """Whether it is out of attempts, and waits for `memories retry`."""
    needs_model: bool = False
    """Whether its process had an extractor. A worker that has none then leaves it alone."""
    format: int = FORMAT

    @classmethod
    def of(cls, text: str, *, thread: str, id_: str | None, at: datetime, asked: str = "") -> Self:
        """Make one from uncleaned text. A message with no id is identified by its text."""
        text = clean(text)
        id_ = clean(id_ or key_of(text))
        asked = clean(asked[-_ASKED_CHARS:])
        return cls(text=text, thread=thread, message=id_, at=at, asked=asked)

    @property
    def id(self) -> str:
        return key_of(self.thread, self.message)

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain
