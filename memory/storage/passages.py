"""How a passage, which is a user's message with its reply, is stored.

It is a `Memory` in a section of its own, so that the same index and ranking serve both. Its text
has a line each for the message, the reply and any attached documents. `replaces` holds the memories
that its turn recalled.
"""

from ..record import Memory
from .scope import key_of


def passage_id(thread_id: str, message_id: str) -> str:
    """Return a passage's id, which is also its message's id in the queue."""
    return key_of(thread_id, message_id)


def lines_of(passage: Memory) -> tuple[str, str, str]:
    """Return the user's words, the reply and the attached text. Any of them may be empty."""
    asked, reply, attached, *_ = *passage.text.split("\n", 2), "", ""
    return asked, reply, attached


def said_in(memory: Memory, passage: Memory) -> bool:
    """Whether the memory came from the passage's message, or was said again in it."""
    return any(
        event.message == passage.message and event.thread == passage.thread
        for event in memory.events
        if event.action in {"added", "confirmed"}
    )
