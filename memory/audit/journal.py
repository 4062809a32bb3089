"""Reading the journal, and recording in it who has used someone else's data."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from langgraph.store.base import BaseStore
from msgspec import to_builtins

from ..errors import BadInput, Erased
from ..storage.audit import ACTOR, JOURNAL_LIMIT
from ..storage.head import Json
from ..storage.rows import JOURNAL
from ..storage.user_store import UserStore, every_store, past_erasures

_MAX_PAGE = 1000


async def note_access(store: UserStore, now: datetime, action: str, what: str) -> None:
    if ACTOR.get() in {"", "self"}:
        return
    present = await store.in_present_epoch()
    with suppress(Erased):
        if present.epoch:  # a write would create the user
            async with present.transaction() as tx:
                tx.journal(now, action, ACTOR.get(), what=what)


async def user_changes(store: UserStore, since: datetime | None, limit: int) -> Json:
    _check(since, limit)
    entries, dropped = await _entries(store, since)
    erasures = await past_erasures(store.base, store.scope.tenant, store.label)
    return _page([*entries, *map(to_builtins, erasures)], since, limit, dropped)


async def tenant_changes(base: BaseStore, tenant: str, since: datetime | None, limit: int) -> Json:
    """Each entry also names its `user` or `space`, unless it records an erasure."""
    _check(since, limit)
    found = [to_builtins(entry) for entry in await past_erasures(base, tenant)]
    any_dropped = False
    for store in await every_store(base, tenant):
        entries, dropped = await _entries(store, since)
        found += [{**e, "user": store.user_id or "", "space": store.scope.space} for e in entries]
        any_dropped |= dropped
    return _page(found, since, limit, any_dropped)


async def _entries(store: UserStore, since: datetime | None) -> tuple[list[Json], bool]:
    """Read a journal, and say whether entries from `since` on have been dropped."""
    head = await store.head()
    if head is None or head.journal_at is None or (since and head.journal_at < since):
        return [], False
    entries = [entry for _, entry in sorted((await store.read_all(JOURNAL)).items())]
    dropped = head.journal_seq > JOURNAL_LIMIT and (since is None or since < entries[0].at)
    return list(map(to_builtins, entries)), dropped


def _page(entries: Sequence[Json], since: datetime | None, limit: int, dropped: bool) -> Json:
    """Cut one page. It never ends between entries of the same time, so `next` repeats none."""
    dated = sorted(((datetime.fromisoformat(e["at"]), e) for e in entries), key=lambda p: p[0])
    dated = [(at, entry) for at, entry in dated if since is None or at >= since]
    while limit < len(dated) and dated[limit][0] == dated[limit - 1][0]:
        limit += 1
    following = dated[limit][0] if limit < len(dated) else None
    return {"entries": [entry for _, entry in dated[:limit]], "next": following, "dropped": dropped}


def _check(since: datetime | None, limit: int) -> None:
    if since is not None and not (isinstance(since, datetime) and since.tzinfo):
        raise BadInput("`since` must be a datetime with a time zone, such as 2026-01-01T00:00Z.")
    if not 1 <= limit <= _MAX_PAGE:
        raise BadInput(f"The limit must be from 1 to {_MAX_PAGE:,}.")
