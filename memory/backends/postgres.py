"""Postgres, with no extension, directly or behind PgBouncer in transaction mode."""

import asyncio
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Any

import psycopg
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.base import BaseStore
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg import AsyncConnection
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow, dict_row, tuple_row
from psycopg_pool import AsyncConnectionPool

from ..errors import BadInput, Unavailable, describe
from ..options import MemorySettings
from .backend import Backend
from .locks import LOCK_SECONDS

Pool = AsyncConnectionPool[AsyncConnection[DictRow]]

_LOCK = """
SELECT set_config('lock_timeout', %(ms)s, true),
       set_config('idle_in_transaction_session_timeout', %(ms)s, true),
       pg_advisory_xact_lock(hashtextextended(%(name)s, 0))
"""
_OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "row_factory": dict_row,
    "prepare_threshold": None,  # prepared statements fail behind PgBouncer
    "connect_timeout": 5,
}


class _Held(AsyncPostgresStore):
    def _ensure_task(self) -> None:
        """Only `abatch` is used under a lock, and it needs no task to serve a queue."""


class _Store(AsyncPostgresStore):
    conn: Pool

    @asynccontextmanager
    async def exclusive(self, name: str) -> AsyncIterator[BaseStore]:
        """A transaction's advisory lock, with the writes in that same transaction.

        It is safe behind PgBouncer, as a session's lock is not. It is free the moment its holder
        dies, as a lease is not. And a holder that has lost the lock cannot write.
        """
        async with self.conn.connection() as connection, connection.transaction():
            await connection.execute(_LOCK, {"ms": str(LOCK_SECONDS * 1000), "name": name})
            yield _Held(connection)

    async def json_texts(self, namespace: tuple[str, ...]) -> dict[str, str]:
        async with self.conn.connection() as connection:
            cursor = connection.cursor(row_factory=tuple_row)
            query = "SELECT key, value::text FROM store WHERE prefix = %s"
            await cursor.execute(query, [".".join(namespace)])
            return dict(await cursor.fetchall())


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    try:
        parts = conninfo_to_dict(url)
    except psycopg.Error:  # its message would quote the password
        raise BadInput("Bad setting DATABASE_URL: percent-encode any special characters.") from None
    if "@" in str(parts.get("host", "")):
        raise BadInput("Bad setting DATABASE_URL: write an @ in the password as %40.")
    try:
        await _set_up(url)
    except psycopg.Error as error:
        raise Unavailable(
            f"Postgres cannot be used. Check DATABASE_URL, and that it is up. {describe(error)}"
        ) from error
    async with open_pool(url, settings.pool_size) as pool:
        saver = AsyncPostgresSaver(pool)
        saver.lock = nullcontext()  # type: ignore[assignment]  # it would make a pool one queue
        where = f"Postgres at {parts.get('host', 'localhost')}/{parts.get('dbname', '')}"
        yield Backend(saver, _Store(pool), where)


def open_pool(url: str, size: int) -> Pool:
    async def check(connection: AsyncConnection[DictRow]) -> None:
        try:
            await pool.check_connection(connection)
        except psycopg.Error:
            await pool.check()  # after a restart all are stale, and the pool backs off after each
            raise

    pool: Pool = AsyncConnectionPool(
        url, kwargs=_OPTIONS, min_size=1, max_size=size, check=check, timeout=15, open=False
    )
    return pool


async def _set_up(url: str) -> None:
    """One process at a time: the library's migrations race.

    They build indexes concurrently, which waits for every open snapshot. So a process polls for
    the lock rather than blocking on it, and the lock's transaction runs nothing else.
    """
    key = zlib.crc32(b"recollect set-up")
    async with (
        await AsyncConnection.connect(url, **_OPTIONS) as guard,
        await AsyncConnection[DictRow].connect(url, **_OPTIONS) as connection,
    ):
        while True:
            async with guard.transaction():
                cursor = await guard.execute(f"SELECT 1 WHERE pg_try_advisory_xact_lock({key})")
                if await cursor.fetchone():
                    await AsyncPostgresSaver(connection).setup()
                    await AsyncPostgresStore(connection).setup()
                    return
            await asyncio.sleep(0.05)
