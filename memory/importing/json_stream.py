"""Reads a large JSON document one value at a time, and checks each against the limits."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from ..errors import BadInput
from ..language.json_limits import check_json_limits

_BLOCK = 2**16
_LONGEST_TOKEN = 16  # what happens this near the end of the buffer may be due to the cut
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_DECODER = json.JSONDecoder()


class JsonStream:
    def __init__(self, file: IO[str]) -> None:
        self._file, self._buffer, self._position = file, "", 0

    def peek(self) -> str:
        """Return the next character that is not white space, or "" at the end of the file."""
        while not (found := _NOT_SPACE.search(self._buffer, self._position)):
            self._position = len(self._buffer)
            if not self._read_more():
                return ""
        self._position = found.start()
        return found[0]

    def value(self) -> Any:
        """Parse the next value whole."""
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                end = len(self._buffer) if error.msg.startswith("Unterminated") else error.pos
                self._check_limits(end)
                if not (self._is_near_cut(end) and self._read_more()):
                    raise BadInput(f"it is not whole JSON ({error.msg})") from None
            except (RecursionError, ValueError):  # past Python's own limits, and so past ours
                self._check_limits(len(self._buffer))
                raise
            else:
                self._check_limits(end)
                if not (self._is_near_cut(end) and self._read_more()):
                    self._position = end
                    return value

    def items(self) -> Iterator[Any]:
        """Yield each value of the list that comes next."""
        for _ in self._members("[", "]"):
            yield self.value()

    def fields(self) -> Iterator[str]:
        """Yield each key of the object that comes next. The caller must read each key's value."""
        for _ in self._members("{", "}"):
            key = str(self.value())
            self._expect(":")
            yield key

    def _members(self, opening: str, closing: str) -> Iterator[None]:
        self._expect(opening)
        if self.peek() != closing:
            yield
            while self.peek() == ",":
                self._position += 1
                yield
        self._expect(closing)

    def _expect(self, character: str) -> None:
        if self.peek() != character:
            raise BadInput(f"it is not whole JSON (Expecting {character!r})")
        self._position += 1

    def _check_limits(self, end: int) -> None:
        check_json_limits(self._buffer[self._position : end].encode())

    def _is_near_cut(self, position: int) -> bool:
        return position > len(self._buffer) - _LONGEST_TOKEN

    def _read_more(self) -> bool:
        """Double what is buffered, so that a long value is parsed only a few times."""
        more = self._file.read(max(_BLOCK, len(self._buffer) - self._position))
        if more:
            self._buffer, self._position = self._buffer[self._position :] + more, 0
        return bool(more)
