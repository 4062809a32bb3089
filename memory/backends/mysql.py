"""MySQL and MariaDB, through langgraph-checkpoint-mysql."""

import asyncio
import hashlib
import re
import ssl
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, asynccontextmanager, contextmanager, nullcontext
from typing import Any
from urllib.parse import parse_qsl, unquote, unquote_to_bytes, urlsplit

from langgraph.store.base import BaseStore, GetOp, ListNamespacesOp, MatchCondition, PutOp, SearchOp

from ..errors import BadInput, Unavailable, describe, needs_extra
from ..options import MemorySettings
from .backend import Backend, reporting_outages
from .locks import LOCK_SECONDS

with needs_extra("mysql"):
    import aiomysql
    from langgraph.checkpoint.mysql.aio import AIOMySQLSaver
    from langgraph.store.mysql.aio import AIOMySQLStore
    from pymysql.constants import CLIENT, ER

SILENT_SECONDS = LOCK_SECONDS + 10.0
"""How long to wait for an answer. It is longer than a statement may wait for a lock."""

_Queries = list[tuple[str, Sequence[Any]]]

# MariaDB cuts a checkpoint off at group_concat_max_len, and MySQL cannot list one that exceeds its
# sort buffer. At the default isolation level, gap locks can make different users' writes deadlock.
_SESSION = """
SET time_zone = '+00:00', group_concat_max_len = 1073741824, sort_buffer_size = 33554432;
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED
"""
_INEXACT_TABLES = """
SELECT table_name AS name FROM information_schema.tables
WHERE table_schema = DATABASE() AND table_collation <> 'utf8mb4_bin'
AND table_name IN ('store', 'checkpoints', 'checkpoint_blobs', 'checkpoint_writes')
"""
_SSL_MODES = ("DISABLED", "REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY")
_ROWS_A_STATEMENT = 10  # ten of the longest messages fit MariaDB's packet of 16 MB
# The driver calls these operational errors, but one request's data causes them.
_BAD_DATA = (ER.NET_PACKET_TOO_LARGE, 3140, 3157)  # the last two are invalid and too deep JSON


class _Cursor(aiomysql.DictCursor):  # type: ignore[misc]
    async def _show_warnings(self, connection: aiomysql.Connection) -> None:
        """Print no warnings: the library's INSERT IGNORE causes ones that quote users' rows."""


def _with_timeout(method: Any) -> Any:
    async def call(*args: Any, **kwargs: Any) -> Any:
        try:
            async with asyncio.timeout(SILENT_SECONDS):
                return await method(*args, **kwargs)
        except TimeoutError:
            raise Unavailable(f"MySQL did not answer for {SILENT_SECONDS:g} s.") from None

    return call


class _Connection(aiomysql.Connection):  # type: ignore[misc]
    async def _request_authentication(self) -> None:
        # The driver would otherwise continue without encryption.
        if self._ssl_context and not self.server_capabilities & CLIENT.SSL:
            raise aiomysql.OperationalError("The URL asks for TLS, but the server offers none.")
        await super()._request_authentication()

    # The driver has no read timeout, so it would wait for ever on a server that has gone silent.
    ping = _with_timeout(aiomysql.Connection.ping)
    query = _with_timeout(aiomysql.Connection.query)
    begin = _with_timeout(aiomysql.Connection.begin)
    commit = _with_timeout(aiomysql.Connection.commit)


class _Pool:
    """Replaces aiomysql's pool, which wakes no waiter when a broken connection is returned."""

    def __init__(self, options: dict[str, Any], size: int) -> None:
        self._options, self._places = options, asyncio.Semaphore(size)
        self._idle: list[aiomysql.Connection] = []

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[aiomysql.Connection]:
        async with self._places:
            connection = self._idle.pop() if self._idle else _Connection(**self._options)
            with reporting_outages("MySQL", _is_outage), _closed_on_error(connection):
                await connection.ping(reconnect=True)  # which also connects a new one
                yield connection
            self._idle.append(connection)

    async def aclose(self) -> None:
        await asyncio.gather(*(c.ensure_closed() for c in self._idle), return_exceptions=True)


def _is_outage(error: Exception) -> bool:
    kinds = aiomysql.OperationalError, aiomysql.InterfaceError, aiomysql.InternalError
    return isinstance(error, kinds) and error.args[0] not in _BAD_DATA


class _Store(AIOMySQLStore):
    @asynccontextmanager
    async def exclusive(self, name: str, ahead: Sequence[GetOp] = ()) -> AsyncIterator[BaseStore]:
        """Lock and write on one connection, so a holder that has lost the lock cannot write."""
        async with self.conn.acquire() as connection, _named_lock(connection, name):
            yield _Store(connection)

    @asynccontextmanager
    async def _cursor(self, conn: Any, *, pipeline: bool = False) -> AsyncIterator[Any]:
        """Serialise statements only on a lock's connection, the one that tasks can share."""
        async with self.lock if conn is self.conn else nullcontext(), conn.cursor() as cursor:
            yield cursor

    async def _batch_put_ops(self, put_ops: Sequence[tuple[int, PutOp]], cur: Any) -> None:
        async with _transaction(cur.connection):
            for start in range(0, len(put_ops), _ROWS_A_STATEMENT):
                await super()._batch_put_ops(put_ops[start : start + _ROWS_A_STATEMENT], cur)

    def _prepare_batch_search_queries(self, search_ops: Sequence[tuple[int, SearchOp]]) -> _Queries:
        """Match whole labels, and sort by key.

        The library's query matches u10 for u1, and its sort runs out of memory on long rows.
        """
        queries: _Queries = []
        for number, op in search_ops:
            [(query, values)] = super()._prepare_batch_search_queries([(number, op)])
            query = query.replace("FROM store", "FROM store FORCE INDEX (PRIMARY)")
            query = query.replace("updated_at DESC", "prefix, `key`")
            if path := ".".join(op.namespace_prefix):
                query = query.replace(
                    "prefix LIKE %s", "(prefix = %s OR prefix > %s AND prefix < %s)"
                )
                values = [path, f"{path}.", f"{path}/", *values[1:]]  # "/" is next after "."
            queries.append((query, values))
        return queries

    def _get_batch_list_namespaces_queries(
        self, list_ops: Sequence[tuple[int, ListNamespacesOp]]
    ) -> _Queries:
        queries: _Queries = []
        for number, op in list_ops:
            [(query, values)] = super()._get_batch_list_namespaces_queries([(number, op)])
            patterns = map(_pattern, op.match_conditions or ())
            queries.append(
                (query.replace("LIKE", "REGEXP"), [*values[:2], *patterns, *values[-2:]])
            )
        return queries


class _Saver(AIOMySQLSaver):
    @asynccontextmanager
    async def _cursor(self, *, pipeline: bool = False) -> AsyncIterator[Any]:
        """Replaces the library's, which serialises all calls and breaks on cancellation."""
        async with (
            self.conn.acquire() as connection,
            _transaction(connection) if pipeline else nullcontext(),
            connection.cursor() as cursor,
        ):
            yield cursor

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread_id in thread_ids:
            if strategy == "delete":
                await self.adelete_thread(thread_id)
            elif last := await self.aget_tuple({"configurable": {"thread_id": thread_id}}):
                # Only what is older goes, so a turn that is saved meanwhile stays whole.
                async with self._cursor(pipeline=True) as cursor:
                    for table in ("checkpoints", "checkpoint_writes"):
                        await cursor.execute(
                            f"DELETE FROM {table} WHERE thread_id = %s AND checkpoint_id < %s",
                            (thread_id, last.checkpoint["id"]),
                        )
                    await cursor.executemany(
                        "DELETE FROM checkpoint_blobs WHERE thread_id = %s AND checkpoint_ns = ''"
                        " AND channel = %s AND version < %s",
                        [
                            (thread_id, *pair)
                            for pair in last.checkpoint["channel_versions"].items()
                        ],
                    )


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    options = await asyncio.to_thread(_options, url)
    name = "MariaDB" if url.startswith("mariadb") else "MySQL"
    async with aclosing(_Pool(options, settings.pool_size)) as pool:
        saver, store = _Saver(pool), _Store(pool)
        try:
            await _set_up(pool, saver, store)
        except (aiomysql.Error, Unavailable) as error:
            cause: BaseException = error
            while cause.__cause__:  # only the first error names a bad certificate
                cause = cause.__cause__
            raise Unavailable(
                f"{name} cannot be used. Check DATABASE_URL, and that it is running. "
                + describe(cause)
            ) from error
        yield Backend(saver, store, f"{name} at {options['host']}/{options['db']}")


def _options(url: str) -> dict[str, Any]:
    try:
        parts = urlsplit(url)
        port = parts.port or 3306
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
    except ValueError:  # its message would quote the password
        raise BadInput("Bad setting DATABASE_URL: percent-encode any special characters.") from None
    query = dict(parse_qsl(parts.query))
    if query.keys() - {"charset", "unix_socket", "ssl_ca", "ssl-mode", "sslaccept"}:
        raise BadInput(  # an unknown one might be asking for TLS
            "Bad setting DATABASE_URL: its options are charset, unix_socket, ssl_ca, ssl-mode "
            "and sslaccept."
        )
    if not parts.path[1:]:
        raise BadInput("Bad setting DATABASE_URL: it should end with /DATABASE.")
    return {
        "host": parts.hostname or "localhost",
        "port": port,
        "unix_socket": query.get("unix_socket"),
        "user": unquote(parts.username or ""),
        "password": unquote_to_bytes(parts.password or "").decode("latin-1"),  # as it is sent
        "db": unquote(parts.path[1:]),
        "ssl": _tls(query),
        "charset": "utf8mb4",  # whatever the URL says: no other holds emoji
        "autocommit": True,
        "connect_timeout": 5,
        "cursorclass": _Cursor,
        "init_command": _SESSION,
    }


def _tls(query: dict[str, str]) -> ssl.SSLContext | None:
    """Build the TLS context. `ssl-mode` has the same meaning as in MySQL's own client."""
    usual = "VERIFY_IDENTITY" if query.keys() & {"ssl_ca", "sslaccept"} else "DISABLED"
    mode = query.get("ssl-mode", usual).upper()
    if mode not in _SSL_MODES:
        raise BadInput(f"Bad setting DATABASE_URL: ssl-mode is one of {', '.join(_SSL_MODES)}.")
    if mode == "DISABLED":
        return None
    try:
        context = ssl.create_default_context(cafile=query.get("ssl_ca"))
    except OSError as error:
        raise BadInput(
            f"Bad setting DATABASE_URL: ssl_ca is unreadable. {describe(error)}"
        ) from None
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which MySQL's self-made certificates fail
    context.check_hostname = mode == "VERIFY_IDENTITY"
    if mode == "REQUIRED" and "ssl_ca" not in query:
        context.verify_mode = ssl.CERT_NONE
    return context


async def _set_up(pool: _Pool, saver: _Saver, store: _Store) -> None:
    """Create the tables, in one process at a time because the library's migrations race."""
    async with pool.acquire() as guard, _named_lock(guard, "set-up"), guard.cursor() as cursor:
        await saver.setup()
        await store.setup()
        # Other collations take `Al` for `al`, and most clash with one in the saver's query.
        await cursor.execute(_INEXACT_TABLES)
        for table in await cursor.fetchall():
            await cursor.execute(
                f"ALTER TABLE {table['name']} CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"
            )


@asynccontextmanager
async def _named_lock(connection: aiomysql.Connection, name: str) -> AsyncIterator[None]:
    """Hold GET_LOCK. The server frees it if the connection closes, or idles for LOCK_SECONDS."""
    # All of a server's databases share the names of locks.
    key = hashlib.sha256(f"recollect\0{connection.db}\0{name}".encode()).hexdigest()
    async with connection.cursor() as cursor:
        await cursor.execute("SET wait_timeout = %s", (LOCK_SECONDS,))
        await cursor.execute("SELECT GET_LOCK(%s, %s) AS held", (key, LOCK_SECONDS))
        if not (await cursor.fetchone())["held"]:
            raise Unavailable(f"Another process has held a database lock for {LOCK_SECONDS} s.")
    yield
    async with connection.cursor() as cursor:
        await cursor.execute("DO RELEASE_LOCK(%s); SET wait_timeout = DEFAULT", (key,))


@asynccontextmanager
async def _transaction(connection: aiomysql.Connection) -> AsyncIterator[None]:
    with _closed_on_error(connection):
        await connection.begin()
        yield
        await connection.commit()


@contextmanager
def _closed_on_error(connection: aiomysql.Connection) -> Iterator[None]:
    """Close the connection on any error or cancellation, so the server rolls back and unlocks."""
    try:
        yield
    except BaseException:
        connection.close()
        raise


def _pattern(condition: MatchCondition) -> str:
    path = r"\.".join("[^.]+" if label == "*" else re.escape(label) for label in condition.path)
    return rf"^{path}(\.|$)" if condition.match_type == "prefix" else rf"(^|\.){path}$"
