"""Finding the earlier message that a caller sends again, or wants to replace."""

from dataclasses import dataclass
from itertools import takewhile

from ..errors import BadInput, NotFound
from ..storage.reader import Reader
from ..storage.transcript import Transcript
from .messages import Message


@dataclass(frozen=True)
class Edit:
    """The turn that a new message replaces."""

    earlier: list[Message]
    """All of the thread's messages before that turn."""
    message: Message
    replies: list[Message]
    regenerates: bool
    """Whether the new message only repeats the old one, which then keeps its id and memories."""


async def find_resent(store: Reader, thread: str, message: Message) -> list[Message]:
    """Return the logged message with this id, and its reply if it has one. Empty if it is new."""
    transcript = await Transcript.open(store, thread, [message.id])
    if not (number := transcript.number(message.id)):
        return []
    found = [Message.of_entry(e) for e in await transcript.entries(after=number - 1, limit=2)]
    if (found[0].role, found[0].text) != ("user", message.text):
        raise BadInput("This message id was used for another message. To edit, pass `replaces`.")
    if len(found) > 1 and found[1].role == "user":
        raise BadInput("That message got no reply, and others followed it. Give it a new id.")
    return found


def find_edit(logged: list[Message], replaces: str, message: Message) -> Edit | None:
    """Find the turn that `replaces` names, by the id of its message or of its reply.

    Returns None if this edit has been made already, and only its turn failed.
    """
    ids = [earlier.id for earlier in logged]
    if message.id and message.id != replaces and message.id in ids:
        return None
    place = ids.index(replaces) if replaces in ids else -1
    while place >= 0 and logged[place].role != "user":
        place -= 1
    if place < 0:
        raise NotFound(f"This thread has no turn with the message {replaces[:40]!r}.")
    old = logged[place]
    replies = list(takewhile(lambda later: later.role == "assistant", logged[place + 1 :]))
    regenerates = old.text == message.text and message.id in {"", old.id}
    return Edit(logged[:place], old, replies, regenerates)
