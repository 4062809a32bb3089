"""GRAPH_URL=bolt://USER:PASSWORD@HOST[/DATABASE].

(:RecollectMemory)-[:NAMES]->(:RecollectEntity)-[:RELATED {memory}]->(:RecollectEntity)
"""

from collections.abc import Sequence
from typing import Any, LiteralString
from urllib.parse import unquote, urlsplit

from ..errors import BadInput, needs_extra
from ..options import MemorySettings
from .protocol import GraphIndex, Path, Row

with needs_extra("neo4j"):
    from neo4j import AsyncDriver, AsyncGraphDatabase, Record
    from neo4j.exceptions import ConfigurationError

# A composite index serves only a query that has a condition on both of its properties.
_SET_UP: list[LiteralString] = [
    "CREATE CONSTRAINT recollect_memory IF NOT EXISTS"
    " FOR (m:RecollectMemory) REQUIRE (m.label, m.id) IS UNIQUE",
    "CREATE CONSTRAINT recollect_entity IF NOT EXISTS"
    " FOR (e:RecollectEntity) REQUIRE (e.label, e.name) IS UNIQUE",
]
_DROP = """
MATCH (m:RecollectMemory {label: $label}) WHERE m.id IN $ids
MATCH (m)-[:NAMES]->(e)
OPTIONAL MATCH (e)-[related:RELATED {memory: m.id}]->()
WITH collect(DISTINCT m) AS memories, collect(DISTINCT e) AS entities, collect(related) AS relations
FOREACH (related IN relations | DELETE related)
FOREACH (m IN memories | DETACH DELETE m)
WITH entities UNWIND entities AS e
WITH e WHERE NOT EXISTS { (e)<-[:NAMES]-() }
DETACH DELETE e
"""
_ADD = """
UNWIND $rows AS row
MERGE (m:RecollectMemory {label: $label, id: row.id}) SET m.stamp = row.stamp
FOREACH (name IN row.names |
    MERGE (e:RecollectEntity {label: $label, name: name})
    MERGE (m)-[:NAMES]->(e))
FOREACH (edge IN row.edges |
    MERGE (a:RecollectEntity {label: $label, name: edge[0]})
    MERGE (b:RecollectEntity {label: $label, name: edge[1]})
    MERGE (a)-[:RELATED {memory: row.id}]->(b))
"""
_STAMPS = "MATCH (m:RecollectMemory {label: $label}) WHERE m.id IS NOT NULL RETURN m.id, m.stamp"
_PATHS = """
MATCH (start:RecollectEntity {label: $label})
WHERE start.name IN $names AND COUNT { (start)<-[:NAMES]-() } <= $hub
MATCH (start) (()-[steps:RELATED]-(e) WHERE COUNT { (e)<-[:NAMES]-() } <= $hub){0,2} (far)
WITH far, collect([step IN steps | step.memory]) AS routes
RETURN routes, [(far)<-[:NAMES]-(m) | m.id]
"""
_ERASE: list[LiteralString] = [
    "MATCH (m:RecollectMemory {label: $label}) WHERE m.id IS NOT NULL DETACH DELETE m",
    "MATCH (e:RecollectEntity {label: $label}) WHERE e.name IS NOT NULL DETACH DELETE e",
]


class _Neo4j:
    def __init__(self, driver: AsyncDriver, database: str | None) -> None:
        self._driver, self._database, self._ready = driver, database, False

    async def put(self, label: str, rows: Sequence[Row]) -> None:
        await self.drop(label, [row.id for row in rows])
        await self._run(_ADD, label=label, rows=[row._asdict() for row in rows])

    async def drop(self, label: str, ids: Sequence[str]) -> None:
        await self._run(_DROP, label=label, ids=ids)

    async def stamps(self, label: str) -> dict[str, str]:
        return {id_: stamp for id_, stamp in await self._run(_STAMPS, label=label)}

    async def paths(self, label: str, names: Sequence[str], hub: int) -> list[Path]:
        found = await self._run(_PATHS, label=label, names=names, hub=hub)
        return [Path(via, ids) for routes, ids in found for via in routes]

    async def erase(self, label: str) -> None:
        for query in _ERASE:
            await self._run(query, label=label)

    async def close(self) -> None:
        await self._driver.close()

    async def _run(self, query: LiteralString, **values: Any) -> list[Record]:
        for statement in [] if self._ready else _SET_UP:
            await self._driver.execute_query(statement, database_=self._database)
        self._ready = True
        return (await self._driver.execute_query(query, values, database_=self._database)).records


def open_index(where: str, settings: MemorySettings) -> GraphIndex:
    try:
        url = urlsplit(where)
        known = url.scheme.partition("+")[0] in {"bolt", "neo4j"}
        if not (known and url.hostname) or where.count("@") != url.netloc.count("@"):
            raise ValueError
        host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname
        driver = AsyncGraphDatabase.driver(
            f"{url.scheme}://{host}:{url.port or 7687}",
            auth=(unquote(url.username), unquote(url.password or "")) if url.username else None,
            max_transaction_retry_time=0.1,  # one retry, a second later, for a cluster's new leader
            liveness_check_timeout=0,  # or a restart would fail one call for each connection
            notifications_min_severity="OFF",
            telemetry_disabled=True,
        )
    except (ValueError, ConfigurationError):  # its message may quote the password
        raise BadInput(
            "Bad setting GRAPH_URL: use bolt://USER:PASSWORD@HOST, with any special characters "
            "percent-encoded."
        ) from None
    return _Neo4j(driver, url.path.strip("/") or None)
