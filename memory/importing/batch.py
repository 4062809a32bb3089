"""What a file holds for one owner. It waits on disk, so that a large import needs little memory."""

from dataclasses import dataclass, field
from datetime import datetime
from tempfile import SpooledTemporaryFile
from typing import NamedTuple, TypeVar

import msgspec

from ..record import Memory
from ..storage.pending import PendingMessage
from .threads import ImportedThread

T = TypeVar("T")


class Spool(SpooledTemporaryFile[bytes]):
    """A temporary file of checked values, each of which is known by its place."""

    def __init__(self) -> None:
        super().__init__(max_size=2**22)

    def put(self, value: object) -> int:
        place = self.seek(0, 2)
        self.write(msgspec.json.encode(value) + b"\n")
        return place

    def get(self, place: int, type_: type[T]) -> T:
        self.seek(place)
        return msgspec.json.decode(self.readline(), type=type_)


class SpooledMemory(NamedTuple):
    place: int
    former_id: str
    """The id that an earlier release gave it, under which it may be there already."""
    message: int | None
    """The place of its text as a message for the extractor."""
    extracted_in: str
    """The thread that it was extracted from, if it is a record of our own export."""


class SpooledThread(NamedTuple):
    place: int
    id: str
    updated_at: float
    exchanges: int


@dataclass
class Batch:
    spool: Spool
    memories: dict[str, SpooledMemory] = field(default_factory=dict)
    threads: list[SpooledThread] = field(default_factory=list)
    rows: int = 0
    """How many rows gave a memory. Those beyond `memories` were repeats."""

    def add_memory(self, memory: Memory, former_id: str, message: PendingMessage | None) -> None:
        place = self.spool.put(memory)
        message_place = self.spool.put(message) if message else None
        extracted_in = memory.thread if memory.message else ""
        self.memories[memory.id] = SpooledMemory(place, former_id, message_place, extracted_in)
        self.rows += 1

    def add_thread(self, thread: ImportedThread) -> None:
        entries = thread.entries
        updated_at = datetime.fromisoformat(entries[-1]["at"]).timestamp() if entries else 0
        exchanges = sum(entry["role"] == "user" and not entry.get("private") for entry in entries)
        self.threads.append(SpooledThread(self.spool.put(thread), thread.id, updated_at, exchanges))

    def extend(self, other: "Batch") -> None:
        self.memories |= other.memories
        self.threads += other.threads
        self.rows += other.rows

    def newest_threads(self, max_exchanges: int) -> set[int]:
        """Return the places of the newest threads that together have that many exchanges."""
        newest, room = set(), max_exchanges
        for thread in sorted(self.threads, key=lambda t: (t.updated_at, t.place), reverse=True):
            if room > 0:
                newest.add(thread.place)
            room -= thread.exchanges
        return newest
