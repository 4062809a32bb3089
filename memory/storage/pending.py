"""A user's message, as it waits in the queue of pending writes."""

import msgspec

from ..record import FORMAT, Moment
from .user_store import Json, key_of


class PendingMessage(msgspec.Struct, frozen=True, kw_only=True):
    text: str
    thread: str
    message: str
    at: Moment
    asked: str = ""
    """The assistant's previous message, which a bare "Lisbon." needs to make sense."""
    order: int = 0
    attempts: int = 0
    error: str = ""
    failed: bool = False
    """It is out of attempts, and waits for `memories retry`."""
    format: int = FORMAT

    @property
    def id(self) -> str:
        return key_of(self.thread, self.message)

    def to_json(self) -> Json:
        plain: Json = msgspec.json.decode(msgspec.json.encode(self))
        return plain
