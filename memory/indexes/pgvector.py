"""VECTOR_INDEX=pgvector[:URL]. Without a URL, it is the database at DATABASE_URL.

The search is exact. An HNSW index would filter by user after its scan, and so lose the results
of a small user among large ones.
"""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import psycopg
from psycopg.rows import DictRow

from ..backends.postgres_pool import Pool, conninfo_of, retrying
from ..errors import BadInput
from ..options import MemorySettings
from .protocol import Row, VectorIndex

# The column has no fixed dimension, so a change of embedder needs no migration.
_SET_UP = """
SELECT pg_advisory_xact_lock(hashtextextended('recollect_vectors', 0));
CREATE EXTENSION IF NOT EXISTS vector;
CREATE TABLE IF NOT EXISTS recollect_vectors (
    label text, id text, stamp text NOT NULL, embedding vector NOT NULL, PRIMARY KEY (label, id)
)
"""
_PUT = """
INSERT INTO recollect_vectors
SELECT %s, * FROM unnest(%s::text[], %s::text[], %s::text[]::vector[])
ON CONFLICT (label, id) DO UPDATE SET stamp = excluded.stamp, embedding = excluded.embedding
"""
_NEAREST = """
SELECT id, embedding <=> %s::vector AS distance FROM recollect_vectors WHERE label = %s
ORDER BY distance, id LIMIT %s
"""


class _Pgvector:
    most_nearest = 2000

    def __init__(self, url: str, size: int) -> None:
        self._url, self._size = url, size
        self._pool: Pool | None = None
        self._opening = asyncio.Lock()

    async def put(self, label: str, rows: Sequence[Row]) -> None:
        vectors = [_literal(row.vector) for row in rows]
        await self._run(_PUT, label, [r.id for r in rows], [r.stamp for r in rows], vectors)

    async def drop(self, label: str, ids: Sequence[str]) -> None:
        query = "DELETE FROM recollect_vectors WHERE label = %s AND id = ANY(%s)"
        await self._run(query, label, list(ids))

    async def stamps(self, label: str) -> dict[str, str]:
        rows = await self._run("SELECT id, stamp FROM recollect_vectors WHERE label = %s", label)
        return {row["id"]: row["stamp"] for row in rows}

    async def nearest(self, label: str, vector: list[float], limit: int) -> dict[str, float]:
        rows = await self._run(_NEAREST, _literal(vector), label, limit)
        return {row["id"]: 1 - row["distance"] for row in rows}

    async def erase(self, label: str) -> None:
        await self._run("DELETE FROM recollect_vectors WHERE label = %s", label)

    async def close(self) -> None:
        if pool := self._pool:
            self._pool = None
            await pool.close()

    async def _run(self, query: str, *values: Any) -> list[DictRow]:
        async with self._opening:
            if not self._pool:
                # A direct connection says why it failed, where a pool would only time out.
                async with await psycopg.AsyncConnection.connect(self._url) as first:
                    table = await first.execute("SELECT to_regclass('recollect_vectors')")
                    if await table.fetchone() == (None,):  # the role may not be allowed to create
                        await first.execute(_SET_UP)
                self._pool = Pool(self._url, self._size)
                await self._pool.open()
            pool = self._pool

        async def run() -> list[DictRow]:
            async with pool.connection() as connection:
                cursor = await connection.execute(query, values)
                return await cursor.fetchall() if cursor.description else []

        try:
            return await retrying(run)
        except (psycopg.errors.UndefinedTable, psycopg.errors.UndefinedObject):
            await self.close()  # someone dropped the table: make it again
            return await self._run(query, *values)


def _literal(vector: Sequence[float]) -> str:
    return msgspec.json.encode(vector).decode()


def open_index(where: str, settings: MemorySettings) -> VectorIndex:
    url = where or (settings.database_url.get_secret_value() if settings.database_url else "")
    url, is_postgres = re.subn(r"(?i)^postgres(ql)?(\+\w+)?://", "postgresql://", url)
    if not is_postgres:
        raise BadInput(
            "Bad setting VECTOR_INDEX: use pgvector:postgresql://…, or a Postgres DATABASE_URL."
        )
    return _Pgvector(conninfo_of(url, "VECTOR_INDEX"), settings.pool_size)
