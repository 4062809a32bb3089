"""Opens a file for import, within its limits. It may be a zip, or a stream."""

import io
import json
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from lzma import LZMAError
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from ..admin.progress import Progress, unwatched
from ..language.json_limits import check_json_limits
from .dates import with_date_order
from .rows import Row, document_rows, refusal

MB = 2**20
MAX_FILE = 1024 * MB
MAX_ROW = 64 * MB

_HEAD = 2**18  # how much of a file is looked at to tell its shape
_CONVERSATIONS = re.compile(r"conversations(-\d+)?\.json")
_MOST_ZIPS = 100
_ZIP_ERRORS = (BadZipFile, zlib.error, LZMAError, OSError, EOFError, RuntimeError, ValueError)


@dataclass
class FileReader:
    """Reads one file's rows. Progress and `limit` are in bytes, which for a zip are unpacked."""

    limit: int = MAX_FILE
    progress: Progress = unwatched
    warnings: list[str] = field(default_factory=list)
    _total: int = 0
    _done: int = 0
    _row_began: int = 0
    _zips: int = 0
    _account: str | None = None

    def rows(self, file: IO[bytes]) -> Iterator[Row]:
        with ExitStack() as stack:
            file = file if file.seekable() else self._copy(file, stack)
            zipped = file.read(2) == b"PK"
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            if not zipped:
                self._add_to_total(size)
                yield from self._document(file, "")
                return
            try:
                yield from self._zip(file, stack)
            except _ZIP_ERRORS as error:
                raise refusal("The zip cannot be read", error) from None

    def _copy(self, stream: IO[bytes], stack: ExitStack) -> IO[bytes]:
        copy = stack.enter_context(TemporaryFile())  # noqa: SIM115 (the stack closes it)
        while block := stream.read(MB):
            copy.write(block)
            self._check_size(copy.tell())
        copy.seek(0)
        return copy

    def _zip(self, file: IO[bytes], stack: ExitStack) -> Iterator[Row]:
        """Read a chat export's conversations or, of any other zip, every JSON and CSV file."""
        members = list(self._members(file, stack))
        chosen = [m for m in members if _CONVERSATIONS.fullmatch(_name(m[1]))]
        chosen = chosen or [m for m in members if _name(m[1]).endswith((".json", ".jsonl", ".csv"))]
        if not chosen:
            raise refusal("The zip", "it holds no conversations.json, and no JSON or CSV file")
        self._add_to_total(sum(info.file_size for _, info in chosen))
        for archive, info in members:
            if _name(info) == "user.json":  # ChatGPT names the owner here, and in no chat
                with archive.open(info) as member, suppress(ValueError, KeyError, TypeError):
                    check_json_limits(text := member.read(MB))
                    self._account = json.loads(text)["id"]
        for archive, info in sorted(chosen, key=lambda member: member[1].filename):
            with archive.open(info) as member:
                yield from self._document(member, f"{info.filename}, ")

    def _members(self, file: IO[bytes], stack: ExitStack) -> Iterator[tuple[ZipFile, ZipInfo]]:
        self._zips += 1
        if self._zips > _MOST_ZIPS:
            raise refusal("The zip", f"it holds more than the limit of {_MOST_ZIPS} zips")
        archive = stack.enter_context(ZipFile(file))
        members = [info for info in archive.infolist() if not _name(info).startswith(".")]
        yield from ((archive, info) for info in members)
        if any(_CONVERSATIONS.fullmatch(_name(info)) for info in members):
            return  # a zip beside the conversations is an attachment
        inner = [info for info in members if _name(info).endswith(".zip")]
        self._add_to_total(sum(info.file_size for info in inner))
        for info in inner:
            with archive.open(info) as member:
                unpacked = self._copy(member, stack)  # a zip is read out of order
            self._done += info.file_size
            yield from self._members(unpacked, stack)

    def _document(self, file: IO[bytes], name: str) -> Iterator[Row]:
        start = file.read(_HEAD)
        head = start.removeprefix(b"\xef\xbb\xbf")
        file.seek(len(start) - len(head))
        stream = io.BufferedReader(_Counted(file, self._count))
        self._row_began, row = self._done, None
        rows = self._each_within_limit(document_rows(stream, head, name, self.warnings))
        for row in with_date_order(rows):
            if self._account:
                row.value.setdefault("user", self._account)
            yield row
        if row is None:
            self.warnings.append(f"{name.removesuffix(', ') or 'The file'} holds no rows.")

    def _each_within_limit(self, rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            self._row_began = self._done
            yield row

    def _add_to_total(self, size: int) -> None:
        self._total += size
        self._check_size(self._total)

    def _check_size(self, size: int) -> None:
        if size > self.limit:
            cause = f"it holds more than the limit of {self.limit // MB:,} MB, so split it"
            raise refusal("The file", cause)

    def _count(self, size: int) -> None:
        self._done += size
        if self._done - self._row_began > MAX_ROW:
            raise refusal("The file", f"one row or chat is over the limit of {MAX_ROW // MB} MB")
        self.progress(self._done, self._total)


class _Counted(io.RawIOBase):
    """A stream that reports how much of it is read."""

    def __init__(self, file: IO[bytes], count: Callable[[int], None]) -> None:
        self._file, self._count = file, count

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._file.read(len(buffer))
        buffer[: len(block)] = block
        self._count(len(block))
        return len(block)


def _name(info: ZipInfo) -> str:
    return PurePosixPath(info.filename).name.lower()
