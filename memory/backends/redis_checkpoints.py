"""DATABASE_URL=redis://… keeps checkpoints, beside the store, in a Redis with no modules.

A checkpoint is a hash that also holds its pending writes. Each thread has a sorted set that names
its checkpoints, as NAMESPACE, a zero byte, and ID.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)

from ..options import MemorySettings
from . import redis
from .backend import Backend, reporting_outages

_THREADS = "recollect:checkpoints:"
_PAGE = 20
# KEYS: a thread. ARGV: the first and the last of the names to delete.
_DELETE = r"""
for _, name in ipairs(redis.call('ZRANGEBYLEX', KEYS[1], ARGV[1], ARGV[2])) do
    redis.call('DEL', KEYS[1] .. '\0' .. name)
end
redis.call('ZREMRANGEBYLEX', KEYS[1], ARGV[1], ARGV[2])
"""


class _Saver(BaseCheckpointSaver[int]):
    def __init__(self, client: Any) -> None:
        super().__init__()
        self._client = client

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        thread, namespace = _thread_and_namespace(config)
        if id_ := get_checkpoint_id(config):
            return await self._load(thread, f"{namespace}\0{id_}")
        latest = [saved async for saved in self.alist(_config(thread, namespace, None), limit=1)]
        return latest[0] if latest else None

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        """Newest first, within each namespace of each thread."""
        only = get_checkpoint_id(config) if config else None
        end = get_checkpoint_id(before) if before else None
        count = 0
        async for thread, name in self._names(config):
            id_ = name.partition("\0")[2]
            if count == limit:
                return
            if (only and id_ != only) or (end and id_ >= end):
                continue
            saved = await self._load(thread, name)
            if saved and all(saved.metadata.get(k) == v for k, v in (filter or {}).items()):
                count += 1
                yield saved

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        saved = _config(*_thread_and_namespace(config), checkpoint["id"])
        parts = [checkpoint, get_checkpoint_metadata(config, metadata), get_checkpoint_id(config)]
        await self._save(saved, [("HSET", "checkpoint", parts)])
        return saved

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Save pending writes. Only an error, interrupt or resume overwrites an earlier one."""
        fields = []
        for number, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, number)
            parts = [task_path, task_id, index, channel, value]
            fields.append(("HSET" if index < 0 else "HSETNX", f"{task_id} {index}", parts))
        await self._save(config, fields)

    async def adelete_thread(self, thread_id: str) -> None:
        await self._client.eval(_DELETE, 1, f"{_THREADS}{thread_id}", "-", "+")

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        for thread in thread_ids:
            if strategy == "delete":
                await self.adelete_thread(thread)
                continue
            names = self._names({"configurable": {"thread_id": thread}})
            for namespace in {name.partition("\0")[0] async for _, name in names}:
                # Only what is older goes, so a turn that is saved meanwhile stays whole.
                if last := await self.aget_tuple(_config(thread, namespace, None)):
                    older = f"[{namespace}\0", f"({namespace}\0{last.checkpoint['id']}"
                    await self._client.eval(_DELETE, 1, f"{_THREADS}{thread}", *older)

    async def _names(self, config: RunnableConfig | None) -> AsyncIterator[tuple[str, str]]:
        if config:
            threads = {str(config["configurable"]["thread_id"])}
        else:
            keys = self._client.scan_iter(f"{_THREADS}*", _type="zset")
            threads = {key.decode().removeprefix(_THREADS) async for key in keys}
        namespace = config["configurable"].get("checkpoint_ns") if config else None
        for thread in threads:
            high, low = ("+", "-") if namespace is None else (f"({namespace}\1", f"[{namespace}\0")
            while page := await self._client.zrevrangebylex(_THREADS + thread, high, low, 0, _PAGE):
                for name in page:
                    yield thread, name.decode()
                high = f"({page[-1].decode()}"

    async def _save(self, config: RunnableConfig, fields: list[tuple[str, str, list[Any]]]) -> None:
        thread, namespace = _thread_and_namespace(config)
        name = f"{namespace}\0{get_checkpoint_id(config)}"
        async with self._client.pipeline(transaction=True) as pipeline:
            pipeline.zadd(_THREADS + thread, {name: 0})
            for command, field, parts in fields:
                packed = msgspec.msgpack.encode([self.serde.dumps_typed(part) for part in parts])
                pipeline.execute_command(command, f"{_THREADS}{thread}\0{name}", field, packed)
            with reporting_outages("Redis", redis.is_outage):
                await pipeline.execute()

    async def _load(self, thread: str, name: str) -> CheckpointTuple | None:
        fields = {
            field: [self.serde.loads_typed(tuple(part)) for part in msgspec.msgpack.decode(packed)]
            for field, packed in (await self._client.hgetall(f"{_THREADS}{thread}\0{name}")).items()
        }
        if b"checkpoint" not in fields:  # its writes can arrive before it does
            return None
        checkpoint, metadata, parent = fields.pop(b"checkpoint")
        namespace, _, id_ = name.partition("\0")
        writes = sorted(fields.values(), key=lambda write: write[:3])
        return CheckpointTuple(
            _config(thread, namespace, id_),
            checkpoint,
            metadata,
            _config(thread, namespace, parent) if parent else None,
            [(task, channel, value) for _, task, _, channel, value in writes],
        )


def _thread_and_namespace(config: RunnableConfig) -> tuple[str, str]:
    return str(config["configurable"]["thread_id"]), config["configurable"].get("checkpoint_ns", "")


def _config(thread: str, namespace: str, id_: str | None) -> RunnableConfig:
    return {"configurable": {"thread_id": thread, "checkpoint_ns": namespace, "checkpoint_id": id_}}


@asynccontextmanager
async def connect(url: str, settings: MemorySettings) -> AsyncIterator[Backend]:
    async with redis.connect(url, settings, "DATABASE_URL") as store:
        yield Backend(_Saver(store.client), store, store.where)
