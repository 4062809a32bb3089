"""Where a write to a user's memory comes from, when a turn or one of its tools makes it."""

from dataclasses import dataclass, field

from ..storage.pending import PendingMessage
from ..writing.reconcile import Change


@dataclass(frozen=True)
class Origin:
    epoch: str | None = None
    """If given, writes are refused once the user has been erased."""
    message: PendingMessage | None = None
    """The user's message that a tool is acting on."""
    source: str = "manual"
    remember: bool = True
    """If false, writes are discarded."""
    changes: list[Change] = field(default_factory=list)
    """Collects what was written, for the turn to show."""
