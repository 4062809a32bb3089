"""One user's part of the LangGraph store, and finding the users that the store has."""

import logging
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from langgraph.store.base import BaseStore, GetOp, Item, PutOp

from ..backends.locks import locked
from ..errors import Erased, Unavailable
from ..record import FORMAT
from .audit import JournalEntry
from .head import Head, Json, Place
from .reader import HEADS, ROOT, OnDamage, Reader, decode_head, search_all
from .rows import to_json
from .scope import Scope
from .transaction import Transaction

_ERASED = (ROOT, "erased")
_PAST_ERASURES = (ROOT, "erasures")

log = logging.getLogger("recollect.memory")


class UserStore(Reader):
    """A space and a team's playbooks are stored in the same way as a user's memories."""

    def __init__(
        self, base: BaseStore, scope: Scope, epoch: str | None = None, spaces: Sequence[str] = ()
    ) -> None:
        super().__init__(base, scope)
        self.epoch = epoch
        """If set, writes are refused once the user has been erased."""
        self.spaces = spaces
        """The spaces that this user may read."""

    @classmethod
    def of(cls, base: BaseStore, head: Head) -> "UserStore":
        return cls(base, Scope(head.user, head.tenant, head.space), head.epoch)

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
        """Return the same store, which refuses writes unless the user is still in `epoch`."""
        return UserStore(self.base, self.scope, epoch, self.spaces)

    async def in_present_epoch(self) -> "UserStore":
        """Return the same store, which refuses writes if the user is erased from now on."""
        head = await self.head()
        return self.during(head.epoch) if head else self

    @asynccontextmanager
    async def transaction(self, *, reading: Sequence[Place] = ()) -> AsyncIterator[Transaction]:
        """Take the user's lock, check for an erasure, and commit when the block ends.

        Never call a model inside it. A store may fetch the rows in `reading` with the lock.
        """
        ahead = [GetOp(HEADS, self.label, False), *self._gets(reading)]
        async with locked(self.base, self.label, ahead) as base:
            tx = Transaction(base, self.base, self.scope, await Reader(base, self.scope).head())
            if self.epoch not in {None, tx.current.epoch}:
                raise Erased("This user was erased during the turn, so nothing of it was kept.")
            yield tx
            await tx.commit()
        for callback in tx.after_commit:
            await callback()


async def every_store(
    base: BaseStore, tenant: str | None = None, on_damage: OnDamage = log.warning
) -> list[UserStore]:
    """List the stores of one tenant, or of all, each in its present epoch. Playbooks come first."""
    where = {"tenant": tenant} if tenant else None  # a head of format 1 has no such field
    heads = _readable_heads(await search_all(base, HEADS, where), on_damage)
    heads.sort(key=lambda head: (head.tenant, head.user or "", head.space))
    return [UserStore.of(base, head) for head in heads if tenant in {None, head.tenant}]


async def heads_with_a_queue(base: BaseStore) -> list[Head]:
    return _readable_heads(await search_all(base, HEADS, {"queue": "waiting"}), log.warning)


async def heads_with_a_reflection(base: BaseStore) -> list[Head]:
    return _readable_heads(await search_all(base, HEADS, {"reflection": "waiting"}), log.warning)


async def users(base: BaseStore, tenant: str | None = None) -> list[str]:
    return [store.user_id for store in await every_store(base, tenant) if store.user_id]


async def erasures(store: BaseStore) -> dict[str, Json]:
    """Read what `tidy` must check for each erased user, by label. It holds only hashes."""
    return {item.key: item.value for item in await search_all(store, _ERASED)}


async def erasure_of(store: BaseStore, label: str) -> Json:
    [item] = await store.abatch([GetOp(_ERASED, label, False)])
    return item.value if isinstance(item, Item) else {}


async def note_erasure(store: BaseStore, label: str, note: Mapping[str, Any] | None) -> None:
    delete = PutOp(_ERASED, label, None)  # a full Redis accepts only a batch that deletes something
    put = delete._replace(value={"format": FORMAT, **note} if note else None)
    await store.abatch([delete, put])


async def record_erasure(base: BaseStore, scope: Scope, entry: JournalEntry) -> None:
    """Store the one entry that an erasure leaves of a journal."""
    delete = PutOp((*_PAST_ERASURES, Scope(tenant=scope.tenant).label), scope.label, None)
    await base.abatch([delete, delete._replace(value=to_json(entry))])


async def past_erasures(base: BaseStore, tenant: str, label: str = "") -> list[JournalEntry]:
    """Read what erasures have left of a tenant's journals, or of one of them."""
    namespace = (*_PAST_ERASURES, Scope(tenant=tenant).label)
    if label:
        items = await base.abatch([GetOp(namespace, label, False)])
    else:
        items = list(await search_all(base, namespace))
    return [msgspec.convert(item.value, JournalEntry) for item in items if isinstance(item, Item)]


def _readable_heads(items: list[Item], on_damage: OnDamage) -> list[Head]:
    heads = []
    for item in items:
        try:
            heads.append(decode_head(item))
        except Unavailable as error:
            on_damage(f"{error} It was skipped.")
    return heads
