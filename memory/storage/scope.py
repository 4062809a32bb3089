"""Whose memories: a user's, a space's, or a team's playbooks; within a tenant, or in none."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from ..errors import BadInput
from ..language.text import checked_id

_MAX_SPACES = 50  # each is an index that every search reads
TEAM = "team"
"""The label of the playbooks that belong to no tenant."""


def key_of(*parts: str, length: int = 16) -> str:
    """Hash text to a key of fixed length, which no backend reads as a pattern or a prefix."""
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:length]


@dataclass(frozen=True)
class Scope:
    """With neither a user nor a space, it is the tenant's playbooks."""

    user: str | None = None
    tenant: str = ""
    space: str = ""

    @cached_property
    def label(self) -> str:
        """The hash that identifies the scope in every store, index, cache and log."""
        # A NUL joins the parts, and no id holds one, so no two scopes share a label.
        if self.tenant or self.space:
            return key_of(self.tenant, self.space, self.user or "", length=32)
        return TEAM if self.user is None else key_of(self.user, length=32)


def label_of(user_id: str, tenant: str = "") -> str:
    return Scope(user_id, tenant).label


def checked_spaces(spaces: Sequence[str]) -> tuple[str, ...]:
    if not isinstance(spaces, list | tuple):
        raise BadInput("`spaces` must be a list of names.")
    if len(spaces) > _MAX_SPACES:
        raise BadInput(f"A user can read at most {_MAX_SPACES} spaces at once.")
    return tuple(dict.fromkeys(checked_id(name, "space") for name in spaces))
