"""A user's head: one small row that every write updates, and that every search reads."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from ..record import FORMAT, Moment

MEMORIES, PASSAGES = "memories", "passages"
"""The sections that are searched. Each has an index, and a log of changes in the head."""

Json = dict[str, Any]
Place = tuple[str, str]
"""A row's section and key."""
Writes = dict[Place, Json | None]
"""Each row's new value, or None to delete it."""

_LOGGED_CHANGES = 64
_MAX_SKEW = timedelta(minutes=5)  # a clock that was further ahead is wrong, and is not followed

OVERVIEW = "overview"
"""The key under which the rebuilding of a dropped overview is scheduled."""


class Overview(msgspec.Struct, frozen=True):
    """What reflection last wrote about the user. Every recall needs it, so it is in the head."""

    lines: tuple[str, ...]
    at: Moment


class Due(msgspec.Struct, frozen=True):
    """When a thread should be reflected on."""

    at: Moment | None = None
    """None for at once."""
    exchanges: int = 0
    failures: int = 0

    def by(self, now: datetime) -> bool:
        return self.at is None or self.at <= now


class Head(msgspec.Struct, frozen=True):
    """Tells a cached index whether it is fresh, and the worker whether the user has a queue."""

    user: str | None
    epoch: str
    """A random value that changes when the user is erased, so that earlier work is refused."""
    seq: int = 0
    changes: tuple[str, ...] = ()
    """The ids of the last memories changed, one for each step of `seq`."""
    timezone: str = ""
    """The zone that the user last gave, such as "Asia/Shanghai"."""
    tenant: str = ""
    space: str = ""
    passage_seq: int = 0
    passage_changes: tuple[str, ...] = ()
    queued: tuple[str, ...] = ()
    """The ids of the pending messages, whose passages wait until they have been checked."""
    forgets: int = 0
    """How many writes have forgotten something."""
    latest: Moment | None = None
    """The time given to the last message queued, or change made, by any replica."""
    due: dict[str, Moment] = {}
    """When each pending message was sent, unless it is out of attempts."""
    paused: dict[str, Moment] = {}
    """When each thread began to wait for an operator, by the key of its row."""
    queue: str = "empty"
    """Either "empty" or "waiting", so that the database can filter for heads with a queue."""
    overview: Overview | None = None
    borrowing: tuple[str, ...] = ()
    """The passages whose gists repeat something from outside their call's exchanges."""
    removals: int = 0
    """How many writes have removed something that reflection may have read."""
    reflections: dict[str, Due] = {}
    """The schedule, by the hash of each thread that has unread exchanges."""
    reflection: str = "none"
    """Either "none" or "waiting", so that the database can filter for heads with a schedule."""
    journal_seq: int = 0
    """How many entries the journal has ever had."""
    journal_at: Moment | None = None
    """The time of the journal's last entry."""
    expiries_until: Moment | None = None
    """The time up to which memories' expiries are in the journal."""
    usage_day: str = ""
    usage: dict[str, tuple[int, int, int]] = {}
    """That day's calls, input tokens and output tokens, by job. Earlier days have rows."""
    format: int = FORMAT

    def of(self, section: str) -> "Head":
        """Return the head with that section's `seq` and `changes`."""
        if section == MEMORIES:
            return self
        return msgspec.structs.replace(self, seq=self.passage_seq, changes=self.passage_changes)

    def after(self, writes: Writes) -> "Head":
        """Return the head as it will be once these rows are written."""
        memories = [key for section, key in writes if section == MEMORIES]
        passages = [key for section, key in writes if section == PASSAGES]
        queued = dict.fromkeys(self.queued, True)
        queued |= {key: bool(row) for (section, key), row in writes.items() if section == "pending"}
        due = {key: at for key, at in self.due.items() if ("pending", key) not in writes}
        for (section, key), row in writes.items():
            if section == "pending" and row and not row.get("failed"):
                due[key] = msgspec.convert(row["at"], datetime)
        paused = {key: at for key, at in self.paused.items() if ("threads", key) not in writes}
        for (section, key), row in writes.items():
            pause = row.get("pause") if section == "threads" and row else None
            if pause and pause["for_operator"]:
                paused[key] = msgspec.convert(pause["at"], datetime)
        return msgspec.structs.replace(
            self,
            due=due,
            paused=paused,
            queue="waiting" if any(queued.values()) else "empty",
            reflection="waiting" if self.reflections else "none",
            format=FORMAT,  # so that a replica of an earlier release stops, and loses nothing
            seq=self.seq + len(memories),
            changes=(*self.changes, *memories)[-_LOGGED_CHANGES:],
            passage_seq=self.passage_seq + len(passages),
            passage_changes=(*self.passage_changes, *passages)[-_LOGGED_CHANGES:],
            queued=tuple(key for key, waits in queued.items() if waits),
        )

    def monotonic_timestamp(self, now: datetime) -> datetime:
        """Return `now`, or just after `latest` if that came from a clock that runs ahead."""
        if self.latest and now < self.latest < now + _MAX_SKEW:
            return (self.latest + timedelta(microseconds=1)).astimezone(now.tzinfo)
        return now

    def changed_since(self, seq: int) -> Sequence[str] | None:
        """List the ids that changed after `seq`, or None if the log is too short for that."""
        behind = self.seq - seq
        return (
            self.changes[len(self.changes) - behind :] if 0 <= behind <= len(self.changes) else None
        )
