"""What every database backend supplies, and how it reports an outage."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from ..errors import Unavailable, describe

HEADS_PREFIX = "recollect.heads"
HEAD_FILTERS = ("tenant", "queue", "reflection")
"""The fields by which users' heads are searched. SQLite and Postgres have an index for each."""


async def _nothing() -> None:
    pass


@dataclass(frozen=True)
class Backend:
    """An open database. During an outage, its saver, store and locks all raise `Unavailable`."""

    saver: BaseCheckpointSaver[Any]
    """The checkpointer. It must support `aprune`."""
    store: BaseStore
    """A `SharedStore` if several processes can open it. A batch of puts must be atomic."""
    where: str
    """The database's location for people to read, without credentials."""
    scrub: Callable[[], Awaitable[None]] = _nothing
    """Remove deleted text from the database's files, where the application can."""


@contextmanager
def reporting_outages(database: str, is_outage: Callable[[Exception], bool]) -> Iterator[None]:
    """Raise `Unavailable` in place of each driver error that `is_outage` accepts.

    An outage is a fault that other requests would meet too: the database is unreachable, full,
    locked or read-only. An error that is caused by one request's data is raised unchanged.
    """
    try:
        yield
    except Exception as error:
        if isinstance(error, Unavailable) or not is_outage(error):
            raise
        raise Unavailable(f"{database} is unavailable. {describe(error)}") from error
