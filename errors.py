"""Errors that a person can act on. They are the engine's own, so one `except` serves both."""

from about import NAME
from memory.errors import (
    BadInput,
    Busy,
    Changed,
    Erased,
    Moderated,
    NotAllowed,
    NotFound,
    RecollectError,
    Rejected,
    Unavailable,
    conceal,
    describe,
    model_failure,
    name_program,
    needs_extra,
)

name_program(NAME)

__all__ = [
    "BadInput",
    "Busy",
    "Changed",
    "Erased",
    "Moderated",
    "NotAllowed",
    "NotFound",
    "RecollectError",
    "Rejected",
    "Unavailable",
    "conceal",
    "describe",
    "model_failure",
    "needs_extra",
]
