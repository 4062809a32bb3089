"""A caller's own labels on a memory."""

import math

from ..errors import BadInput
from ..language.secrets import find_secrets
from ..language.text import MAX_ID, checked_id, clean
from ..record import Metadata

_MOST_KEYS = 32


def checked_metadata(metadata: Metadata | None) -> Metadata:
    """Flat, because every store then holds it alike and equality is all that a filter needs."""
    if metadata is None:
        return {}
    if not isinstance(metadata, dict) or len(metadata) > _MOST_KEYS:
        raise BadInput(f"The metadata must be an object of at most {_MOST_KEYS} keys.")
    for key, value in metadata.items():
        checked_id(key, "metadata key")
        if isinstance(value, str):
            plain = len(value) <= MAX_ID and clean(value) == value
        else:
            plain = isinstance(value, int | float) and abs(value) < 2**63 and math.isfinite(value)
        if not plain:
            raise BadInput(
                f"The metadata {key[:40]!r} must be a number, true, false, "
                f"or text of at most {MAX_ID} characters."
            )
        if isinstance(value, str) and find_secrets(f"{key}: {value}"):
            raise BadInput(f"The metadata {key[:40]!r} looks like a secret, which is never kept.")
    return dict(metadata)
