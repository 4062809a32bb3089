"""Reading one user's rows from the LangGraph store. Reads take no lock."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Protocol, cast, runtime_checkable

import msgspec
from langgraph.store.base import BaseStore, GetOp, Item, SearchOp

from ..errors import BadInput, Unavailable
from ..record import READABLE_FORMATS, Memory
from .head import MEMORIES, Head, Json, Place
from .pending import PendingMessage
from .rows import PENDING, THREADS, USES, Row, Table, ThreadRow, entries_of, entry_key
from .scope import Scope, key_of

ROOT = "recollect"  # the first part of every stored key, so changing it would hide all stored data
HEADS = (ROOT, "heads")
_NO_LIMIT = 2**31 - 1  # stores return ten rows by default, and their paging is unreliable

log = logging.getLogger("recollect.memory")

OnDamage = Callable[[str], object]
"""A function that is given a warning for each damaged row that is skipped."""


@runtime_checkable
class _TextStore(Protocol):
    async def json_texts(self, namespace: tuple[str, ...]) -> dict[str, str]: ...
    async def versions(self, namespace: tuple[str, ...]) -> dict[str, str]: ...


class Reader:
    """A row with an empty value is being deleted, and is never returned.

    Every call uses `abatch`, because `aget` and `aput` share a queue in which one user's bad value
    fails other users' calls.
    """

    def __init__(self, base: BaseStore, scope: Scope) -> None:
        self.base, self.scope, self.label = base, scope, scope.label
        self.user_id, self.is_shared = scope.user, scope.user is None
        self.on_damage: OnDamage = log.warning

    async def head(self) -> Head | None:
        return (await self.heads(self.label))[0]

    async def heads(self, *labels: str) -> list[Head | None]:
        items = await self.base.abatch([GetOp(HEADS, label, False) for label in labels])
        return [decode_head(item) if item else None for item in cast(list[Item | None], items)]

    async def head_and_thread(self, thread_id: str) -> tuple[Head | None, bool]:
        """Read the head, and whether the user has that thread, in one round trip."""
        ops = [GetOp(HEADS, self.label, False), *self._gets([THREADS.at(key_of(thread_id))])]
        head, thread = cast(list[Item | None], await self.base.abatch(ops))
        return decode_head(head) if head else None, bool(thread and thread.value)

    async def monotonic_timestamp(self, now: datetime) -> datetime:
        head = await self.head()
        return head.monotonic_timestamp(now) if head else now

    # Typed rows

    async def read(self, table: Table[Row], key: str) -> Row | None:
        return (await self.read_many(table, [key])).get(key)

    async def read_many(self, table: Table[Row], keys: Iterable[str]) -> dict[str, Row]:
        return self.decode(table, await self.get(table.section, keys), strict=table.strict)

    async def read_all(self, table: Table[Row]) -> dict[str, Row]:
        return self.decode(table, await self.all(table.section))

    def decode(
        self, table: Table[Row], rows: Mapping[str, Json], *, strict: bool = False
    ) -> dict[str, Row]:
        """Convert rows to the table's type. A damaged one is skipped, or if `strict` it raises."""
        decoded = {}
        for key, row in rows.items():
            try:
                if row:
                    decoded[key] = msgspec.convert(row, table.row_type)
            except msgspec.ValidationError as error:
                message = _malformed(self._namespace(table.section), key, error)
                if strict:
                    raise Unavailable(message) from None
                self.on_damage(f"{message} It was skipped.")
        return decoded

    async def thread(self, thread_id: str) -> ThreadRow | None:
        return await self.read(THREADS, key_of(thread_id))

    async def threads(self) -> list[ThreadRow]:
        """List the user's threads, the most recent first."""
        rows = (await self.read_all(THREADS)).values()
        return sorted(rows, key=lambda row: datetime.fromisoformat(row.updated_at), reverse=True)

    async def transcript(self, thread_id: str, *, with_expired: bool = False) -> list[Json]:
        """Read a thread's entries. An expired one has no text, and only keeps the numbering."""
        entries = sorted((await self.read_all(entries_of(thread_id))).items())
        return [entry for _, entry in entries if with_expired or not entry.get("expired")]

    async def entries_before(
        self, message: PendingMessage, limit: int
    ) -> tuple[ThreadRow | None, list[Json]]:
        """Read a logged message's thread and the entries just before it, in one round trip."""
        key, table = key_of(message.thread), entries_of(message.thread)
        numbers = range(max(message.order - limit, 1), message.order)
        row, *entries = await self.rows([THREADS.at(key), *map(table.at, map(entry_key, numbers))])
        entries = [entry for entry in entries if entry and not entry.get("expired")]
        return self.decode(THREADS, {key: row}, strict=True).get(key), entries

    async def pending(self) -> list[PendingMessage]:
        """List the queued messages, failed ones included, in the order that they were sent."""
        return sorted((await self.read_all(PENDING)).values(), key=lambda m: (m.at, m.order))

    async def with_last_use(self, memories: list[Memory]) -> list[Memory]:
        """Fill in each memory's `last_used_at`."""
        if len(memories) == 1:
            uses = await self.read_many(USES, [memories[0].id])
        else:
            uses = await self.read_all(USES)
        return [m.changed(last_used_at=uses[m.id].at) if m.id in uses else m for m in memories]

    # Rows as JSON, for memories and passages, and for reading several tables at once

    async def rows(self, places: Sequence[Place]) -> list[Json]:
        """Read rows in one round trip. A missing row is an empty dict."""
        items = await self.base.abatch(self._gets(places)) if places else []
        return [item.value if item else {} for item in cast(list[Item | None], items)]

    async def get(self, section: str, keys: Iterable[str]) -> dict[str, Json]:
        places = [(section, key) for key in set(keys)]
        rows = await self.rows(places)
        return {key: row for (_, key), row in zip(places, rows, strict=True) if row}

    async def all(self, section: str) -> dict[str, Json]:
        stored = (await self.memories(section)).items()
        return {k: msgspec.json.decode(row) if isinstance(row, str) else row for k, row in stored}

    async def memories(self, section: str = MEMORIES) -> Mapping[str, Json | str]:
        """Read a whole section, as JSON text if the store offers that, which is twice as fast."""
        if not isinstance(self.base, _TextStore):
            items = await search_all(self.base, self._namespace(section))
            return {item.key: item.value for item in items if item.value}
        texts = await self.base.json_texts(self._namespace(section))
        return {key: text for key, text in texts.items() if text != "{}"}

    async def held_memories(self) -> dict[str, Json]:
        """Read the memories that wait for review. The database picks them out."""
        items = await search_all(self.base, self._namespace(MEMORIES), {"status": "held"})
        return {item.key: item.value for item in items}

    @property
    def has_versions(self) -> bool:
        return isinstance(self.base, _TextStore)

    async def versions(self, section: str) -> dict[str, str]:
        """For each key, return a value that changes whenever anyone writes its row."""
        return await cast(_TextStore, self.base).versions(self._namespace(section))

    async def packed(self, section: str) -> bytes | None:
        """Read the section's packed index. Only a store that `has_versions` is given one."""
        place, key = packed_place(section)
        with suppress(KeyError, msgspec.DecodeError):
            text = cast(str, (await self.memories(place))[key])
            return msgspec.json.decode(text, type=dict[str, bytes])["bytes"]
        return None

    def _namespace(self, section: str = "") -> tuple[str, ...]:
        return (ROOT, self.label, *filter(None, section.split("/")))

    def _gets(self, places: Iterable[Place]) -> list[GetOp]:
        return [GetOp(self._namespace(section), key, False) for section, key in places]


async def search_all(
    base: BaseStore, namespace: tuple[str, ...], where: Json | None = None
) -> list[Item]:
    found = await base.abatch([SearchOp(namespace, where, limit=_NO_LIMIT, refresh_ttl=False)])
    return cast(list[Item], found[0])


def packed_place(section: str) -> Place:
    return f"packed/{section}", "index"


def decode_head(item: Item) -> Head:
    format_ = item.value.get("format")
    if isinstance(format_, int) and format_ > max(READABLE_FORMATS):
        raise BadInput("This database was written by a later version of Recollect. Upgrade.")
    try:
        return msgspec.convert({**item.value, "format": format_}, Head)
    except msgspec.ValidationError as error:
        raise Unavailable(_malformed(HEADS, item.key, error)) from None


def _malformed(namespace: tuple[str, ...], key: str, error: Exception) -> str:
    return f"The stored row {key} in {'.'.join(namespace)} is malformed: {error}."
