"""The kinds of row that are stored for a user, and the table that holds each kind.

A row is checked against its type when it is read, so that one damaged by a direct edit does not
stop the others from being used. Memories and passages have their own encoding, in record.py.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import msgspec

from ..language.terms import terms
from ..record import FORMAT, Moment
from .audit import JournalEntry, Step
from .head import Json, Place
from .pending import PendingMessage
from .scope import key_of
from .tombstone import Tombstone

Row = TypeVar("Row")


@dataclass(frozen=True)
class Table(Generic[Row]):
    section: str
    row_type: type[Row]
    strict: bool = False
    """Whether reading a damaged row by its key raises. Otherwise the row counts as missing."""

    def at(self, key: str) -> Place:
        return self.section, key


def to_json(row: Any) -> Json:
    return msgspec.json.decode(msgspec.json.encode(row), type=Json)


class Pause(msgspec.Struct, frozen=True):
    """A note that a thread's turn has paused. What it asks is in the checkpoint."""

    at: Moment
    for_operator: bool = False
    answer: Literal["", "approved", "declined", "answered"] = ""
    """Set if the pause was answered and the tool ran, but no reply followed."""


class ThreadRow(msgspec.Struct, kw_only=True):
    id: str
    title: str
    created_at: str
    updated_at: str
    messages: int
    checkpoints: list[str]
    """The ids under which the checkpointer knows this thread."""
    private: bool = False
    """Whether the thread has had a private turn."""
    withheld: list[str] = []
    """Hashes of the secret or forgotten terms that the thread's passages must not contain."""
    forgets: int = 0
    """The head's count of forgets when the user's last message was logged."""
    pause: Pause | None = None
    """The transcript's next entry clears it."""
    unverified: bool = False
    """Whether it came from an end user's file, in which replies could be forged."""
    indexed: bool = False
    """Whether passages have been made from its format 1 entries."""
    expired: int = 0
    """How many of the first entries have been emptied, for being past RETENTION_DAYS."""
    summary_after: int = 0
    """How many of the first entries the summary leaves out, since retention last dropped it."""
    keys: list[str] = []
    """Format 2's hashes of the messages' ids. The next write replaces them with positions."""
    format: int = FORMAT

    def __post_init__(self) -> None:
        msgspec.convert([self.created_at, self.updated_at], list[Moment])

    @property
    def all_expired(self) -> bool:
        """Whether retention has emptied it. The row stays so that its history cannot return."""
        return 0 < self.messages == self.expired

    def withhold(self, unwanted: Iterable[str]) -> None:
        """Keep these terms out of later passages, since the model may repeat its window."""
        self.withheld = sorted({*self.withheld, *map(_term_hash, unwanted)})

    def withholds(self, text: str) -> bool:
        hashes = set(self.withheld)
        return bool(hashes) and not hashes.isdisjoint(map(_term_hash, terms(text)))


def _term_hash(term: str) -> str:
    return key_of(term, length=8)


class Position(msgspec.Struct, frozen=True, omit_defaults=True):
    """Where a message is in its transcript. The first entry is number 1."""

    number: int
    private: bool = False
    gate: str = ""
    """For a user's message: "passed", "skipped" or "private". Empty if that is not known."""
    no_passage: bool = False
    """Whether the extractor found a secret or a request to forget in the message."""


class CallersId(msgspec.Struct, frozen=True):
    """The transcript entry that a chat client's own id means. "" is the thread's start."""

    entry: str


class LeftEntry(msgspec.Struct, frozen=True):
    """A transcript entry on a branch that the thread has left."""

    entry: Json
    """The entry, without its text."""
    text_hash: str
    follows: str
    """The id of the entry before it."""
    left_at: Moment
    forgets: int
    """The head's count of forgets when it left."""
    queued: bool
    """Whether it was still waiting for extraction."""
    passage_recalled: list[str] | None
    """For a reply that had a passage, the memories that the passage drew on."""
    attached_hash: str = ""


class LeaseRow(msgspec.Struct, frozen=True):
    until: float
    host: str = ""
    pid: int = 0
    process: str = ""
    stop: bool = False
    """Whether someone has asked the holder to stop."""


class Use(msgspec.Struct, frozen=True):
    """When a memory was last recalled. It is a row of its own, so that no index goes stale."""

    at: Moment
    format: int = FORMAT


class PassagesDue(msgspec.Struct, frozen=True):
    """An import has stored a thread's entries, and has not finished making their passages."""

    after: int
    """How many entries the thread had before."""


# If a damaged thread row counted as missing, the next turn would write over the transcript.
THREADS = Table("threads", ThreadRow, strict=True)
PENDING = Table("pending", PendingMessage)
TOMBSTONES = Table("forgotten", Tombstone)
LEASES = Table("leases", LeaseRow)
JOURNAL = Table("journal", JournalEntry)
USAGE = Table("usage", dict[str, tuple[int, int, int]])
USES = Table("used", Use)
INDEX_MARKS = Table("indexes", Json)
IMPORT_MARKS = Table("imported", Json)
PASSAGES_DUE = Table("passages_due", PassagesDue)


def entries_of(thread_id: str) -> Table[Json]:
    """A thread's transcript. The keys are `entry_key`s."""
    return Table(f"transcript/{key_of(thread_id)}", Json)


def entry_key(number: int) -> str:
    return f"{number:08}"


def positions_of(thread_id: str) -> Table[Position]:
    """The position of each of a thread's messages. The keys are hashes of their ids."""
    return Table(f"positions/{key_of(thread_id)}", Position)


def callers_ids_of(thread_id: str) -> Table[CallersId]:
    """What a chat client's ids mean in a thread. The keys are hashes of those ids."""
    return Table(f"callers_ids/{key_of(thread_id)}", CallersId)


def left_entries_of(thread_id: str) -> Table[LeftEntry]:
    """The entries of a thread's other branches. The keys are hashes of their ids."""
    return Table(f"left/{key_of(thread_id)}", LeftEntry)


def explanations_of(thread_id: str) -> Table[Step]:
    """What memory did for each of a thread's messages. The keys are `step_key`s."""
    return Table(f"explanations/{key_of(thread_id)}", Step)
