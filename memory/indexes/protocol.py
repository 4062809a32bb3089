"""What an outside index supplies. Its module has `open_index(where, settings)`, which does no I/O.

A `label` is a user's hash, and no method may reach another label's rows. Methods connect when
they need to, and raise whatever their library does: mirror.py sets the time limits.

To add an index, write a module here and name it in recall/external.py. To test it, add it to
conftest.py and rig.py in tests/indexes/.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Row(NamedTuple):
    """The parts of a memory that are sent to an external index."""

    id: str
    stamp: str
    """A hash of the rest, by which a stale row is told from a fresh one."""
    vector: Sequence[float] = ()
    names: Sequence[str] = ()
    edges: Sequence[tuple[str, str]] = ()


class Path(NamedTuple):
    """A chain of relations from a name in the query to another name, or to itself."""

    via: Sequence[str]
    """For each relation followed, the memory that states it."""
    ids: Sequence[str]
    """The memories that hold the name at the far end."""


class OutsideIndex(Protocol):
    async def put(self, label: str, rows: Sequence[Row]) -> None:
        """Add rows, or overwrite those with the same ids."""

    async def drop(self, label: str, ids: Sequence[str]) -> None:
        """Delete rows. An unknown id is ignored."""

    async def stamps(self, label: str) -> dict[str, str]:
        """Each row's stamp, by id."""

    async def erase(self, label: str) -> None: ...

    async def close(self) -> None: ...


class VectorIndex(OutsideIndex, Protocol):
    most_nearest: int
    """The largest `limit` that a search may ask for."""

    async def nearest(self, label: str, vector: list[float], limit: int) -> dict[str, float]:
        """Return the cosine of each of the `limit` nearest rows, by id."""


class GraphIndex(OutsideIndex, Protocol):
    async def paths(self, label: str, names: Sequence[str], hub: int) -> list[Path]:
        """Find paths of up to two relations, avoiding names in more than `hub` memories."""
