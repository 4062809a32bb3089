"""A user's message, as it waits in the queue of pending writes."""

from datetime import datetime
from typing import Any, Self

import msgspec

from ..language.text import clean
from ..record import FORMAT, Moment
from .scope import key_of

_ASKED = 600  # characters from the end of the assistant's message


class PendingMessage(msgspec.Struct, frozen=True, kw_only=True):
    text: str
    thread: str
    message: str
    """The id of the chat message."""
    at: Moment
    asked: str = ""
    """The assistant's previous message, which a bare "Lisbon." needs to make sense."""
    order: int = 0
    attempts: int = 0
    outages: int = 0
    """How often an outage has held it up, which spends no attempt."""
    error: str = ""
    failed: bool = False
    """It is out of attempts, and waits for `memories retry`."""
    format: int = FORMAT

    @classmethod
    def of(cls, text: str, *, thread: str, id_: str | None, at: datetime, asked: str = "") -> Self:
        """From text that has not been cleaned. A message with no id is known by its text."""
        text = clean(text)
        id_ = clean(id_ or key_of(text))
        return cls(text=text, thread=thread, message=id_, at=at, asked=clean(asked[-_ASKED:]))

    @property
    def id(self) -> str:
        return key_of(self.thread, self.message)

    def to_json(self) -> dict[str, Any]:
        plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        return plain
