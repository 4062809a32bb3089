"""What a row must hold to be used, so that one spoilt by a direct edit does not stop the rest."""

from typing import Any

import msgspec

from ..record import Moment
from .pending import PendingMessage


class _Thread(msgspec.Struct):
    id: str
    title: str
    created_at: Moment
    updated_at: Moment
    messages: int
    checkpoints: list[str]


class _Use(msgspec.Struct):
    at: Moment


_SHAPES: dict[str, type] = {"pending": PendingMessage, "threads": _Thread, "used": _Use}


def fault_in(section: str, row: dict[str, Any]) -> str:
    """Empty if the row is sound. Memories and passages are checked as they are decoded."""
    try:
        if section in _SHAPES:
            msgspec.convert(row, _SHAPES[section])
    except msgspec.ValidationError as error:
        return str(error)
    return ""
