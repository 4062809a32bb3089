"""An index as bytes, which load many times faster than the index can be built."""

import unicodedata
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any
from zlib import crc32

import msgspec
import numpy as np
import Stemmer
import zstandard
from numpy.typing import NDArray

from .. import record
from ..language import terms, text
from ..record import Memory
from . import entities, postings
from . import index as layout
from .index import Index

# Bytes made by other code are not used, so a fork can change a stop word and do nothing more.
_SOURCES = [record.__file__, terms.__file__, text.__file__, entities.__file__, postings.__file__]
_CHECKSUM = crc32(b"".join(Path(f).read_bytes() for f in [*_SOURCES, layout.__file__, __file__]))
_CODE = f"{_CHECKSUM} {Stemmer.version()} {unicodedata.unidata_version}"
_MEMORY = msgspec.json.Decoder(Memory)  # JSON, since MessagePack drops a time's offset


class Source(msgspec.Struct, frozen=True):
    """What an index was built from: the head's epoch and `seq`, and when the rows were read."""

    epoch: str
    seq: int
    loaded: float
    versions: dict[str, str] | None
    """Of each row, if the store has them."""


class _Packed(msgspec.Struct):
    made_by: tuple[str, str, bool]
    source: Source
    records: dict[str, bytes]
    threads: dict[str, int]
    speakers: dict[str, int]
    links: dict[str, set[str]]
    unembedded: set[str]
    foreign: set[str]
    width: int
    record_bytes: int
    vectors: memoryview
    postings: tuple[memoryview, memoryview]
    columns: dict[str, memoryview]


def pack(index: Index, source: Source) -> bytes:
    """Serialise an index. It must be newly built, so that it has no free rows."""
    packed = _Packed(
        made_by=(_CODE, index.embedder, index._hold_vectors),
        source=source,
        records={id_: msgspec.json.encode(index.memories[id_]) for id_ in index.ids},
        threads=index.threads,
        speakers=index.speakers,
        links=index.links._ids,
        unembedded=index.unembedded,
        foreign=index._foreign,
        width=index._width,
        record_bytes=index._record_bytes,
        vectors=_bytes(index._vectors[: len(index.ids)].astype(np.int8)),
        postings=(_bytes(index.postings.array), _bytes(index.cue_postings.array)),
        columns={name: _bytes(index[name]) for name in index._columns},
    )
    return zstandard.ZstdCompressor(level=1, write_checksum=True).compress(
        msgspec.msgpack.encode(packed)
    )


def unpack(data: bytes, embedder: str, *, hold_vectors: bool) -> tuple[Index, Source] | None:
    """Load an index. Returns None if it is corrupt, or from other code or settings."""
    try:
        packed = msgspec.msgpack.decode(zstandard.decompress(data), type=_Packed)
    except (zstandard.ZstdError, msgspec.DecodeError):
        return None
    if packed.made_by != (_CODE, embedder, hold_vectors):
        return None
    index, size = Index([], embedder, hold_vectors=hold_vectors), len(packed.records)
    index.memories = _Records(packed.records)
    index.ids = list(packed.records)
    index.rows = dict(zip(index.ids, range(size), strict=True))
    index.threads, index.speakers = packed.threads, packed.speakers
    index.links._ids.update(packed.links)
    index.unembedded, index._foreign = packed.unembedded, packed.foreign
    index._width, index._record_bytes = packed.width, packed.record_bytes
    index._make_room(width := packed.width if hold_vectors else 0)
    index._vectors[:size] = np.frombuffer(packed.vectors, np.int8).reshape(size, width)
    for each, array in zip((index.postings, index.cue_postings), packed.postings, strict=True):
        each.array = np.frombuffer(array, np.int64).copy()
    for name, column in packed.columns.items():
        index[name][:] = np.frombuffer(column, index[name].dtype)
    return index, packed.source


def _bytes(array: NDArray[Any]) -> memoryview:
    return memoryview(array.tobytes())


class _Records(MutableMapping[str, Memory]):
    """Each memory is decoded when it is first wanted. A search wants a few dozen."""

    def __init__(self, encoded: dict[str, Any]) -> None:
        self._records: dict[str, Memory | bytes] = encoded

    def __getitem__(self, id_: str) -> Memory:
        memory = self._records[id_]
        if isinstance(memory, bytes):
            memory = self._records[id_] = _MEMORY.decode(memory)
        return memory

    def __setitem__(self, id_: str, memory: Memory) -> None:
        self._records[id_] = memory

    def __delitem__(self, id_: str) -> None:
        del self._records[id_]

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)
