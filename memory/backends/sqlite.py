"""SQLite, the default: one file that several processes can share."""

import asyncio
import sqlite3
import zlib
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import aiosqlite
from filelock import AsyncFileLock
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.base import BaseStore, GetOp, Op, Result
from langgraph.store.sqlite.aio import AsyncSqliteStore

from ..errors import BadInput, Unavailable
from ..options import MemorySettings
from .backend import HEAD_FILTERS, HEADS_PREFIX, Backend, reporting_outages
from .locks import LOCK_SECONDS
from .sqlite_scrub import scrub

_PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON;"


class _ConnectionLock(asyncio.Lock):
    """The library holds this lock around every statement, so outages are reported here."""

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.release()
        if error:
            with reporting_outages("SQLite", _is_outage):
                raise error


def _is_outage(error: Exception) -> bool:
    """OSError comes from a lock file, and a plain DatabaseError means that the file is corrupt."""
    corrupt = type(error) is sqlite3.DatabaseError
    return corrupt or isinstance(error, sqlite3.OperationalError | OSError)


class _Store(AsyncSqliteStore):
    locks: Path

    @asynccontextmanager
    async def exclusive(self, name: str, ahead: Sequence[GetOp] = ()) -> AsyncIterator[BaseStore]:
        # All names share 64 lock files, so the folder does not grow or reveal who the users are.
        async with _file_lock(self.locks / f"{zlib.crc32(name.encode()) % 64}.lock"):
            yield self

    @asynccontextmanager
    async def _cursor(self, *, transaction: bool = True) -> AsyncIterator[aiosqlite.Cursor]:
        """Roll back after an error. The library's version commits, and hides a full disk."""
        async with self.lock, self.conn.cursor() as cursor:
            if transaction:
                await cursor.execute("BEGIN")
            try:
                yield cursor
                await self.conn.commit()
            except BaseException:
                await self.conn.rollback()
                raise

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        # Cancelled after its BEGIN, a batch would leave the shared connection in a transaction.
        batch = asyncio.ensure_future(super().abatch(ops))
        try:
            return await asyncio.shield(batch)
        finally:
            if not batch.done():
                await asyncio.wait([batch])


class _Saver(AsyncSqliteSaver):
    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread_id in thread_ids:
            if strategy == "delete":
                await self.adelete_thread(thread_id)
                continue
            async with self.lock:
                for table in ("writes", "checkpoints"):
                    await self.conn.execute(
                        f"DELETE FROM {table} WHERE thread_id = :id AND checkpoint_id < (SELECT"
                        " max(checkpoint_id) FROM checkpoints WHERE thread_id = :id"
                        " AND checkpoint_ns = '')",
                        {"id": thread_id},
                    )
                await self.conn.commit()


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    name = url.removeprefix("sqlite:///")
    if name in {url, "", ":memory:"}:
        raise BadInput("Bad setting DATABASE_URL: use sqlite:///PATH, or memory:// for no file.")
    async with AsyncExitStack() as stack:
        try:
            path, locks = await asyncio.to_thread(_make_folders, name)
            async with _file_lock(locks / "setup.lock"):  # the library's migrations race
                connections = [
                    await stack.enter_async_context(
                        aiosqlite.connect(path, timeout=LOCK_SECONDS, isolation_level=None)
                    )
                    for _ in ("saver", "store")
                ]
                for connection in connections:
                    await (await connection.executescript(_PRAGMAS)).close()
                saver, store = _Saver(connections[0]), _Store(connections[1])
                store.locks = locks
                await saver.setup()
                await store.setup()
                await _index_heads(store.conn)
                saver.lock, store.lock = _ConnectionLock(), _ConnectionLock()
        except (OSError, sqlite3.Error) as error:
            raise Unavailable(
                f"The SQLite database {name} cannot be opened: {error}. "
                "Check DATA_DIR or DATABASE_URL."
            ) from error

        async def scrub_file() -> None:
            with reporting_outages("SQLite", _is_outage):
                await scrub(path, locks / "scrub.lock")

        yield Backend(saver, store, f"SQLite at {path}", scrub_file)


async def _index_heads(connection: aiosqlite.Connection) -> None:
    """The expression must be the one in the library's filter. A scrub adds "_" to the names."""
    rows = await connection.execute_fetchall("SELECT rtrim(name, '_') FROM sqlite_master")
    names = {row[0] for row in rows}
    for field in HEAD_FILTERS:
        if f"heads_by_{field}" not in names:
            await connection.execute_fetchall(
                f"CREATE INDEX heads_by_{field} ON store (prefix, json_extract(value, '$.{field}'))"
                f" WHERE prefix = '{HEADS_PREFIX}'"
            )


def _make_folders(name: str) -> tuple[Path, Path]:
    path = Path(name).expanduser().resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    locks = path.with_name(f"{path.name}-locks")
    locks.mkdir(exist_ok=True)
    return path, locks


@asynccontextmanager
async def _file_lock(path: Path) -> AsyncIterator[None]:
    lock = await asyncio.to_thread(AsyncFileLock, path, timeout=LOCK_SECONDS, poll_interval=0.005)
    async with AsyncExitStack() as stack:
        with reporting_outages("SQLite", _is_outage):
            await stack.enter_async_context(lock)
        yield
