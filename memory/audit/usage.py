"""Summing the tokens that model calls used, by user and by job."""

from collections import Counter
from collections.abc import Iterable
from datetime import date

from ..errors import BadInput
from ..storage.head import Json
from ..storage.rows import USAGE
from ..storage.user_store import UserStore

_COLUMNS = ("calls", "input_tokens", "output_tokens")


async def usage(stores: Iterable[UserStore], since: date | None, until: date | None) -> Json:
    """Return the totals by job for each of the `users`, and in `total`. Days are in UTC."""
    if since and until and since > until:
        raise BadInput("`since` is after `until`.")
    users: dict[str, dict[str, Counter[str]]] = {}
    total: dict[str, Counter[str]] = {}
    for store in stores:
        head = await store.head()
        if head is None or not head.usage_day:
            continue
        for day, jobs in (await store.read_all(USAGE) | {head.usage_day: head.usage}).items():
            if (since or date.min) <= date.fromisoformat(day) <= (until or date.max):
                for job, counts in jobs.items():
                    for sums in (users.setdefault(store.user_id or "", {}), total):
                        sums.setdefault(job, Counter()).update(
                            dict(zip(_COLUMNS, counts, strict=True))
                        )
    return {"total": _plain(total), "users": {user: _plain(jobs) for user, jobs in users.items()}}


def _plain(jobs: dict[str, Counter[str]]) -> Json:
    return {job: {name: sums[name] for name in _COLUMNS} for job, sums in sorted(jobs.items())}
