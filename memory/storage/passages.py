"""How a passage, which is a user's message with its reply, is stored.

It is a `Memory` in a section of its own, so that the same index and ranking serve both. Its text
has two lines, the message and the reply, and `replaces` holds the memories that its turn recalled.
"""

from collections.abc import Iterable

from ..language.terms import terms
from ..record import Memory
from .head import PASSAGES, Json
from .scope import key_of
from .user_store import LockedUserStore

_BATCH = 500  # a database limits the size of one statement


def passage_id(thread_id: str, message_id: str) -> str:
    """The same as the id under which the message waits in the queue."""
    return key_of(thread_id, message_id)


def said_in(memory: Memory, passage: Memory) -> bool:
    """Whether the memory came from the passage's message, or was said again in it."""
    return any(
        event.message == passage.message and event.thread == passage.thread
        for event in memory.events
        if event.action in {"added", "confirmed"}
    )


async def remove_passages_of(held: LockedUserStore, thread_id: str, ids: Iterable[str]) -> None:
    """Remove the passages of a thread's messages, from every index too. Unknown ids do no harm."""
    await remove_passages(held, [passage_id(thread_id, id_) for id_ in ids])


async def remove_passages(held: LockedUserStore, ids: list[str]) -> None:
    for start in range(0, len(ids), _BATCH):
        await held.write({(PASSAGES, id_): None for id_ in ids[start : start + _BATCH]})


def withholding(thread: Json, unwanted: Iterable[str]) -> Json:
    """A thread's row, with hashes of terms that its later passages must not hold.

    The model still sees the thread's window and summary, and may repeat what is in them.
    """
    hashes = {*thread.get("withheld", ()), *map(_hashed, unwanted)}
    return {**thread, "withheld": sorted(hashes)} if hashes else thread


def is_withheld(thread: Json, text: str) -> bool:
    hashes = set(thread.get("withheld", ()))
    return bool(hashes) and not hashes.isdisjoint(map(_hashed, terms(text)))


def _hashed(term: str) -> str:
    return key_of(term, length=8)
