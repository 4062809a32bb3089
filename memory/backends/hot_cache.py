"""The interface of the cache that replicas share, which CACHE_URL selects."""

from importlib import import_module
from typing import Protocol


class HotCache(Protocol):
    """Packed indexes, shared between processes. Each is checked before it is used."""

    async def load(self, label: str) -> bytes | None: ...
    async def save(self, label: str, packed: bytes, seconds: float) -> None: ...
    async def drop(self, label: str) -> None: ...
    async def close(self) -> None: ...


def open_hot_cache(url: str) -> HotCache:
    hot: HotCache = import_module(".redis_cache", __package__).RedisCache(url)
    return hot
