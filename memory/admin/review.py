"""What waits for a person: held memories, failed writes, and turns that need an operator."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from cachetools import LRUCache
from langgraph.store.base import BaseStore

from ..errors import NotFound
from ..record import decode, readable
from ..storage.head import MEMORIES, Head, Json
from ..storage.rows import PENDING, THREADS
from ..storage.user_store import UserStore, heads_with_a_queue
from ..writing.checks import Checks

_HEADS_AT_ONCE = 500  # a database limits the size of one statement
_SECTIONS = {"held": MEMORIES, "failed": PENDING.section, "paused": THREADS.section}


class _Item(NamedTuple):
    at: datetime
    type: str
    id: str


class _Scan(NamedTuple):
    seq: int
    held: dict[str, _Item]
    had_pending: bool
    """A head does not list the messages that format 1 queued."""


# The last scan of each user, by epoch, so that only what has changed is read again. It has no text.
_scans = LRUCache[str, _Scan](100_000)


async def review_queue(
    stores: list[UserStore], checks: Checks, *, type_: str, limit: int, offset: int
) -> Json:
    """How many are `held`, `failed` and `paused`, and one page of `items`, the oldest first."""
    waiting: list[tuple[_Item, UserStore]] = []
    for start in range(0, len(stores), _HEADS_AT_ONCE):
        some = stores[start : start + _HEADS_AT_ONCE]
        for store, head in zip(some, await some[0].heads(*(s.label for s in some)), strict=True):
            if head:
                waiting += [(item, store) for item in await _waiting(store, head)]
    waiting.sort(key=lambda pair: pair[0])
    chosen = [(item, store) for item, store in waiting if type_ in {"", item.type}]
    shown = [await _shown(item, store, checks) for item, store in chosen[offset : offset + limit]]
    counts = Counter(item.type for item, _ in waiting)
    return {**{name: counts[name] for name in _SECTIONS}, "items": list(filter(None, shown))}


async def measure_queue(base: BaseStore, now: datetime) -> dict[str, float]:
    """Measure the queue with one search, which reads only the users who have messages in it."""
    heads = await heads_with_a_queue(base)
    due = [at for head in heads for at in head.due.values()]
    return {
        "waiting": len(due),
        "failed": sum(len(head.queued) for head in heads) - len(due),
        "oldest_seconds": max(0, (now - min(due, default=now)).total_seconds()),
    }


async def discard_failed(store: UserStore, id_: str) -> None:
    """Give up on a message. It stays in its transcript, and is never recalled."""
    async with store.transaction() as tx:
        if not await tx.read(PENDING, id_):
            raise NotFound(f"There is no failed write with the id {id_[:40]!r}.")
        tx.delete_passages([id_])  # no extractor has checked its words
        tx.delete_pending(id_)


async def _waiting(store: UserStore, head: Head) -> list[_Item]:
    scan = _scans.get(head.epoch)
    queued = await store.pending() if not scan or scan.had_pending or head.queued else []
    if scan and (changed := head.changed_since(scan.seq)) is not None:
        rows = await store.get(MEMORIES, changed)
        held = {id_: item for id_, item in scan.held.items() if id_ not in changed}
    else:
        rows, held = await store.held_memories(), {}
    memories = [entry.memory for entry in readable(rows)]
    held |= {m.id: _Item(m.last_said_at, "held", m.id) for m in memories if m.status == "held"}
    _scans[head.epoch] = _Scan(head.seq, held, bool(queued))
    failed = [_Item(message.at, "failed", message.id) for message in queued if message.error]
    paused = [_Item(at, "paused", key) for key, at in head.paused.items()]
    return [*held.values(), *failed, *paused]


async def _shown(item: _Item, store: UserStore, checks: Checks) -> Json | None:
    """Read what an item's card shows. Returns None if someone has just dealt with it."""
    [row] = await store.rows([(_SECTIONS[item.type], item.id)])
    if not row:
        return None
    shown = {**item._asdict(), "user": store.user_id or "", "space": store.scope.space}
    if item.type == "paused":
        return {**shown, "text": row["title"], "thread": row["id"]}
    if item.type == "failed":
        defaults = {"text": "", "error": "", "attempts": 0, "outages": 0, "failed": False}
        return shown | {name: row.get(name, default) for name, default in defaults.items()}
    memory = decode(row).memory
    fields = ("text", "data", "quote", "held_because", "version")
    shown |= {name: getattr(memory, name) for name in fields}
    return {**shown, "needs_operator": checks.needs_operator(memory)}
