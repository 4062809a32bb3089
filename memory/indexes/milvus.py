"""VECTOR_INDEX=milvus:PATH_OR_URL. A path runs Milvus Lite in this process.

Users share a collection, one for each dimension. Milvus Lite has no filter parameters, so only
hashes go into an expression.
"""

import logging
from collections.abc import Sequence
from contextlib import closing
from importlib import import_module
from pathlib import Path
from threading import Lock
from urllib.parse import unquote, urlsplit

from ..errors import BadInput, needs_extra
from ..options import MemorySettings
from ..storage.scope import key_of
from .blocking import in_thread
from .protocol import Row, VectorIndex

with needs_extra("milvus"):
    from pymilvus import DataType, MilvusClient

# They print a traceback for each error that is also raised.
logging.getLogger("pymilvus").setLevel(logging.CRITICAL)
logging.getLogger("milvus_lite").setLevel(logging.CRITICAL)

_PREFIX = "recollect_"
_PAGE = 5000  # Zilliz Cloud returns at most 16,384 rows for a query
_SECONDS = 20  # with no limit, the client retries for minutes
_FRESH = {"consistency_level": "Strong", "timeout": _SECONDS}
# By default gRPC waits up to two minutes before it tries a server again, even for a new client.
_RECONNECT = {"grpc.max_reconnect_backoff_ms": 1000, "grpc.use_local_subchannel_pool": 1}


class _Milvus:
    most_nearest = 1024  # the limit of Zilliz Cloud's smaller plans

    def __init__(self, where: str) -> None:
        self._where, self._opening = where, Lock()
        self._opened: MilvusClient | None = None
        self._writing = Lock()  # Milvus Lite needs a collection's writes to come one at a time

    @in_thread
    def put(self, label: str, rows: Sequence[Row]) -> None:
        name = f"{_PREFIX}{len(rows[0].vector)}"
        data = [
            {
                "key": _key(label, row.id),
                "label": label,
                "memory": row.id,
                "stamp": row.stamp,
                "vector": row.vector,
            }
            for row in rows
        ]
        with self._writing:
            if name not in self._collections():
                self._create(name, len(rows[0].vector))
            self._client().upsert(name, data, timeout=_SECONDS)

    @in_thread
    def drop(self, label: str, ids: Sequence[str]) -> None:
        self._delete(f"key in {[_key(label, id_) for id_ in ids]}")

    @in_thread
    def stamps(self, label: str) -> dict[str, str]:
        stamps: dict[str, str] = {}
        wanted = {"filter": f"label == '{label}'", "output_fields": ["memory", "stamp"]}
        for name in self._collections():
            with closing(self._client().query_iterator(name, _PAGE, **wanted, **_FRESH)) as pages:
                while page := pages.next():
                    stamps |= {row["memory"]: row["stamp"] for row in page}
        return stamps

    @in_thread
    def nearest(self, label: str, vector: list[float], limit: int) -> dict[str, float]:
        if (name := f"{_PREFIX}{len(vector)}") not in self._collections():
            return {}
        [hits] = self._client().search(
            name, [vector], f"label == '{label}'", limit, ["memory"], **_FRESH
        )
        return {hit["entity"]["memory"]: hit["distance"] for hit in hits}

    @in_thread
    def erase(self, label: str) -> None:
        self._delete(f"label == '{label}'")

    @in_thread
    def close(self) -> None:
        if client := self._opened:
            self._opened = None
            client.close()

    def _delete(self, expression: str) -> None:
        with self._writing:
            for name in self._collections():
                self._client().delete(name, filter=expression, **_FRESH)

    def _create(self, name: str, dimensions: int) -> None:
        schema = MilvusClient.create_schema()
        schema.add_field("key", DataType.VARCHAR, max_length=32, is_primary=True)
        schema.add_field("label", DataType.VARCHAR, max_length=32, is_partition_key=True)
        schema.add_field("memory", DataType.VARCHAR, max_length=1024)
        schema.add_field("stamp", DataType.VARCHAR, max_length=32)
        schema.add_field("vector", DataType.FLOAT_VECTOR, dim=dimensions)
        index = MilvusClient.prepare_index_params()
        hosted = ".zilliz" in self._where  # Zilliz Cloud has no exact index
        index.add_index(
            "vector", index_type="AUTOINDEX" if hosted else "FLAT", metric_type="COSINE"
        )
        client = self._client()
        client.create_collection(name, schema=schema, **_FRESH)
        # Waiting for the index is a call that Milvus Lite lacks, and logs a traceback for.
        client.create_index(name, index, timeout=_SECONDS, sync=False)

    def _collections(self) -> list[str]:
        """List our collections, and load them, since a restart can leave one unloaded."""
        client = self._client()
        names = [n for n in client.list_collections(timeout=_SECONDS) if n.startswith(_PREFIX)]
        for name in names:
            if client.get_load_state(name, timeout=_SECONDS)["state"].name != "Loaded":
                client.load_collection(name, timeout=_SECONDS)
        return names

    def _client(self) -> MilvusClient:
        with self._opening:
            if not self._opened:
                uri, token = self._where, ""
                if "://" not in uri:
                    path = Path(uri).expanduser()
                    path.parent.mkdir(parents=True, exist_ok=True)
                    uri = str(path if path.suffix == ".db" else f"{path}.db")  # as pymilvus needs
                else:  # pymilvus would send it still percent-encoded
                    token = unquote(urlsplit(uri).netloc.rpartition("@")[0])
                self._opened = MilvusClient(
                    uri, token=token, timeout=3, dedicated=True, grpc_options=_RECONNECT
                )
            return self._opened


def _key(label: str, id_: str) -> str:
    return key_of(label, id_, length=32)


def open_index(where: str, settings: MemorySettings) -> VectorIndex:
    if "://" in where and not where.startswith(("http://", "https://", "tcp://")):
        raise BadInput("Bad setting VECTOR_INDEX: use milvus:PATH or milvus:http://HOST:PORT.")
    if "://" not in where:
        with needs_extra("milvus"):  # now, since it would use up the first turn's time limit
            import_module("milvus_lite.adapter.grpc.server")
    return _Milvus(where or str(settings.data_dir / "milvus.db"))
