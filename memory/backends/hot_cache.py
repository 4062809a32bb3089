"""What a cache that replicas share supplies. CACHE_URL names one."""

from importlib import import_module
from typing import NamedTuple, Protocol

from ..record import Entry


class Snapshot(NamedTuple):
    """One user's memories, as of a head."""

    epoch: str
    seq: int
    loaded: float
    entries: list[Entry]


class HotCache(Protocol):
    """Snapshots shared between processes. Each is checked against the head before it is used."""

    async def load(self, label: str) -> Snapshot | None: ...
    async def save(self, label: str, snapshot: Snapshot, seconds: float) -> None: ...
    async def drop(self, label: str) -> None: ...
    async def close(self) -> None: ...


def open_hot_cache(url: str) -> HotCache:
    hot: HotCache = import_module(".redis_cache", __package__).RedisCache(url)
    return hot
