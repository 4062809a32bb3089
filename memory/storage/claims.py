"""Who is working on a queued message, so that two processes seldom both call the model for it.

A claim only saves calls: whoever writes first still settles the message, under the user's lock.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from .head import Json
from .lease import LEASE_SECONDS
from .scope import key_of

_HOST = key_of(socket.gethostname())
_working: list[tuple[str, str]] = []


@contextmanager
def working_on(label: str, message_id: str) -> Iterator[None]:
    """Within a process there is no need to guess."""
    _working.append((label, message_id))
    try:
        yield
    finally:
        _working.remove((label, message_id))


def is_worked_on(label: str, message_id: str) -> bool:
    return (label, message_id) in _working


def claimed(row: Json) -> Json:
    claim = {"host": _HOST, "pid": os.getpid(), "until": time.time() + LEASE_SECONDS}
    return {**row, "claim": claim}


def holder(row: Json) -> str:
    """One of "us", "another" and "nobody". On another host, only time tells of a kill."""
    claim = row.get("claim")
    if not claim or not 0 < claim["until"] - time.time() < 2 * LEASE_SECONDS:
        return "nobody"
    if claim["host"] != _HOST:
        return "another"
    if claim["pid"] == os.getpid():
        return "us"
    return "another" if _is_running(claim["pid"]) else "nobody"


def _is_running(pid: int) -> bool:
    try:
        if os.name == "posix":  # on Windows, signal 0 is Ctrl-C
            os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
