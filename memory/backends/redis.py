"""STORE_URL=redis://… keeps the long-term store in plain Redis or Valkey, with no modules.

Each namespace is a hash, and one sorted set lists the namespaces.
"""

import asyncio
import logging
import re
import secrets
import time
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

import msgspec
from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    Op,
    PutOp,
    Result,
    SearchItem,
    SearchOp,
)
from langgraph.store.base.batch import AsyncBatchedBaseStore
from langgraph.store.memory import _compare_values, _does_match

from ..errors import BadInput, Unavailable, describe, needs_extra
from ..options import MemorySettings
from .backend import reporting_outages
from .locks import LOCK_SECONDS

with needs_extra("redis"):
    from redis.asyncio import BlockingConnectionPool, Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff
    from redis.exceptions import DataError, OutOfMemoryError, RedisError

log = logging.getLogger("recollect.memory")

_NAMESPACES, _ROWS, _LOCKS = (f"recollect:store:{s}" for s in ("namespaces", "rows:", "lock:"))
_ROW = msgspec.json.Decoder(tuple[datetime, dict[str, Any]])

# A full Redis refuses a script only if its first write needs memory. So taking a lock begins with
# a deletion, as does a batch that has one: forgetting and erasing are how room is made.
#
# A lock holds the name of a channel to which only its holder subscribes. Redis ends that
# subscription with the connection, so a dead holder's lock can be taken at once. A full Redis may
# refuse the subscription. The lock is then a lease, which is free only when it expires.
_TAKE = """
local holder = redis.call('GET', KEYS[1])
if holder and holder ~= ARGV[1] then
    if holder:find(':lease$') or redis.call('PUBSUB', 'NUMSUB', holder)[2] > 0 then return 0 end
end
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], ARGV[1], 'EX', ARGV[2])
return 1
"""
_RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"
# KEYS and ARGV: a hash and a key for each row. A full Redis would refuse these reads in a MULTI.
_READ = """
local rows = {}
for i = 1, #KEYS do rows[i] = redis.call('HGET', KEYS[i], ARGV[i]) end
return rows
"""
# KEYS: the lock, the namespaces, then a hash for each row.
# ARGV: the holder if there is one, the lock's seconds, then a key and a value for each row.
_WRITE = """
if ARGV[1] ~= '' and redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
for i = 3, #KEYS do
    local key, value = ARGV[2 * i - 3], ARGV[2 * i - 2]
    if value ~= '' then
        redis.call('HSET', KEYS[i], key, value)
        redis.call('ZADD', KEYS[2], 0, KEYS[i])
    elseif redis.call('HDEL', KEYS[i], key) == 1 and redis.call('EXISTS', KEYS[i]) == 0 then
        redis.call('ZREM', KEYS[2], KEYS[i])
    end
end
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""


def is_outage(error: Exception) -> bool:
    """Redis takes any bytes, so only the client's own check can fail because of the data."""
    return isinstance(error, RedisError) and not isinstance(error, DataError)


class _Client(Redis):
    async def execute_command(self, *args: Any, **options: Any) -> Any:
        with reporting_outages("Redis", is_outage):
            return await super().execute_command(*args, **options)  # type: ignore[no-untyped-call]


class _Store(AsyncBatchedBaseStore):
    atomic_deletes = True
    where: str
    holders: BlockingConnectionPool
    """A separate pool for locks, so that they cannot use up the connections for writes."""

    def __init__(self, client: Redis, lock: str = _LOCKS, holder: str = "") -> None:
        super().__init__()
        self.client: Any = client
        self._lock, self._holder = lock, holder

    @asynccontextmanager
    async def exclusive(self, name: str, ahead: Sequence[GetOp] = ()) -> AsyncIterator[BaseStore]:
        lock, deadline = _LOCKS + name, time.monotonic() + LOCK_SECONDS
        with reporting_outages("Redis", is_outage):
            async with _subscribed(self.holders) as holder:
                while not await self.client.eval(_TAKE, 1, lock, holder, LOCK_SECONDS):
                    if time.monotonic() > deadline:
                        raise Unavailable(f"Another process has held a lock for {LOCK_SECONDS} s.")
                    await asyncio.sleep(0.005)
                try:
                    yield _Store(self.client, lock, holder)
                finally:
                    await self.client.eval(_RELEASE, 1, lock, holder)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, a batch's reads come before its writes."""
        ops = list(ops)
        gets = [op for op in ops if isinstance(op, GetOp)]
        places = [*(_hash(op.namespace) for op in gets), *(op.key for op in gets)]
        rows = iter(await self.client.eval(_READ, len(gets), *places) if gets else [])
        results: list[Result] = []
        for op in ops:
            if isinstance(op, GetOp):
                results.append((row := next(rows)) and Item(**_fields(op.namespace, op.key, row)))
            elif isinstance(op, SearchOp):
                results.append(await self._search(op))
            elif isinstance(op, ListNamespacesOp):
                results.append(await self._list(op))
            else:
                results.append(None)
        if puts := [op for op in ops if isinstance(op, PutOp)]:
            await self._write(puts)
        return results

    async def _write(self, puts: list[PutOp]) -> None:
        last = {(op.namespace, op.key): op for op in puts}.values()
        puts = [op for op in puts if op.value is None] + [op for op in last if op.value is not None]
        keys = [self._lock, _NAMESPACES, *(_hash(op.namespace) for op in puts)]
        values: list[str | bytes | int] = [self._holder, LOCK_SECONDS]
        now = datetime.now(UTC)
        for op in puts:
            values += [op.key, b"" if op.value is None else msgspec.json.encode((now, op.value))]
        if not await self.client.eval(_WRITE, len(keys), *keys, *values):
            raise Unavailable("The lock in Redis was lost before this write was done. Try again.")

    async def _search(self, op: SearchOp) -> list[SearchItem]:
        found: list[SearchItem] = []
        wanted = (op.filter or {}).items()
        texts = [msgspec.json.encode(value) for _, value in wanted if isinstance(value, str)]
        for namespace in await self._namespaces(op.namespace_prefix):
            rows = (await self.client.hgetall(_hash(namespace))).items()
            # Decoding is the slow part, so skip the rows that cannot match.
            for key, row in sorted(r for r in rows if all(text in r[1] for text in texts)):
                item = SearchItem(**_fields(namespace, key.decode(), row))
                if all(_compare_values(item.value.get(name), value) for name, value in wanted):
                    found.append(item)
            if len(found) >= op.offset + op.limit:
                break
        return found[op.offset : op.offset + op.limit]

    async def _list(self, op: ListNamespacesOp) -> list[tuple[str, ...]]:
        found = {
            namespace[: op.max_depth]
            for namespace in await self._namespaces(())
            if all(_does_match(condition, namespace) for condition in op.match_conditions or ())
        }
        return sorted(found)[op.offset : op.offset + op.limit]

    async def _namespaces(self, prefix: tuple[str, ...]) -> list[tuple[str, ...]]:
        start = b"[" + _hash(prefix).encode()
        names = await self.client.zrangebylex(_NAMESPACES, start, start + b"\xff")
        return [tuple(name.decode().removeprefix(_ROWS).split(".")[:-1]) for name in names]


@asynccontextmanager
async def connect(
    url: str, settings: MemorySettings, setting: str = "STORE_URL"
) -> AsyncIterator[_Store]:
    try:
        parts = urlsplit(url)
        if "@" in parts.query + parts.fragment or not re.fullmatch(r"/?\d*", parts.path):
            raise ValueError
        pool, holders = _pool(url, settings.pool_size), _pool(url, settings.pool_size)
        pool.connection_class(**pool.connection_kwargs)  # which finds an unknown option
    except (ValueError, TypeError, RedisError):  # the message might quote the password
        raise BadInput(
            f"Bad setting {setting}: use redis://USER:PASSWORD@HOST:PORT/NUMBER, "
            "and percent-encode any special characters."
        ) from None
    async with _Client.from_pool(pool) as client, aclosing(holders):
        try:
            info = await client.info()
        except Unavailable as error:
            reason = describe(error.__cause__ or error)
            raise Unavailable(
                f"Redis cannot be used. Check {setting}, and that it is running. {reason}"
            ) from error
        _check_server(info, setting)
        store = _Store(client)
        store.holders, store.where = holders, f"Redis at {parts.hostname}{parts.path}"
        yield store


def _check_server(info: dict[str, Any], setting: str) -> None:
    if info.get("cluster_enabled"):
        raise Unavailable(f"The Redis at {setting} is a cluster. Use one with a single primary.")
    policy = info.get("maxmemory_policy", "not reported")
    if policy.startswith(("noeviction", "volatile")):  # memories have no expiry
        return
    advice = (
        f"The Redis at {setting} may drop memories when it is full: its maxmemory-policy is "
        f"{policy}. Set it to noeviction."
    )
    if info.get("maxmemory") and policy.startswith("allkeys"):
        raise Unavailable(advice)
    log.warning(advice)


def _pool(url: str, size: int) -> BlockingConnectionPool:
    # Every command here can be repeated, so one that finds its connection dropped is sent again.
    return BlockingConnectionPool.from_url(
        url, max_connections=size, protocol=2, socket_timeout=15, retry=Retry(NoBackoff(), 1)
    )


@asynccontextmanager
async def _subscribed(pool: BlockingConnectionPool) -> AsyncIterator[str]:
    """Yield a new channel. `Redis.pubsub()` would open a new connection for every lock."""
    channel = _LOCKS + secrets.token_hex(16)
    connection = await pool.get_connection()  # type: ignore[no-untyped-call]

    async def send(command: str) -> None:
        async def attempt() -> None:
            await connection.send_command(command, channel)
            await connection.read_response(push_request=True)

        await connection.retry.call_with_retry(attempt, lambda _: connection.disconnect())

    try:
        try:
            await send("SUBSCRIBE")
        except OutOfMemoryError:
            channel += ":lease"
        yield channel
        await send("UNSUBSCRIBE")
    except BaseException:
        await connection.disconnect(nowait=True)
        raise
    finally:
        await pool.release(connection)


def _hash(namespace: tuple[str, ...]) -> str:
    """Name a namespace's hash. It ends in a dot, so that u1 is not a prefix of u10."""
    return _ROWS + "".join(f"{label}." for label in namespace)


def _fields(namespace: tuple[str, ...], key: str, row: bytes) -> dict[str, Any]:
    at, value = _ROW.decode(row)
    return {"namespace": namespace, "key": key, "value": value, "created_at": at, "updated_at": at}
