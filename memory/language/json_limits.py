"""The limits on JSON from outside. Within them, parsing and copying a value is always safe."""

import re
from itertools import accumulate

from ..errors import BadInput

MAX_NESTING = 64
MAX_DIGITS = 100
MAX_VALUES = 1_000_000
"""In one row or body. An empty list takes 3 bytes to send and 64 to hold."""

_LONG_NUMBER = re.compile(rb"(?<![\d.])[\d.]{%d}" % (MAX_DIGITS + 1))
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_DEPTH_CHANGE = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))


def check_json_limits(text: bytes) -> None:
    """Raise BadInput if UTF-8 JSON, or the start of it, is past a limit. It is not parsed."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"")
    outside_strings = re.sub(rb'"[^"]*"?', b"", unescaped)
    brackets = outside_strings.translate(None, _NOT_BRACKETS)[: 2 * MAX_VALUES + 2]
    if max(accumulate(map(_DEPTH_CHANGE.__getitem__, brackets)), default=0) > MAX_NESTING:
        raise BadInput(f"The JSON is nested deeper than the limit of {MAX_NESTING} levels.")
    if outside_strings.count(b",") + len(brackets) // 2 > MAX_VALUES:
        raise BadInput(f"The JSON has more than the limit of {MAX_VALUES:,} values.")
    if _LONG_NUMBER.search(outside_strings):
        raise BadInput(f"A number is longer than the limit of {MAX_DIGITS} digits.")
