"""Keep one external index in sync with the store.

Rows are read and sent under the user's lock, a batch at a time. So a slow writer cannot put back
an older row, or an erased user's. A mark in the store records how much has been sent.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Generic, TypeVar

from ..errors import Erased, Unavailable, describe
from ..record import Entry, readable
from ..storage.head import Head, Json
from ..storage.reader import Reader
from ..storage.rows import INDEX_MARKS
from ..storage.user_store import UserStore
from .protocol import OutsideIndex, Row

Outside = TypeVar("Outside", bound=OutsideIndex, covariant=True)
T = TypeVar("T")

_TURN_SECONDS = 5.0
_UPKEEP_SECONDS = 30.0
_REST_SECONDS = 30.0
_BATCH = 256


class Mirror(Generic[Outside]):
    def __init__(
        self, name: str, index: Outside, row_of: Callable[[Entry], Row | None], embedder: str = ""
    ) -> None:
        self.name, self.index, self._row_of, self._embedder = name, index, row_of, embedder
        self._resting: dict[bool, tuple[float, str]] = {}

    async def call(self, request: Callable[[], Awaitable[T]], *, upkeep: bool = False) -> T:
        """Make a request, or raise Unavailable. After a failure, turns skip the index briefly.

        Maintenance (`upkeep`) still tries, unless its own last request failed slowly.
        """
        until, fault = self._resting.get(upkeep, (0.0, ""))
        if time.monotonic() < until:
            raise Unavailable(fault)
        seconds = _UPKEEP_SECONDS if upkeep else _TURN_SECONDS
        started = time.monotonic()
        try:
            async with asyncio.timeout(seconds):
                result = await request()
        except Exception as error:
            late = isinstance(error, TimeoutError)
            cause = f"no answer in {seconds:g} s" if late else describe(error).rstrip(".")
            fault = f"The {self.name} index cannot be used ({cause})."
            self._resting[False] = (time.monotonic() + _REST_SECONDS, fault)
            if upkeep and time.monotonic() - started > _TURN_SECONDS:
                self._resting[True] = self._resting[False]
            raise Unavailable(fault) from error
        self._resting.clear()
        return result

    async def reached(self, store: Reader, head: Head) -> int | None:
        """Return the `seq` up to which the index is in sync, or None if it must be rebuilt."""
        mark = await store.read(INDEX_MARKS, self.name) or {}
        same = (mark.get("epoch"), mark.get("embedder")) == (head.epoch, self._embedder)
        return mark["seq"] if same else None

    async def sync(self, store: UserStore, *, upkeep: bool = False, rebuild: bool = False) -> None:
        """Send the changed rows. With `upkeep`, or if the log is too short, compare all rows."""
        head = await store.head()
        if not head or not head.seq:
            return
        store = store.during(head.epoch)
        with suppress(Erased):
            seq = None if rebuild else await self.reached(store, head)
            if seq is None:
                async with store.transaction() as tx:
                    head = tx.current
                    if rebuild or (seq := await self.reached(tx, head)) is None:
                        await self.call(lambda: self.index.erase(store.label), upkeep=upkeep)
                        tx.put(INDEX_MARKS, self.name, self._mark(head, seq := 0))
            ids = head.changed_since(min(seq, head.seq))
            if ids is None or upkeep:
                ids = await self._differing(store, upkeep)
            ids = sorted(set(ids))
            for start in range(0, len(ids), _BATCH):
                async with store.transaction() as tx:
                    await self._send(tx, ids[start : start + _BATCH], upkeep)
            if seq < head.seq:
                async with store.transaction() as tx:
                    reached = await self.reached(tx, head)
                    # A mark that went back means that someone has emptied the index meanwhile.
                    if reached is not None and seq <= reached < head.seq:
                        tx.put(INDEX_MARKS, self.name, self._mark(head, head.seq))

    def _mark(self, head: Head, seq: int) -> Json:
        return {"epoch": head.epoch, "seq": seq, "embedder": self._embedder}

    async def _differing(self, store: UserStore, upkeep: bool) -> list[str]:
        there = await self.call(lambda: self.index.stamps(store.label), upkeep=upkeep)
        rows = await asyncio.to_thread(self._rows, await store.all("memories"))
        here = {row.id: row.stamp for row in rows}
        return [id_ for id_, _ in here.items() ^ there.items()]

    async def _send(self, tx: Reader, ids: list[str], upkeep: bool) -> None:
        if rows := self._rows(await tx.get("memories", ids)):
            await self.call(lambda: self.index.put(tx.label, rows), upkeep=upkeep)
        if gone := sorted(set(ids) - {row.id for row in rows}):
            await self.call(lambda: self.index.drop(tx.label, gone), upkeep=upkeep)

    def _rows(self, stored: Mapping[str, Json]) -> list[Row]:
        return [row for entry in readable(stored) if (row := self._row_of(entry))]
