"""Connections to Postgres that survive a restart, and give up on a server that has gone silent."""

import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import DictRow, dict_row
from psycopg_pool import AsyncConnectionPool

from ..errors import BadInput, Unavailable, describe
from .backend import reporting_outages

T = TypeVar("T")

SILENT_SECONDS = 10.0
"""How long a statement may go without a byte from the server."""

CONNECT_SECONDS = 15.0
"""How long to wait for a connection from the pool."""

OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "row_factory": dict_row,
    "prepare_threshold": None,  # prepared statements fail behind PgBouncer
}
_DEFAULTS = {
    "connect_timeout": 5,
    "keepalives_idle": 30,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 15_000,
}


class _Silent(Unavailable, psycopg.OperationalError):
    """The server did not answer. The statement may still be running, so it is not retried."""


class _Dropped(Unavailable, psycopg.OperationalError):
    """The server closed the connection, perhaps long before this statement."""


class Connection(psycopg.AsyncConnection[DictRow]):
    async def wait(self, gen: PQGen[T], *args: Any, **kwargs: Any) -> T:
        """Time out on a silent server. TCP's timeouts miss one behind a proxy that answers."""
        try:
            return await super().wait(_until_silent(gen), *args, **kwargs)
        except _Silent:
            self.pgconn.finish()
            raise


def _until_silent(exchange: PQGen[T]) -> PQGen[T]:
    """Run one of psycopg's exchanges, and raise `_Silent` after SILENT_SECONDS with no data.

    psycopg resumes the generator several times a second, saying whether the socket is ready.
    """
    heard = time.monotonic()
    try:
        wanted = next(exchange)
        while True:
            if ready := (yield wanted):
                heard = time.monotonic()
            elif time.monotonic() - heard > SILENT_SECONDS:
                raise _Silent(f"Postgres did not answer for {SILENT_SECONDS:g} s.")
            wanted = exchange.send(ready)
    except StopIteration as done:
        result: T = done.value
        return result


class Pool(AsyncConnectionPool[Connection]):
    """A pool that does not test connections first. Wrap idempotent work in `retrying`."""

    def __init__(self, conninfo: str, size: int) -> None:
        super().__init__(
            conninfo,
            connection_class=Connection,
            kwargs=OPTIONS,
            min_size=1,
            max_size=size,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=5,  # otherwise its backoff grows to minutes
            open=False,
        )

    @asynccontextmanager
    async def connection(self, timeout: float | None = None) -> AsyncIterator[Connection]:  # noqa: ASYNC109
        with reporting_outages("Postgres", _is_outage):
            connection = await self.getconn(timeout)
            try:
                yield connection
            except psycopg.Error as error:
                if connection.closed and not isinstance(error, _Silent):
                    reason = describe(error)
                    raise _Dropped(f"The connection to Postgres was lost. {reason}") from error
                raise
            finally:
                lost = connection.closed
                await self.putconn(connection)
                if lost:  # whatever ended this one has most likely ended the others
                    await self.drain()


def _is_outage(error: Exception) -> bool:
    if isinstance(error, psycopg.errors.ProgramLimitExceeded):  # a value is too large
        return False
    return isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction)


async def retrying(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work`, and retry it once after a dropped connection or a serialization failure."""
    try:
        return await work()
    except Unavailable as error:
        conflict = isinstance(error.__cause__, psycopg.errors.SerializationFailure)
        if not (conflict or isinstance(error, _Dropped)):
            raise
    return await work()


def conninfo_of(url: str, setting: str) -> str:
    url = re.sub(r"(?<=[?&])pgbouncer=\w+&?", "", url).rstrip("?&")  # Prisma's, in Supabase's URLs
    try:
        parts = conninfo_to_dict(url)
    except psycopg.Error:  # its message would quote the password
        raise BadInput(
            f"Bad setting {setting}: percent-encode any special characters, "
            "and give only options that libpq knows."
        ) from None
    if "@" in str(parts.get("host", "")):
        raise BadInput(f"Bad setting {setting}: write an @ in the password as %40.")
    return make_conninfo("", **(_DEFAULTS | parts))
