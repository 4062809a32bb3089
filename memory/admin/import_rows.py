"""One document's rows, one at a time: from JSON Lines, a JSON list or a CSV."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any, NamedTuple

import ijson

from ..errors import BadInput
from ..storage.head import Json

_LISTS = ("results", "items", "memories")  # where an API's reply keeps its rows
_TEXT_COLUMNS = {"text", "content"}
_TITLE_LINES = 10  # how far down a CSV its header may be
_NOT_UTF8 = "it is not UTF-8 text; save the file again as UTF-8"


class Row(NamedTuple):
    place: str
    """Such as "Line 3"."""
    value: Json


def refusal(place: str, cause: object) -> BadInput:
    return BadInput(f"{place}: {str(cause).rstrip('.')}. Nothing was imported.")


def json_lines(lines: Iterable[bytes | str], name: str = "") -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        place = f"{name}Line {number}"
        try:
            text = (line.decode() if isinstance(line, bytes) else line).removeprefix("\ufeff")
            if not text.strip():
                continue
            value = json.loads(text)
        except UnicodeDecodeError:
            raise refusal(place, _NOT_UTF8) from None
        except json.JSONDecodeError as error:
            cause = f"{error.msg} at column {error.colno}; each line must be one whole JSON object"
            raise refusal(place, _NOT_UTF8 if "\0" in text else cause) from None
        except (ValueError, RecursionError) as error:
            raise refusal(place, error) from None
        yield _row(place, value)


def document_rows(stream: IO[bytes], head: bytes, name: str, warnings: list[str]) -> Iterator[Row]:
    """`head` is the start of the stream, which tells its shape."""
    head = head.lstrip()
    if head.startswith(b"["):
        return _json_items(stream, "item", name)
    if not head.startswith(b"{"):
        return _csv_rows(stream, name)
    first: dict[str, str] = {}  # the type of each value in the first object
    with suppress(ijson.JSONError, ValueError):  # the head ends in the middle of something
        for path, event, _ in ijson.parse(head):
            if "." not in path:
                first.setdefault(path, event)
    lists = [key for key in _LISTS if first.get(key) == "start_array"]
    if lists and not first.keys() & _TEXT_COLUMNS:
        if first.get("next") == "string":
            warnings.append("The file says that there is a next page. Import every page.")
        return _json_items(stream, f"{lists[0]}.item", name)
    if re.match(rb'{\s*\n\s*"', head):  # one object on many lines
        return _json_items(stream, "", name)
    return json_lines((line for run in stream for line in run.splitlines()), name)


def _json_items(stream: IO[bytes], path: str, name: str) -> Iterator[Row]:
    number = 0
    try:
        for number, value in enumerate(ijson.items(stream, path, multiple_values=True), 1):
            yield _row(f"{name}Item {number}", value)
    except (ijson.JSONError, UnicodeDecodeError) as error:
        fault = str(error).splitlines()[0].rstrip(".")
        cause = _NOT_UTF8 if re.search("(?i)utf-?8", fault) else f"it is not whole JSON ({fault})"
        raise refusal(f"{name}Item {number + 1}", cause) from None


def _csv_rows(stream: IO[bytes], name: str) -> Iterator[Row]:
    lines, place = io.TextIOWrapper(stream, "utf-8", newline=""), f"{name}The file"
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


def _csv_header(lines: Iterable[str], place: str) -> tuple[int, list[str], str]:
    """Its line number, its columns and the sign between them."""
    first = ""
    for number, line in enumerate(islice(lines, _TITLE_LINES), 1):
        first = first or line.strip()
        for delimiter in ",;\t|":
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
