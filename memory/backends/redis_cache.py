"""CACHE_URL=redis://… shares packed indexes between replicas, so that a cold search is cheaper."""

import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ..errors import BadInput, Unavailable, describe, needs_extra
from ..record import FORMAT

with needs_extra("redis"):
    from redis.asyncio import Redis
    from redis.asyncio.retry import Retry
    from redis.backoff import NoBackoff

log = logging.getLogger("recollect.cache")

_KEY = f"recollect:cache:{FORMAT}:"
_TIMEOUT_SECONDS, _BACKOFF_SECONDS = 2, 15


class RedisCache:
    """Connects on first use. Only `drop` raises, since a search can fall back to the store."""

    def __init__(self, url: str) -> None:
        try:
            self._redis: Any = Redis.from_url(
                url,
                socket_timeout=_TIMEOUT_SECONDS,
                socket_connect_timeout=_TIMEOUT_SECONDS,
                retry=Retry(NoBackoff(), 1),  # once, for a connection that went stale
            )
        except ValueError:
            raise BadInput("Bad setting CACHE_URL: it should be redis://HOST:PORT/DB.") from None
        self._retry_at = 0.0

    async def load(self, label: str) -> bytes | None:
        packed: bytes | None = await self._try(lambda: self._redis.get(_KEY + label))
        return packed

    async def save(self, label: str, packed: bytes, seconds: float) -> None:
        await self._try(lambda: self._redis.set(_KEY + label, packed, px=int(seconds * 1000) + 1))

    async def drop(self, label: str) -> None:
        try:
            await self._redis.delete(_KEY + label)
        except Exception as error:
            raise _down(error) from error

    async def close(self) -> None:
        await self._redis.aclose()

    async def _try(self, call: Callable[[], Awaitable[Any]]) -> Any:
        if time.monotonic() < self._retry_at:
            return None
        try:
            return await call()
        except Exception as error:
            self._retry_at = time.monotonic() + _BACKOFF_SECONDS
            log.warning("%s Reading the store instead.", _down(error))
            return None


def _down(error: Exception) -> Unavailable:
    return Unavailable(f"The Redis cache cannot be used. Check CACHE_URL. {describe(error)}")
