"""One user's rows in the LangGraph store. No other file spells a namespace."""

import logging
import secrets
from base64 import b64encode
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any, Protocol, cast, runtime_checkable

import msgspec
from langgraph.store.base import BaseStore, GetOp, Item, PutOp, SearchOp

from ..backends.locks import locked
from ..errors import BadInput, Erased, Unavailable
from ..record import FORMAT, READABLE_FORMATS
from .head import MEMORIES, PASSAGES, Head, Json, Place, Writes
from .scope import Scope
from .shapes import fault_in

ROOT = "recollect"

PACKED_FROM = 200
"""Until a section has had this many changes, its index is quick to build and is not stored."""

_HEADS = (ROOT, "heads")
_ERASED = (ROOT, "erased")
_EVERYTHING = 2**31 - 1  # stores return ten rows by default, and page unreliably

log = logging.getLogger("recollect.memory")

OnDamage = Callable[[str], object]
"""Is told of each malformed row that a listing skips."""


@runtime_checkable
class _TextStore(Protocol):
    async def json_texts(self, namespace: tuple[str, ...]) -> dict[str, str]: ...
    async def versions(self, namespace: tuple[str, ...]) -> dict[str, str]: ...


class UserStore:
    """Reads take no lock. An empty value is a row on its way out, and is never returned.

    Every call is its own `abatch`: `aget` and `aput` share a queue in which one user's bad value
    fails other users' calls.
    """

    def __init__(
        self, base: BaseStore, scope: Scope, epoch: str | None = None, spaces: Sequence[str] = ()
    ) -> None:
        """A space and a team's playbooks are kept just as a user's memories are."""
        self.base, self.scope, self.label = base, scope, scope.label
        self.user_id, self.is_shared = scope.user, scope.user is None
        self.epoch = epoch
        """If set, writes are refused once the user has been erased."""
        self.spaces = spaces
        """The spaces that this user may read."""
        self.on_damage: OnDamage = log.warning

    @property
    def team(self) -> "UserStore":
        return UserStore(self.base, Scope(tenant=self.scope.tenant))

    def space(self, name: str) -> "UserStore":
        return UserStore(self.base, Scope(tenant=self.scope.tenant, space=name))

    @property
    def shared(self) -> list["UserStore"]:
        """The stores that are recalled together with this one."""
        return [] if self.is_shared else [self.team, *map(self.space, self.spaces)]

    def during(self, epoch: str | None) -> "UserStore":
        return UserStore(self.base, self.scope, epoch, self.spaces)

    async def in_present_epoch(self) -> "UserStore":
        head = await self.head()
        return self.during(head.epoch) if head else self

    def _namespace(self, section: str = "") -> tuple[str, ...]:
        return (ROOT, self.label, *filter(None, section.split("/")))

    async def heads(self, *labels: str) -> list[Head | None]:
        items = await self.base.abatch([GetOp(_HEADS, label, False) for label in labels])
        return [_head(item) if item else None for item in cast(list[Item | None], items)]

    async def head(self) -> Head | None:
        return (await self.heads(self.label))[0]

    async def in_order(self, now: datetime) -> datetime:
        head = await self.head()
        return head.in_order(now) if head else now

    async def in_epoch(self, epoch: str, having: Sequence[Place] = ()) -> bool:
        """Whether the user is still in that epoch, and still has those rows."""
        ops = [GetOp(_HEADS, self.label, False), *self._gets(having)]
        head, *rows = cast(list[Item | None], await self.base.abatch(ops))
        return head is not None and _head(head).epoch == epoch and all(r and r.value for r in rows)

    def _gets(self, places: Iterable[Place]) -> list[GetOp]:
        return [GetOp(self._namespace(section), key, False) for section, key in places]

    async def rows(self, places: Sequence[Place]) -> list[Json]:
        """In one round trip. A row that is missing is empty."""
        items = await self.base.abatch(self._gets(places)) if places else []
        rows = [item.value if item else {} for item in cast(list[Item | None], items)]
        # To take a thread's malformed row for missing would be to write over its transcript.
        return [
            row if row and self._is_sound(place, row, strict=place[0] == "threads") else {}
            for place, row in zip(places, rows, strict=True)
        ]

    async def get(self, section: str, keys: Iterable[str]) -> dict[str, Json]:
        places = [(section, key) for key in set(keys)]
        rows = await self.rows(places)
        return {key: row for (_, key), row in zip(places, rows, strict=True) if row}

    async def one(self, section: str, key: str) -> Json | None:
        return (await self.get(section, [key])).get(key)

    async def all(self, section: str) -> dict[str, Json]:
        stored = (await self.memories(section)).items()
        rows = {k: msgspec.json.decode(row) if isinstance(row, str) else row for k, row in stored}
        return {key: row for key, row in rows.items() if self._is_sound((section, key), row)}

    def _is_sound(self, place: Place, row: Json, *, strict: bool = False) -> bool:
        section, key = place
        if fault := fault_in(section, row):
            told = _malformed(self._namespace(section), key, fault)
            if strict:
                raise Unavailable(told)
            self.on_damage(f"{told} It was skipped.")
        return not fault

    async def memories(self, section: str = MEMORIES) -> Mapping[str, Json | str]:
        """Left as JSON text where the store offers that, which halves a cold search."""
        if not isinstance(self.base, _TextStore):
            items = await _everything(self.base, self._namespace(section))
            return {item.key: item.value for item in items if item.value}
        texts = await self.base.json_texts(self._namespace(section))
        return {key: text for key, text in texts.items() if text != "{}"}

    @property
    def has_versions(self) -> bool:
        return isinstance(self.base, _TextStore)

    async def versions(self, section: str) -> dict[str, str]:
        """For each key, a value that changes whenever anyone writes its row."""
        return await cast(_TextStore, self.base).versions(self._namespace(section))

    async def packed(self, section: str) -> bytes | None:
        """The section's packed index. Only a store that `has_versions` is given one."""
        place, key = _packed(section)
        with suppress(KeyError, msgspec.DecodeError):
            text = cast(str, (await self.memories(place))[key])
            return msgspec.json.decode(text, type=dict[str, bytes])["bytes"]
        return None

    @asynccontextmanager
    async def locked(
        self, epoch: str | None = None, *, reading: Sequence[Place] = ()
    ) -> AsyncIterator["LockedUserStore"]:
        """Take the user's lock. Never hold it across a model call.

        Name the rows that you will be `reading`, and a store may fetch them with the lock.
        """
        ahead = [GetOp(_HEADS, self.label, False), *self._gets(reading)]
        async with locked(self.base, self.label, ahead) as base:
            held = LockedUserStore(base, self.scope)
            await held.begin(epoch or self.epoch)
            yield held


class LockedUserStore(UserStore):
    """The only way to write."""

    current: Head

    async def begin(self, epoch: str | None) -> None:
        self._stored = await self.head()
        self.current = self._stored or Head(
            self.user_id, secrets.token_hex(8), tenant=self.scope.tenant, space=self.scope.space
        )
        if epoch is not None and epoch != self.current.epoch:
            raise Erased("This user was erased during the turn, so nothing of it was kept.")

    def remember_timezone(self, timezone: str) -> None:
        """It is saved with the next write."""
        self.current = msgspec.structs.replace(self.current, timezone=timezone)

    def stamp(self, now: datetime) -> datetime:
        """The time for something new, which is never before an earlier thing's.

        It is saved with the next write.
        """
        now = self.current.in_order(now)
        self.current = msgspec.structs.replace(self.current, latest=now)
        return now

    def count_forget(self) -> None:
        """It is saved with the next write."""
        self.current = msgspec.structs.replace(self.current, forgets=self.current.forgets + 1)

    async def keep_packed(self, section: str, data: bytes | None) -> None:
        await self.write({_packed(section): {"bytes": b64encode(data).decode()} if data else None})

    async def write(self, writes: Writes) -> None:
        """All or nothing, even without transactions.

        Most stores run a batch's puts as one statement, but its deletes as others. There a row is
        first emptied, in the same statement as the rest of the change, and deleted afterwards.
        """
        head = self.current.after(writes)
        for section in {s for (s, _), row in writes.items() if not row} & {MEMORIES, PASSAGES}:
            if head.of(section).seq >= PACKED_FROM:  # the packed index has what is being deleted
                writes = {**writes, _packed(section): None}
        puts = [PutOp(self._namespace(s), key, value or {}) for (s, key), value in writes.items()]
        deletes = [op._replace(value=None) for op in puts if not op.value]
        if puts and head != self._stored:
            puts.append(PutOp(_HEADS, self.label, msgspec.json.decode(msgspec.json.encode(head))))
        if getattr(self.base, "atomic_deletes", False):
            puts, deletes = [*deletes, *(op for op in puts if op.value)], []
        for batch in filter(None, (puts, deletes)):
            await self.base.abatch(batch)
            self.current = self._stored = head

    async def clear(self, section: str = "") -> None:
        """Delete a section, or else every row. The head goes last, so this can be resumed."""
        items = await _everything(self.base, self._namespace(section))
        ops = [PutOp(item.namespace, item.key, None) for item in items]
        for start in range(0, len(ops), 500):
            await self.base.abatch(ops[start : start + 500])
        if not section:
            await self.base.abatch([PutOp(_HEADS, self.label, None)])


async def every_store(
    base: BaseStore, tenant: str | None = None, on_damage: OnDamage = log.warning
) -> list[UserStore]:
    """Of one tenant, or of all. Each is in its present epoch, and playbooks come first."""
    heads = _sound_heads(await _everything(base, _HEADS), on_damage)
    heads.sort(key=lambda head: (head.tenant, head.user or "", head.space))
    return [
        UserStore(base, Scope(head.user, head.tenant, head.space), head.epoch)
        for head in heads
        if tenant in {None, head.tenant}
    ]


async def heads_with_a_queue(base: BaseStore) -> list[Head]:
    search = SearchOp(_HEADS, {"queue": "waiting"}, limit=_EVERYTHING, refresh_ttl=False)
    return _sound_heads(cast(list[Item], (await base.abatch([search]))[0]), log.warning)


async def users(base: BaseStore, tenant: str | None = None) -> list[str]:
    return [store.user_id for store in await every_store(base, tenant) if store.user_id]


async def erasures(store: BaseStore) -> dict[str, Json]:
    """What `tidy` must check of each erased user, by label. It holds hashes only."""
    return {item.key: item.value for item in await _everything(store, _ERASED)}


async def note_erasure(store: BaseStore, label: str, note: Mapping[str, Any] | None) -> None:
    delete = PutOp(_ERASED, label, None)  # a full Redis takes only a batch that deletes something
    put = delete._replace(value={"format": FORMAT, **note} if note else None)
    await store.abatch([delete, put])


async def _everything(store: BaseStore, namespace: tuple[str, ...]) -> list[Item]:
    found = await store.abatch([SearchOp(namespace, limit=_EVERYTHING, refresh_ttl=False)])
    return cast(list[Item], found[0])


def _packed(section: str) -> Place:
    return f"packed/{section}", "index"


def _head(item: Item) -> Head:
    format_ = item.value.get("format")
    if isinstance(format_, int) and format_ > max(READABLE_FORMATS):
        raise BadInput("This database was written by a later version of Recollect. Upgrade.")
    try:
        return msgspec.convert({**item.value, "format": format_}, Head)
    except msgspec.ValidationError as error:
        raise Unavailable(_malformed(_HEADS, item.key, str(error))) from None


def _sound_heads(items: list[Item], on_damage: OnDamage) -> list[Head]:
    heads = []
    for item in items:
        try:
            heads.append(_head(item))
        except Unavailable as error:
            on_damage(f"{error} It was skipped.")
    return heads


def _malformed(namespace: tuple[str, ...], key: str, fault: str) -> str:
    return f"The stored row {key} in {'.'.join(namespace)} is malformed: {fault}."
