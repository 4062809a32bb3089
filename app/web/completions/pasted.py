"""Separating the user's own words from the files and prompts that a client pastes beside them."""

import re
from collections.abc import Callable

Span = tuple[int, int]

_CHERRY_STUDIO = re.compile(r'(?m)^Attached file "[^\n]{0,300}":')


def split_pasted(text: str) -> tuple[str, list[str]]:
    """Return the user's words in one block of text, and the parts that the client added.

    A part runs to the last closing mark, because a file may hold such a mark itself.
    """
    pasted = []
    for find in _FINDERS:
        if span := find(text):
            start, end = span
            pasted.append(text[start:end])
            text = (text[:start] + text[end:]).strip()
    return text, pasted


def _open_webui_sources(text: str) -> Span | None:
    if text.startswith("### Task:") and "</context>" in text:
        return 0, max(_end_of(text, "</context>"), _end_of(text, "</user_query>"))
    return None


def _open_webui_file_list(text: str) -> Span | None:
    if text.startswith("<attached_files>"):
        return 0, _end_of(text, "</attached_files>")
    return None


def _open_webui_code_prompt(text: str) -> Span | None:
    start = text.find("#### Code Interpreter\n")
    return (start, len(text)) if start >= 0 and "<code_interpreter" in text[start:] else None


def _librechat(text: str) -> Span | None:
    """Its closing fence follows a blank line, which tells it from the user's own code blocks."""
    if text.startswith("Attached document(s):"):
        return 0, _end_of(text + "\n", "\n\n```\n") or _end_of(text, "\n```\n") or len(text)
    return None


def _lobehub(text: str) -> Span | None:
    start = text.find("<!-- SYSTEM CONTEXT (NOT PART OF USER QUERY) -->")
    end = _end_of(text, "<!-- END SYSTEM CONTEXT -->")
    return (start, end if end > start else len(text)) if start >= 0 else None


def _cherry_studio(text: str) -> Span | None:
    found = _CHERRY_STUDIO.search(text)
    return (found.start(), len(text)) if found else None


def _end_of(text: str, mark: str) -> int:
    """Return where the last such mark ends, or 0 if there is none."""
    return text.rfind(mark) + len(mark) if mark in text else 0


_FINDERS: list[Callable[[str], Span | None]] = [
    _open_webui_sources,
    _open_webui_file_list,
    _librechat,
    _lobehub,
    _cherry_studio,
    _open_webui_code_prompt,
]
