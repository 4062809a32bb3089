"""One user's memories, laid out in arrays so that a search never loops over them."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from datetime import date, datetime
from sys import getsizeof
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..language.dates import Period
from ..language.terms import normalise
from ..language.text import count_tokens, fold
from ..record import Entry, Memory
from .entities import Links
from .postings import Postings, checksums

Scores = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

_COLUMNS: dict[str, tuple[type, Callable[[Memory], object]]] = {
    "current": (bool, lambda m: m.status == "current"),
    "replaced": (bool, lambda m: m.status == "replaced"),
    "held": (bool, lambda m: m.status == "held"),
    "private": (bool, lambda m: m.private),
    "repeated": (bool, lambda m: m.confirmations > 1),
    "successor": (int, lambda m: crc32(m.replaced_by.encode()) if m.replaced_by else 0),
    "episode": (bool, lambda m: m.kind == "episode"),
    "has_gist": (bool, lambda m: bool(m.gist)),
    "unread": (bool, lambda m: m.unread),
    "reflected": (bool, lambda m: bool(m.read_with or m.gist)),
    "tokens": (int, lambda m: count_tokens(m.gist or m.text)),
    "standing": (bool, lambda m: m.standing),
    "playbook": (bool, lambda m: m.kind == "procedure"),
    "preference": (bool, lambda m: m.kind == "preference"),
    "importance": (float, lambda m: m.importance),
    "until": (float, lambda m: m.valid_until.timestamp() if m.valid_until else np.inf),
    "said": (float, lambda m: m.said_at.timestamp()),
    "stored": (float, lambda m: m.stored_at.timestamp()),
    "day": (int, lambda m: m.valid_from.toordinal() if m.valid_from else 0),
    "message": (int, lambda m: crc32(m.message.encode())),
    "tiebreak": (int, lambda m: crc32(m.id.encode())),
}
_DERIVED = {"thread": int, "speaker": int, "length": int, "checksum": int, "norm": float}
# The rows said just before and after in the thread, or else the row itself.
_DERIVED |= {"before": int, "after": int}
_BATCH = 64


class Index:
    """A searchable set of memories. Writes are buffered until `settle` updates the arrays."""

    def __init__(
        self, entries: Iterable[Entry], embedder: str, *, hold_vectors: bool = True
    ) -> None:
        self.embedder, self._hold_vectors = embedder, hold_vectors
        self.memories: MutableMapping[str, Memory] = {}
        self.unembedded: set[str] = set()
        self.links, self.postings, self.cue_postings = Links(), Postings(), Postings()
        self.ids: list[str] = []
        """By row. A free row has the id ""."""
        self.rows: dict[str, int] = {}
        self.threads: dict[str, int] = {"": 0}
        self.speakers: dict[str, int] = {"": 0}
        kinds = {name: kind for name, (kind, _) in _COLUMNS.items()} | _DERIVED
        self._columns: dict[str, NDArray[Any]] = {n: np.zeros(0, k) for n, k in kinds.items()}
        self._vectors = np.zeros((0, 0), np.float32)
        self._foreign: set[str] = set()
        self._pending: dict[str, bytes] = {}
        self._stale: list[int] = []
        self._free: list[int] = []
        self._changed_threads: set[int] = set()
        self._record_bytes = 0

        entries = list(entries)
        sizes = Counter(len(e.vector) for e in entries if e.vector and e.embedder == embedder)
        self._width = max(sizes, key=lambda size: (sizes[size], size), default=0)
        for entry in entries:
            self._note(entry)
        self.links.add(self.memories.values())
        self.settle()

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column][: len(self.ids)]

    @property
    def foreign(self) -> int:
        """How many memories have a vector by another embedder, or of another size."""
        return len(self._foreign)

    @property
    def nbytes(self) -> int:
        postings = self.postings.array.nbytes + self.cue_postings.array.nbytes
        return 8000 + self._record_bytes + self._vectors.nbytes + postings

    def _put(self, entry: Entry) -> None:
        self._note(entry)
        self.links.add([entry.memory])
        if len(self._pending) >= _BATCH:
            self.settle()

    def update(self, ids: Iterable[str], entries: Iterable[Entry]) -> None:
        """Apply changes to the memories with these `ids`. An id with no entry was deleted."""
        kept = {entry.memory.id: entry for entry in entries}
        for id in dict.fromkeys(ids):
            if id in kept:
                self._put(kept[id])
            else:
                self._drop(id)
        self.settle()

    def _drop(self, id: str) -> None:
        if (memory := self.memories.pop(id, None)) is None:
            return
        self._record_bytes -= _size(memory)
        self.unembedded.discard(id)
        self._foreign.discard(id)
        self._pending.pop(id, None)
        self.links.remove(memory)
        if (row := self.rows.pop(id, None)) is not None:
            self.ids[row] = ""
            self._stale.append(row)
            self._changed_threads.add(self["thread"][row])
            for column in (self._vectors, *self._columns.values()):
                column[row] = 0

    def same_text(self, text: str) -> list[Memory]:
        alike = self.at(self["checksum"] == checksums([normalise(text)])[0])
        return [memory for memory in alike if fold(memory.text) == fold(text)]

    def of_message(self, message: str) -> list[Memory]:
        alike = self.at(self["message"] == crc32(message.encode()))
        return [memory for memory in alike if memory.message == message]

    def standing(self, now: datetime) -> list[Memory]:
        return self.at(self.visible(now) & self["standing"])

    def visible(self, now: datetime) -> Mask:
        """The memories that are current."""
        visible: Mask = self["current"] & (self["until"] > now.timestamp())
        return visible

    def searchable(self) -> Mask:
        """The memories that are current, and those that once were true: the user's history."""
        searchable: Mask = self["current"] | self["replaced"]
        return searchable

    def earlier_values(self, memory: Memory, most: int) -> list[Memory]:
        """What a memory replaced, directly or not, latest first."""
        found, later = list[Memory](), [memory]
        while later and len(found) < most:
            id_ = later.pop(0).id
            alike = reversed(self.at(self["successor"] == crc32(id_.encode())))
            earlier = [old for old in alike if (old.replaced_by, old.status) == (id_, "replaced")]
            found += earlier
            later += earlier
        return found[:most]

    def at(self, mask: Mask) -> list[Memory]:
        """The memories of some rows, oldest first."""
        found = [self.memories[id] for row in mask.nonzero()[0].tolist() if (id := self.ids[row])]
        return sorted(found, key=lambda memory: (memory.said_at, memory.stored_at, memory.id))

    def best(self, scores: Scores, count: int) -> list[int]:
        """Return the rows with the highest scores above 0. Ties break alike in every process."""
        least = np.partition(scores, -count)[-count] if len(scores) > count else 0
        rows = (scores >= least if least > 0 else scores > 0).nonzero()[0]
        order = np.lexsort((self["tiebreak"][rows], -scores[rows]))
        return [int(row) for row in rows[order[:count]].tolist()]

    def spread(self, values: Mapping[str, float]) -> Scores:
        """Turn values by id into an array by row. Unknown ids are ignored."""
        scores, known = np.zeros(len(self.ids)), [id for id in values if id in self.rows]
        scores[[self.rows[id] for id in known]] = [values[id] for id in known]
        return scores

    def during(self, period: Period, now: datetime, days_late: int = 0) -> Mask:
        """What happened in a period, or was said in it or a few days after, in `now`'s zone."""
        first, last = (day.toordinal() for day in period)
        offset = now.utcoffset()
        said = (self["said"] + (offset.total_seconds() if offset else 0)) / 86_400
        said += date(1970, 1, 1).toordinal()
        happened = (first <= self["day"]) & (self["day"] <= last)
        within: Mask = happened | ((first <= said) & (said < last + 1 + days_late))
        return within

    def vector_of(self, memory: Memory) -> Scores | None:
        """A stored memory's unit vector, if this process holds one."""
        row = self.rows[memory.id]
        return self._vectors[row] / self["norm"][row] if self["norm"][row] else None

    def cosines(self, vector: Scores) -> Scores:
        if len(vector) != self._vectors.shape[1]:
            if self._hold_vectors and self._width:  # the model changed, but kept its name
                self._foreign |= self.memories.keys() - self.unembedded
                self.unembedded, self._width = set(self.memories), 0
                self._vectors = self._vectors[:, :0].copy()
            return np.zeros(len(self.ids))
        # Unlike `@`, vecdot starts no BLAS threads, which stall when the cores are busy.
        dots: Scores = np.vecdot(self._vectors[: len(self.ids)], vector.astype(np.float32))
        cosines: Scores = dots / np.maximum(self["norm"], 1)
        return cosines

    def settle(self) -> None:
        if not (self._pending or self._stale):
            return
        self.postings.remove(self._stale, len(self.ids))
        self.cue_postings.remove(self._stale, len(self.ids))
        self._free += self._stale
        self._stale = []
        if self._pending:
            self._add(self._pending)
            self._pending = {}
        self._order_threads()

    def _order_threads(self) -> None:
        changed = np.zeros(len(self.threads), bool)
        changed[list(self._changed_threads - {0})] = True
        self._changed_threads = set()
        rows = np.flatnonzero(changed[self["thread"]])
        rows = rows[np.lexsort([self[n][rows] for n in ("tiebreak", "stored", "said", "thread")])]
        self["before"][rows] = self["after"][rows] = rows
        joined = np.diff(self["thread"][rows]) == 0
        earlier, later = rows[:-1][joined], rows[1:][joined]
        self["before"][later], self["after"][earlier] = earlier, later

    def _note(self, entry: Entry) -> None:
        memory, vector, embedder = entry
        if memory.id in self.memories:
            self._drop(memory.id)
        if embedder == self.embedder:
            self._width = self._width or len(vector)
        usable = vector and embedder == self.embedder and len(vector) == self._width
        if not usable:
            self.unembedded.add(memory.id)
            if vector:
                self._foreign.add(memory.id)
        self.memories[memory.id] = memory
        self._pending[memory.id] = vector if usable else b""
        self._record_bytes += _size(memory)

    def _add(self, vectors: dict[str, bytes]) -> None:
        for id in vectors:
            if self._free:
                self.rows[id] = row = self._free.pop()
                self.ids[row] = id
            else:
                self.rows[id] = len(self.ids)
                self.ids.append(id)
        self._make_room(width := self._width if self._hold_vectors else 0)
        rows = np.array([self.rows[id] for id in vectors])
        memories = [self.memories[id] for id in vectors]
        for name, (_, value) in _COLUMNS.items():
            self[name][rows] = list(map(value, memories))
        threads, speakers = self.threads, self.speakers
        self["thread"][rows] = [threads.setdefault(m.thread, len(threads)) for m in memories]
        self["speaker"][rows] = [speakers.setdefault(m.speaker, len(speakers)) for m in memories]
        self["before"][rows] = self["after"][rows] = rows
        self._changed_threads.update(self["thread"][rows].tolist())
        texts = [normalise(memory.text) for memory in memories]
        self["length"][rows] = self.postings.add(rows, texts)
        cued = [n for n, memory in enumerate(memories) if memory.cues or memory.gist]
        if cued:  # a gist serves as its passage's cues
            cues = [normalise(memories[n].gist or " ".join(memories[n].cues)) for n in cued]
            self.cue_postings.add(rows[cued], cues)
        self["checksum"][rows] = checksums(texts)
        if width:
            packed = b"".join([vector or bytes(width) for vector in vectors.values()])
            self._vectors[rows] = np.frombuffer(packed, np.int8).reshape(-1, width)
            span = self._vectors[rows.min() : rows.max() + 1]
            self["norm"][rows.min() : rows.max() + 1] = np.sqrt(np.vecdot(span, span))

    def _make_room(self, width: int) -> None:
        old, size = self._vectors, len(self.ids)
        if size > len(old) or width != old.shape[1]:
            size = max(len(old), size + size // 8)
            self._vectors = np.zeros((size, width), np.float32)
            self._vectors[: len(old), : old.shape[1]] = old
            for name, column in self._columns.items():
                self._columns[name] = np.append(column, np.zeros(size - len(old), column.dtype))


def _size(memory: Memory) -> int:
    """Estimate the bytes that a memory takes in the index. A test checks the constants."""
    parts = len(memory.events) + len(memory.entities) + 2 * len(memory.relations)
    quotes = getsizeof(memory.quote) * (1 + len(memory.events))
    cues = sum(map(getsizeof, memory.cues)) + len(memory.gist) + 70 * len(memory.read_with)
    return 750 + getsizeof(memory.text) + quotes + cues + 230 * parts
