"""Indexes outside the process. They only ever suggest ids: the store says what is remembered."""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np

from ..errors import BadInput, Unavailable, command, describe
from ..indexes.mirror import Mirror
from ..indexes.protocol import GraphIndex, OutsideIndex, Row, VectorIndex
from ..options import MemorySettings
from ..record import Entry
from ..storage.head import Head
from ..storage.scope import TEAM, key_of
from ..storage.user_store import UserStore
from .embedders import Vectors
from .entities import HUB, edges, names
from .index import Index
from .query import Query
from .relations import named

_VECTOR_INDEXES = ("pgvector", "chroma", "milvus")
"""Each is a module of memory/indexes, imported only when chosen."""
_NEAREST = 200


@dataclass(frozen=True)
class Signals:
    nearest: Mapping[str, float] | None = None
    linked: Mapping[str, int] | None = None
    warnings: tuple[str, ...] = ()


class ExternalIndexes:
    """The external indexes of users' memories. Playbooks and spaces never use them."""

    def __init__(
        self, vectors: Mirror[VectorIndex] | None = None, graph: Mirror[GraphIndex] | None = None
    ) -> None:
        self._vectors, self._graph, self.has_vectors = vectors, graph, vectors is not None
        self._mirrors: list[Mirror[OutsideIndex]] = [m for m in (vectors, graph) if m]

    async def signals(
        self, store: UserStore, head: Head, index: Index, query: Query, vector: Vectors | None
    ) -> Signals:
        nearest, linked, faults = None, None, []
        if store.is_shared or not index.memories:
            return Signals()
        if self._vectors and vector is not None:
            try:
                nearest, whole = await _nearest(self._vectors, store, head, index, query, vector)
                if not whole:
                    faults.append(f"{_behind(self._vectors)} Some memories match by keyword alone.")
            except Unavailable as error:
                faults.append(f"{error} Searched by keyword alone.")
        if self._graph and (wanted := named(index, query)):
            try:
                linked = await _linked(self._graph, store, head, index, query, wanted)
            except Unavailable as error:
                faults.append(f"{error} Relations were followed without it.")
        return Signals(nearest, linked, tuple(f"{fault} {_how_to_fix()}" for fault in faults))

    async def follow(self, store: UserStore) -> list[str]:
        """Send the latest writes to each index. Returns warnings, and never raises."""
        faults = [] if store.is_shared else await self._each(lambda mirror: mirror.sync(store))
        return [f"{fault} The change is saved, and {_how_to_fix()}" for _, fault in faults if fault]

    async def sync(self, store: UserStore, *, rebuild: bool = False) -> None:
        """Bring every index up to date with the store, or raise Unavailable."""
        if not store.is_shared:
            _raise(await self._each(lambda m: m.sync(store, upkeep=True, rebuild=rebuild)))

    async def erase(self, label: str) -> None:
        """Remove a user from every index, or raise Unavailable."""
        _raise(await self._each(lambda m: m.call(lambda: m.index.erase(label), upkeep=True)))

    async def check(self) -> list[tuple[str, str | None]]:
        """Each index's name, and its fault if it does not answer a query."""
        return await self._each(lambda m: m.call(lambda: m.index.stamps(TEAM), upkeep=True))

    async def close(self) -> None:
        await self._each(lambda mirror: mirror.index.close())

    async def _each(
        self, step: Callable[[Mirror[OutsideIndex]], Awaitable[object]]
    ) -> list[tuple[str, str | None]]:
        """Run a step on each index, even if one fails, and return each name with its error."""
        outcomes: list[tuple[str, str | None]] = []
        for mirror in self._mirrors:
            try:
                await step(mirror)
                outcomes.append((mirror.name, None))
            except Exception as error:
                outcomes.append((mirror.name, describe(error)))
        return outcomes


def open_external_indexes(settings: MemorySettings, embedder: str) -> ExternalIndexes:
    """Set up the indexes that the settings name. None is contacted until it is needed."""
    vectors = graph = None
    name, _, where = settings.vector_index.get_secret_value().partition(":")
    if name in _VECTOR_INDEXES:
        index = import_module(f"..indexes.{name}", __package__).open_index(where, settings)
        vectors = Mirror[VectorIndex](name, index, partial(_vector_row, embedder), embedder)
    elif name != "local":
        raise BadInput(f"Bad setting VECTOR_INDEX: choose local, {', '.join(_VECTOR_INDEXES)}.")
    if settings.graph_url:
        url = settings.graph_url.get_secret_value()
        index = import_module("..indexes.neo4j", __package__).open_index(url, settings)
        graph = Mirror[GraphIndex]("neo4j", index, _graph_row)
    return ExternalIndexes(vectors, graph)


def _vector_row(embedder: str, entry: Entry) -> Row | None:
    if not entry.vector or entry.embedder != embedder:
        return None
    vector = np.frombuffer(entry.vector, np.int8).astype(float).tolist()
    return Row(entry.memory.id, key_of(entry.vector.hex()), vector)


def _graph_row(entry: Entry) -> Row | None:
    if not (held := sorted(names(entry.memory))):
        return None
    pairs = edges(entry.memory)
    return Row(entry.memory.id, key_of(str(held), str(pairs)), names=held, edges=pairs)


async def _nearest(
    mirror: Mirror[VectorIndex],
    store: UserStore,
    head: Head,
    index: Index,
    query: Query,
    vector: Vectors,
) -> tuple[dict[str, float], bool]:
    """Cosines by id, and whether the index seems to hold all that it should."""
    # Held and archived memories are there too, and history must not crowd out the current ones.
    hidden = len(index.memories) - int(index.visible(query.now).sum())
    limit = min(_NEAREST + hidden, mirror.index.most_nearest)
    if (reached := await mirror.reached(store, head)) is None:
        raise Unavailable(_behind(mirror))
    found = await mirror.call(lambda: mirror.index.nearest(store.label, vector.tolist(), limit))
    expected = min(limit, len(index.memories) - len(index.unembedded))
    known = {id_: c for id_, c in found.items() if id_ in index.memories and math.isfinite(c)}
    return known, reached >= head.seq and len(found) >= expected


async def _linked(
    mirror: Mirror[GraphIndex],
    store: UserStore,
    head: Head,
    index: Index,
    query: Query,
    wanted: list[str],
) -> dict[str, int]:
    """Count the relations from the query to each memory, using only current ones."""
    paths = await mirror.call(lambda: mirror.index.paths(store.label, wanted, HUB))
    direct = {id_ for path in paths if not path.via for id_ in path.ids}
    lost = any(id_ not in direct for name in wanted for id_ in index.links.get(name))
    if lost or (await mirror.reached(store, head) or 0) < head.seq:
        raise Unavailable(_behind(mirror))
    visible = index.visible(query.now)

    def live(id_: str) -> bool:
        return id_ in index.rows and bool(visible[index.rows[id_]])

    hops: dict[str, int] = {}
    for hop in range(3):
        reached = (p.ids for p in paths if len(p.via) == hop and all(map(live, p.via)))
        hops = dict.fromkeys(filter(live, set().union(*reached)), hop) | hops
        if len(hops) > HUB:
            break
    return hops


def _behind(mirror: Mirror[OutsideIndex]) -> str:
    return f"The {mirror.name} index is behind the store."


def _raise(outcomes: list[tuple[str, str | None]]) -> None:
    if faults := [fault for _, fault in outcomes if fault]:
        raise Unavailable(" ".join(faults))


def _how_to_fix() -> str:
    return f"{command('tidy')} brings it up to date."
