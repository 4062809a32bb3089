"""VECTOR_INDEX=chroma:PATH_OR_URL. Each user has a collection, so a search needs no filter."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

import numpy as np

from ..errors import BadInput, needs_extra
from ..options import MemorySettings
from .blocking import in_thread
from .protocol import Row, VectorIndex

with needs_extra("chroma"):
    import chromadb
    from chromadb.api import ClientAPI
    from chromadb.errors import NotFoundError

_CLOUD = "https://api.trychroma.com"  # its client reads CHROMA_API_KEY
_CLOUD_RESULTS = 300  # Chroma Cloud's default quota for one request
_SECONDS = 20  # the client has no limit of its own, so a late put could follow an erasure


class _Chroma:
    def __init__(self, where: str) -> None:
        self._where, self._opening = where, Lock()
        self._opened: ClientAPI | None = None
        self._cloud = where.rstrip("/") == _CLOUD
        self.most_nearest = _CLOUD_RESULTS if self._cloud else 2000

    @in_thread
    def put(self, label: str, rows: Sequence[Row]) -> None:
        collection = self._client().get_or_create_collection(
            _name(label), configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )
        collection.upsert(
            [row.id for row in rows],
            np.array([row.vector for row in rows], np.float32),
            [{"stamp": row.stamp} for row in rows],
        )

    @in_thread
    def drop(self, label: str, ids: Sequence[str]) -> None:
        if collection := self._collection(label):
            collection.delete(list(ids))

    @in_thread
    def stamps(self, label: str) -> dict[str, str]:
        stamps: dict[str, str] = {}
        if collection := self._collection(label):
            for start in range(0, collection.count(), self.most_nearest):
                page = collection.get(limit=self.most_nearest, offset=start, include=["metadatas"])
                for id_, fields in zip(page["ids"], page["metadatas"] or [], strict=True):
                    stamps[id_] = str(fields["stamp"])
        return stamps

    @in_thread
    def nearest(self, label: str, vector: list[float], limit: int) -> dict[str, float]:
        if not (collection := self._collection(label)):
            return {}
        found = collection.query(np.array([vector]), n_results=limit, include=["distances"])
        distances = (found["distances"] or [[]])[0]
        cosines = {id_: 1 - far for id_, far in zip(found["ids"][0], distances, strict=True)}
        # HNSW can leave a row unreachable, and a short answer would be taken for lost data.
        if len(cosines) < limit and len(cosines) < collection.count():
            page = collection.get(limit=limit, include=["embeddings"])
            rows = np.array(page["embeddings"])
            exact = rows @ vector / np.linalg.norm(rows, axis=1) / np.linalg.norm(vector)
            cosines |= zip(page["ids"], exact.tolist(), strict=True)
        return dict(sorted(cosines.items(), key=lambda pair: -pair[1])[:limit])

    @in_thread
    def erase(self, label: str) -> None:
        if self._collection(label):
            self._client().delete_collection(_name(label))

    @in_thread
    def close(self) -> None:
        if client := self._opened:
            self._opened = None
            client.close()  # type: ignore[attr-defined]  # ClientAPI does not declare it

    def _collection(self, label: str) -> chromadb.Collection | None:
        client = self._client()
        try:
            return client.get_collection(_name(label), embedding_function=None)
        except NotFoundError:
            return None

    def _client(self) -> ClientAPI:
        with self._opening:
            if not self._opened:
                quiet = chromadb.config.Settings(anonymized_telemetry=False)
                if self._cloud:
                    self._opened = chromadb.CloudClient(settings=quiet)
                elif "://" in self._where:
                    self._opened = chromadb.HttpClient(self._where, settings=quiet)
                else:
                    self._opened = chromadb.PersistentClient(Path(self._where).expanduser(), quiet)
                if http := getattr(getattr(self._opened, "_server", None), "_session", None):
                    http.timeout = _SECONDS
            return self._opened


def _name(label: str) -> str:
    return f"recollect-{label}"


def open_index(where: str, settings: MemorySettings) -> VectorIndex:
    if "://" in where and not where.startswith(("http://", "https://")):
        raise BadInput("Bad setting VECTOR_INDEX: use chroma:PATH or chroma:http://HOST:PORT.")
    return _Chroma(where or str(settings.data_dir / "chroma"))
