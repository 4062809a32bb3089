"""When each memory was last recalled. It is kept beside the record, so no index goes stale."""

from collections.abc import Iterable
from datetime import datetime

from ..record import FORMAT, Memory
from .head import Writes
from .user_store import UserStore


def note_use(ids: Iterable[str], at: datetime) -> Writes:
    return {("used", id_): {"format": FORMAT, "at": at.isoformat()} for id_ in ids}


async def with_last_use(store: UserStore, memories: list[Memory]) -> list[Memory]:
    if len(memories) == 1:
        used = await store.get("used", [memories[0].id])
    else:
        used = await store.all("used")
    return [
        m.changed(last_used_at=datetime.fromisoformat(used[m.id]["at"])) if m.id in used else m
        for m in memories
    ]
