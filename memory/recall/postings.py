"""Which rows hold which terms, as one sorted array of `term key << 24 | row`."""

from collections import defaultdict
from itertools import chain, count
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from ..language.terms import RUN, stems

Rows = NDArray[np.int64]
_ROW_BITS = 24
_ROW = 2**_ROW_BITS - 1
_HASHED = 2**38
_ALL = np.arange(0x30000, dtype="<u4")
_ALPHANUMERIC = np.strings.isalnum(_ALL.view("<U1"))
_UNSPACED = np.zeros(len(_ALL), bool)
for _run in RUN.finditer(_ALL.tobytes().decode("utf-32-le", "surrogatepass")):
    _UNSPACED[_run.start() : _run.end()] = True


class Postings:
    def __init__(self) -> None:
        self.array: Rows = np.zeros(0, np.int64)

    def add(self, rows: Rows, texts: list[str]) -> Rows:
        """Index normalised texts, all at once for speed. Returns the length of each, in terms."""
        characters, bigrams = _unspaced(texts)
        words = _spaced([RUN.sub(" ", text) for text in texts] if len(characters[0]) else texts)
        keys, owners = np.hstack([words, characters, bigrams])
        new, old = distinct(keys << _ROW_BITS | rows[owners]), self.array
        self.array = np.insert(old, old.searchsorted(new), new) if len(old) else new
        return np.bincount(np.append(words[1], characters[1]), minlength=len(texts))

    def remove(self, rows: list[int], size: int) -> None:
        if rows:
            kept = np.ones(size, bool)
            kept[rows] = False
            self.array = self.array[kept[self.array & _ROW]]

    def find(self, terms: list[str]) -> tuple[Rows, Rows]:
        """For each pair of a term and a row that holds it: the term's place, and the row."""
        keys = np.array([_key(term) for term in terms], np.int64) << _ROW_BITS
        starts, ends = self.array.searchsorted(keys), self.array.searchsorted(keys | _ROW)
        found = [self.array[a:b] for a, b in zip(starts.tolist(), ends.tolist(), strict=True)]
        return np.arange(len(keys)).repeat(ends - starts), np.concatenate([keys[:0], *found]) & _ROW


def distinct(values: Rows) -> Rows:
    """Sort and remove duplicates, several times faster than `np.unique`."""
    values = np.sort(values, axis=None)
    return np.concatenate([values[:1], values[1:][values[1:] != values[:-1]]])


def checksums(texts: list[str]) -> Rows:
    """Hash each text's letters and digits, so that texts with the same `fold` match."""
    points = _points(texts)
    values = points * points * _ALPHANUMERIC.take(points, mode="clip")
    starts = np.cumsum([0, *(len(text) + 1 for text in texts[:-1])])
    return np.add.reduceat(values, starts, dtype=np.uint32).astype(np.int64)


def _key(term: str) -> int:
    """39 bits: the code points of one or two Chinese characters, or else a hash."""
    if term.isascii() or not RUN.match(term):
        return _hashed(term)
    return ord(term) if len(term) == 1 else ord(term[0]) << 18 | ord(term[1])


def _hashed(term: str) -> int:
    """Hash a term alike in every process, unlike `hash`, so that an index can be stored."""
    return _HASHED | len(term) % 64 << 32 | crc32(term.encode(errors="surrogatepass"))


def _spaced(texts: list[str]) -> tuple[Rows, Rows]:
    """The key of each stem, and the place of its text. A word is stemmed only once."""
    split = [text.split() for text in texts]
    numbers: dict[str, int] = defaultdict(count().__next__)
    word = np.fromiter(map(numbers.__getitem__, chain.from_iterable(split)), np.int64)
    keys = np.fromiter(map(_hashed, stems("\n".join(["", *numbers, ""]))), np.int64)
    breaks = np.flatnonzero(keys == _hashed("\n"))  # a word's stems lie between two of these
    sizes = np.diff(breaks)[word] - 1
    at = np.arange(sizes.sum()) + (breaks[word + 1] - sizes.cumsum()).repeat(sizes)
    owners = np.arange(len(texts)).repeat([len(words) for words in split])
    return keys[at], owners.repeat(sizes)


def _unspaced(texts: list[str]) -> tuple[tuple[Rows, Rows], tuple[Rows, Rows]]:
    """Return the key of each Chinese character and bigram, and the place of its text."""
    points = _points([text for text in texts if not text.isascii()])
    unspaced = _UNSPACED.take(points, mode="clip")
    at = np.flatnonzero(unspaced)
    owners = np.arange(len(texts)).repeat([0 if t.isascii() else len(t) + 1 for t in texts])[at]
    single, paired = points[at].astype(np.int64), unspaced[at + 1]
    return (single, owners), ((single << 18 | points[at + 1])[paired], owners[paired])


def _points(texts: list[str]) -> NDArray[np.uint32]:
    return np.frombuffer(" ".join([*texts, ""]).encode("utf-32-le", "surrogatepass"), "<u4")
