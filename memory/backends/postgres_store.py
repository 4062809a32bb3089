"""LangGraph's `store` table, with the user's lock and one statement for a batch's gets or puts."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar, cast

import msgspec
import psycopg
from langgraph.store.base import BaseStore, GetOp, Item, Op, PutOp, Result
from langgraph.store.postgres.aio import AsyncPostgresStore
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from ..errors import Unavailable
from .locks import LOCK_SECONDS
from .postgres_pool import SILENT_SECONDS, Connection, Pool, retrying

T = TypeVar("T")

_Rows = dict[tuple[str, str], Item | None]

_GET = """
SELECT prefix, key, value::text, created_at, updated_at FROM store
WHERE prefix = ANY(%s::text[]) AND key = ANY(%s::text[])
"""
_PUT = """
INSERT INTO store (prefix, key, value)
SELECT * FROM jsonb_to_recordset(%s::jsonb) AS given (prefix text, key text, value jsonb)
ON CONFLICT (prefix, key) DO UPDATE
SET value = excluded.value, updated_at = now(), expires_at = NULL, ttl_minutes = NULL
"""
_DELETE_AND_PUT = f"""
WITH deleted AS (
    DELETE FROM store WHERE (prefix, key) IN (SELECT * FROM unnest(%s::text[], %s::text[]))
) {_PUT}
"""
# At a stricter isolation level, reads would see the rows as they were before the wait for the lock.
_LOCK_AND_GET = f"""
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT set_config('lock_timeout', %s, true),
       set_config('idle_in_transaction_session_timeout', %s, true),
       pg_advisory_xact_lock(hashtextextended(%s, 0));
{_GET}
"""


class Store(AsyncPostgresStore):
    conn: Pool  # type: ignore[assignment]  # it names the base class of connections

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        batch = list(ops)

        async def run() -> list[Result]:
            async with self.conn.connection() as connection:
                return await _run(connection, batch)

        return await retrying(run)

    async def json_texts(self, namespace: tuple[str, ...]) -> dict[str, str]:
        return await self._unlocked(lambda store: store.json_texts(namespace))

    async def versions(self, namespace: tuple[str, ...]) -> dict[str, str]:
        return await self._unlocked(lambda store: store.versions(namespace))

    async def _unlocked(self, read: Callable[["_Held"], Awaitable[T]]) -> T:
        async def run() -> T:
            async with self.conn.connection() as connection:
                return await read(_Held(connection, {}))

        return await retrying(run)

    @asynccontextmanager
    async def exclusive(self, name: str, ahead: Sequence[GetOp] = ()) -> AsyncIterator[BaseStore]:
        """Take a transaction-level advisory lock, and write in that same transaction.

        Unlike a session's lock, this works behind PgBouncer. Unlike a lease, it is released as
        soon as its holder dies. A holder that has lost the lock cannot write.
        """
        give_up = time.monotonic() + LOCK_SECONDS
        async with AsyncExitStack() as stack:
            while time.monotonic() < give_up:
                try:
                    held = await retrying(lambda: stack.enter_async_context(self._try(name, ahead)))
                except Unavailable as error:
                    if isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
                        continue
                    raise
                yield held
                return
        raise Unavailable(f"Another process has held a database lock for {LOCK_SECONDS} s.")

    @asynccontextmanager
    async def _try(self, name: str, ahead: Sequence[GetOp]) -> AsyncIterator[BaseStore]:
        """Try once for the lock, briefly, so that the wait does not look like a silent server.

        Postgres ends a silent holder after half of LOCK_SECONDS, before the waiters give up.
        """
        limits = f"{SILENT_SECONDS * 500:.0f}ms", f"{LOCK_SECONDS * 500}ms"
        async with self.conn.connection() as connection:
            try:
                # Binding the values here lets the three statements share a round trip.
                cursor = psycopg.AsyncClientCursor(connection, row_factory=tuple_row)
                await cursor.execute(_LOCK_AND_GET, [*limits, name, *_prefixes_and_keys(ahead)])
                await cursor.set_result(-1)
                yield _Held(connection, _found(ahead, await cursor.fetchall()))
                if connection.info.transaction_status == TransactionStatus.INERROR:
                    raise Unavailable("A statement failed in Postgres, so nothing was written.")
            except BaseException:
                with suppress(psycopg.Error):
                    await connection.rollback()
                raise
            await connection.commit()


class _Held(BaseStore):
    """The store inside a lock's transaction."""

    atomic_deletes = True

    def __init__(self, connection: Connection, ahead: _Rows) -> None:
        self._connection, self._ahead = connection, ahead

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        raise NotImplementedError("Use abatch under a lock.")

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        batch = list(ops)
        places = [_place(op) for op in batch if isinstance(op, GetOp)]
        if len(places) < len(batch):
            self._ahead = {}  # this batch may change them
        elif all(place in self._ahead for place in places):
            return [self._ahead[place] for place in places]
        return await _run(self._connection, batch)

    async def json_texts(self, namespace: tuple[str, ...]) -> dict[str, str]:
        cursor = self._connection.cursor(row_factory=tuple_row)
        query = "SELECT key, value::text FROM store WHERE prefix = %s"
        await cursor.execute(query, [".".join(namespace)])
        return dict(await cursor.fetchall())

    async def versions(self, namespace: tuple[str, ...]) -> dict[str, str]:
        """Return each row's `xmin`, which changes on every write, even one made in psql."""
        cursor = self._connection.cursor(row_factory=tuple_row)
        query = "SELECT json_object_agg(key, xmin::text)::text FROM store WHERE prefix = %s"
        await cursor.execute(query, [".".join(namespace)])
        [(text,)] = await cursor.fetchall()
        return msgspec.json.decode(text or "{}", type=dict[str, str])


class _Library(AsyncPostgresStore):
    def _ensure_task(self) -> None:
        """Start no background task: only `abatch` is used, and it does not need one."""

    def _cursor(self, *, pipeline: bool = False) -> Any:
        """Use no pipeline under a lock, since the idle timeout does not apply to pipelines."""
        unlocked = cast(Connection, self.conn).info.transaction_status == TransactionStatus.IDLE
        return super()._cursor(pipeline=pipeline and unlocked)


async def _run(connection: Connection, ops: list[Op]) -> list[Result]:
    """Run a batch of gets, or of puts, as one statement. The library runs any other batch."""
    gets = [op for op in ops if isinstance(op, GetOp) and not op.refresh_ttl]
    puts = [op for op in ops if isinstance(op, PutOp) and op.ttl is None]
    if len(gets) == len(ops):
        cursor = connection.cursor(row_factory=tuple_row)
        await cursor.execute(_GET, _prefixes_and_keys(gets))
        found = _found(gets, await cursor.fetchall())
        return [found[_place(op)] for op in gets]
    if len(puts) == len(ops):
        await _put(connection, puts)
        return [None] * len(ops)
    return await _Library(connection).abatch(ops)


async def _put(connection: Connection, puts: list[PutOp]) -> None:
    rows, prefixes, keys = [], [], []
    for (prefix, key), op in {_place(op): op for op in puts}.items():  # a row's last put wins
        if op.value is None:
            prefixes.append(prefix)
            keys.append(key)
        else:
            rows.append({"prefix": prefix, "key": key, "value": dict(op.value)})
    encoded = msgspec.json.encode(rows).decode()
    if keys:
        await connection.execute(_DELETE_AND_PUT, [_array(prefixes), _array(keys), encoded])
    else:
        await connection.execute(_PUT, [encoded])


def _place(op: GetOp | PutOp) -> tuple[str, str]:
    return ".".join(op.namespace), op.key


def _prefixes_and_keys(gets: Sequence[GetOp]) -> list[str]:
    return [_array({".".join(op.namespace) for op in gets}), _array(op.key for op in gets)]


def _array(texts: Iterable[str]) -> str:
    """Format a `text[]` parameter, which is much faster than having psycopg adapt a list."""
    escaped = (text.replace("\\", "\\\\").replace('"', '\\"') for text in texts)
    return "{" + ",".join(f'"{text}"' for text in escaped) + "}"


def _found(gets: Sequence[GetOp], rows: list[tuple[Any, ...]]) -> _Rows:
    found: _Rows = dict.fromkeys(map(_place, gets))
    for prefix, key, text, created, updated in rows:
        found[prefix, key] = Item(
            namespace=tuple(prefix.split(".")),
            key=key,
            value=msgspec.json.decode(text),
            created_at=created,
            updated_at=updated,
        )
    return found
