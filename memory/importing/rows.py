"""Reads a document's rows one at a time, from JSON Lines, a JSON list or a CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count, islice
from typing import IO, Any, NamedTuple

from ..errors import BadInput
from ..language.json_limits import MAX_VALUES, check_json_limits
from ..storage.head import Json
from .json_stream import JsonStream

_LISTS = ("results", "items", "memories")  # where an API's reply keeps its rows
_TEXT_COLUMNS = {"text", "content"}
_DELIMITERS = ",;\t|"
_TITLE_LINES = 10  # how far down a CSV its header may be
_NOT_UTF8 = "it is not UTF-8 text; save the file again as UTF-8"
_NOTHING_IMPORTED = "Nothing was imported."


class Row(NamedTuple):
    place: str
    """Such as "Line 3"."""
    value: Json


def refusal(place: str, cause: object) -> BadInput:
    """Make the error for a file that is refused as a whole."""
    if isinstance(cause, BadInput) and str(cause).endswith(_NOTHING_IMPORTED):
        return cause
    return BadInput(f"{place}: {str(cause).rstrip('.')}. {_NOTHING_IMPORTED}")


def json_lines(lines: Iterable[bytes | str], name: str = "") -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        place = f"{name}Line {number}"
        try:
            text = (line.decode() if isinstance(line, bytes) else line).removeprefix("\ufeff")
            if not text.strip():
                continue
            check_json_limits(text.encode(errors="replace"))
            value = json.loads(text)
        except UnicodeDecodeError:
            raise refusal(place, _NOT_UTF8) from None
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}; each line must be one whole JSON object"
            raise refusal(place, _NOT_UTF8 if "\0" in text else cause) from None
        except BadInput as error:
            raise refusal(place, error) from None
        yield _row(place, value)


def document_rows(stream: IO[bytes], head: bytes, name: str, warnings: list[str]) -> Iterator[Row]:
    """Choose a reader by `head`, which is the start of the stream, and return its rows."""
    head = head.lstrip()
    if head.startswith(b"["):
        return _json_rows(stream, name)
    if not head.startswith(b"{"):
        return _csv_rows(stream, name)
    starts: dict[str, str] = {}  # the first character of each value in the first object
    with suppress(BadInput):  # the head ends in the middle of something
        first = JsonStream(io.StringIO(head.decode(errors="replace")))
        for key in first.fields():
            starts[key] = first.peek()
            first.value()
    lists = [key for key in _LISTS if starts.get(key) == "["]
    if lists and not starts.keys() & _TEXT_COLUMNS:
        if starts.get("next") == '"':
            warnings.append("The file says that there is a next page. Import every page.")
        return _json_rows(stream, name, lists[0])
    if re.match(rb'{\s*\n\s*"', head):  # one object on many lines
        return _json_rows(stream, name)
    return json_lines((line for run in stream for line in run.splitlines()), name)


def _json_rows(stream: IO[bytes], name: str, list_key: str = "") -> Iterator[Row]:
    values = _json_values(JsonStream(io.TextIOWrapper(stream, "utf-8")), list_key)
    for number in count(1):
        place = f"{name}Item {number}"
        try:
            value = next(values)
        except StopIteration:
            return
        except UnicodeDecodeError:
            raise refusal(place, _NOT_UTF8) from None
        except BadInput as error:
            raise refusal(place, error) from None
        yield _row(place, value)


def _json_values(document: JsonStream, list_key: str) -> Iterator[Any]:
    """Yield the items of each top-level list, or of the list under `list_key` in each object."""
    while start := document.peek():
        if start == "[":
            yield from document.items()
        elif not list_key:
            yield document.value()
        else:
            for key in document.fields():
                if key == list_key:
                    yield from document.items()
                else:
                    document.value()


def _csv_rows(stream: IO[bytes], name: str) -> Iterator[Row]:
    place = f"{name}The file"
    lines = _within_cell_limit(io.TextIOWrapper(stream, "utf-8", newline=""), place)
    try:
        above, columns, delimiter = _csv_header(lines, place)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        for cells in reader:
            place = f"{name}Line {above + reader.line_num}"
            if any(cells[len(columns) :]):
                cause = f"it has more cells than the header; quote text that holds {delimiter!r}"
                raise refusal(place, cause)
            row = dict(zip(columns, map(str.strip, cells), strict=False))
            if any(row.values()) and list(map(_column, cells)) != columns:
                yield Row(place, row)
    except UnicodeDecodeError:
        raise refusal(f"{name}The file", _NOT_UTF8) from None
    except csv.Error as error:
        raise refusal(place, f"what follows is not CSV ({error})") from None


def _within_cell_limit(lines: Iterable[str], place: str) -> Iterator[str]:
    for line in lines:
        if len(line) > MAX_VALUES and max(map(line.count, _DELIMITERS)) > MAX_VALUES:
            raise refusal(place, f"one line has more than the limit of {MAX_VALUES:,} values")
        yield line


def _csv_header(lines: Iterable[str], place: str) -> tuple[int, list[str], str]:
    """Find the header, and return its line number, its columns and its delimiter."""
    first = ""
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        first = first or line.strip()
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            columns = [_column(cell) for cell in cells]
            if _TEXT_COLUMNS.intersection(columns):
                if len(set(filter(None, columns))) < len(list(filter(None, columns))):
                    raise refusal(place, "two of its columns have the same name")
                return number, columns, delimiter
    if not first:
        return 0, [], ","
    cause = f"it is not JSON, nor a CSV with a 'text' column. It begins {first[:80]!r}"
    raise refusal(place, _NOT_UTF8 if "\0" in first else cause)


def _column(cell: str) -> str:
    return "_".join(cell.lower().split())


def _row(place: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise refusal(place, 'it must be one JSON object, such as {"text": "I keep bees"}')
    return Row(place, value)
