"""Postgres, with no extension, directly or behind PgBouncer in transaction mode."""

import asyncio
import logging
import zlib
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import partial
from typing import Any

import psycopg
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg import AsyncConnection
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import DictRow

from ..errors import Unavailable, describe
from ..options import MemorySettings
from .backend import HEAD_FILTERS, HEADS_PREFIX, Backend
from .postgres_pool import OPTIONS, Pool, conninfo_of, retrying
from .postgres_store import Store

_MIGRATED = """
SELECT 1 WHERE (SELECT max(v) + 1 FROM checkpoint_migrations) >= %s
AND (SELECT max(v) + 1 FROM store_migrations) >= %s
"""
_INDEXED = """
SELECT 1 FROM pg_index WHERE indexrelid = to_regclass('heads_by_' || %s) AND indisvalid
"""
# Supabase's Data API gives these two roles to anyone who has the project's public key.
_EXPOSED = """
SELECT DISTINCT relname FROM pg_class, pg_roles
WHERE relname IN ('store', 'checkpoints', 'checkpoint_blobs', 'checkpoint_writes')
AND pg_table_is_visible(pg_class.oid) AND NOT relrowsecurity
AND rolname IN ('anon', 'authenticated')
AND has_table_privilege(pg_roles.oid, pg_class.oid, 'SELECT')
ORDER BY relname
"""

log = logging.getLogger("recollect.memory")


def _retried(method: Any) -> Any:
    async def call(*args: Any, **kwargs: Any) -> Any:
        return await retrying(partial(method, *args, **kwargs))

    return call


class _Saver(AsyncPostgresSaver):
    """Retries each call after a dropped connection, which is safe as all are idempotent."""

    aget_tuple = _retried(AsyncPostgresSaver.aget_tuple)
    aput = _retried(AsyncPostgresSaver.aput)
    aput_writes = _retried(AsyncPostgresSaver.aput_writes)
    adelete_thread = _retried(AsyncPostgresSaver.adelete_thread)
    aprune = _retried(AsyncPostgresSaver.aprune)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        async def read() -> list[CheckpointTuple]:
            return [saved async for saved in AsyncPostgresSaver.alist(self, *args, **kwargs)]

        for saved in await retrying(read):
            yield saved


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    conninfo = conninfo_of(url, "DATABASE_URL")
    try:
        await _set_up(conninfo)
    except psycopg.Error as error:
        raise Unavailable(
            f"Postgres cannot be used. Check DATABASE_URL, and that it is up. {describe(error)}"
        ) from error
    async with Pool(conninfo, settings.pool_size) as pool:
        await _warn_if_exposed(pool)
        saver = _Saver(pool)  # type: ignore[arg-type]  # it names the base class of connections
        saver.lock = nullcontext()  # type: ignore[assignment]  # it would make a pool one queue
        parts = conninfo_to_dict(conninfo)
        where = f"Postgres at {parts.get('host', 'localhost')}/{parts.get('dbname', '')}"
        yield Backend(saver, Store(pool), where)  # type: ignore[arg-type]


async def _warn_if_exposed(pool: Pool) -> None:
    async with pool.connection() as connection:
        rows = await (await connection.execute(_EXPOSED)).fetchall()
    if tables := ", ".join(row["relname"] for row in rows):
        log.warning(
            "Supabase's public API may be able to read every user's memories. "
            "Run: REVOKE ALL ON %s FROM anon, authenticated",
            tables,
        )


async def _set_up(conninfo: str) -> None:
    """Create the tables, in one process at a time because the library's migrations race.

    They build indexes concurrently, which waits for every open snapshot. So a process polls for
    the lock rather than blocking on it, and the lock's transaction keeps no snapshot.
    """
    key = zlib.crc32(b"recollect set-up")
    async with await AsyncConnection[DictRow].connect(conninfo, **OPTIONS) as connection:
        migrated = await _migrated(connection)  # even IF NOT EXISTS needs the right to create
        if migrated and not await _unindexed(connection):
            return
        async with await AsyncConnection.connect(conninfo, **OPTIONS) as guard:
            await guard.set_isolation_level(psycopg.IsolationLevel.READ_COMMITTED)
            while True:
                async with guard.transaction():
                    cursor = await guard.execute(f"SELECT 1 WHERE pg_try_advisory_xact_lock({key})")
                    if await cursor.fetchone():
                        if not migrated:
                            await AsyncPostgresSaver(connection).setup()
                            await AsyncPostgresStore(connection).setup()
                        await _index_heads(connection)
                        return
                await asyncio.sleep(0.05)


async def _unindexed(connection: AsyncConnection[DictRow]) -> list[str]:
    return [
        field
        for field in HEAD_FILTERS
        if not await (await connection.execute(_INDEXED, [field])).fetchone()
    ]


async def _index_heads(connection: AsyncConnection[DictRow]) -> None:
    """The expression must be the one in the library's filter. Other replicas can go on writing."""
    try:
        for field in await _unindexed(connection):
            name = f"heads_by_{field}"
            # An interrupted build leaves an invalid index.
            await connection.execute(f"DROP INDEX CONCURRENTLY IF EXISTS {name}")
            await connection.execute(
                f"CREATE INDEX CONCURRENTLY {name} ON store ((value->'{field}'))"
                f" WHERE prefix = '{HEADS_PREFIX}'"
            )
    except psycopg.errors.InsufficientPrivilege:
        log.warning("Start once as the owner of the table `store`, so that it can be indexed.")


async def _migrated(connection: AsyncConnection[DictRow]) -> bool:
    counts = [len(AsyncPostgresSaver.MIGRATIONS), len(AsyncPostgresStore.MIGRATIONS)]
    try:
        cursor = await connection.execute(_MIGRATED, counts)
    except psycopg.errors.UndefinedTable:
        return False
    return bool(await cursor.fetchone())
