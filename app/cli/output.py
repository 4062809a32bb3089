"""Replies and results go to stdout, and all else to stderr. Stored text is never markup."""

import json
import logging
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

if TYPE_CHECKING:
    from memory import Memory

aside = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # they could drive the terminal


def say(text: str, end: str = "\n") -> None:
    print(_CONTROLS.sub("", text), end=end, flush=True)


def say_json(value: Any) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=2, default=str)
    sys.stdout.write(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text) + "\n")


def note(text: str, style: str = "dim") -> None:
    aside.print(_CONTROLS.sub("", text), style=style)


def warn(text: str) -> None:
    note(f"Warning: {text}", "yellow")


def refuse(text: str) -> NoReturn:
    """End the command over bad input."""
    note(f"Error: {text}", "red")
    raise typer.Exit(2)


def show_error(error: Exception) -> int:
    """Returns the exit code for it."""
    from errors import BadInput, describe

    note(f"Error: {describe(error)}", "red")
    return 2 if isinstance(error, BadInput) else 1


def one_line(text: str, width: int | None = None) -> str:
    line = " ".join(text.split())
    return line if width is None or len(line) <= width else line[: width - 1] + "…"


def show_memories(memories: "list[Memory]", as_json: bool = False) -> None:
    if as_json:
        return say_json([memory.to_json() for memory in memories])
    for memory in memories:
        say(memory_row(memory))
    if not memories:
        note("There are no such memories.")


def memory_row(memory: "Memory") -> str:
    kind = f"{memory.kind}:{memory.field}" if memory.field else memory.kind
    marks = [memory.status * (memory.status != "current"), "pinned" * memory.pinned]
    tail = "".join(
        f"  [{mark}]" for mark in [one_line(memory.details), *marks, memory.held_because] if mark
    )
    return f"{memory.id}  {memory.said_at:%Y-%m-%d}  {kind:<12}  {one_line(memory.text)}{tail}"


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=aside) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


class Warnings(logging.Handler):
    """Shows each warning of the engine and the graph once, on one line."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("recollect") and record.getMessage() != self._last:
            self._last = record.getMessage()
            warn(self._last)
