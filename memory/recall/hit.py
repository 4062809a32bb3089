"""One search result."""

from dataclasses import dataclass

from ..record import Memory


@dataclass(frozen=True)
class Hit:
    memory: Memory
    score: float
    """Orders the hits of one search."""
    relevance: float
    """From 0 to 1, and comparable between searches: the floor applies to this."""
    why: tuple[str, ...]
    past: bool = False
    """The memory has been replaced, and is no longer true."""

    @property
    def id(self) -> str:
        return self.memory.id

    @property
    def text(self) -> str:
        return self.memory.text
