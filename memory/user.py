"""One user's long-term memory: what the CLI, the web routes, tools and nodes all go through."""

import builtins
import dataclasses
import logging
import uuid
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import date, datetime

from langgraph.store.base import BaseStore

from .errors import BadInput
from .language.text import MAX_MESSAGE, checked, checked_id, fold
from .proposals import Proposal, Relation
from .recall.hit import Hit
from .recall.index import Index
from .recall.search import search
from .record import Event, Memory
from .storage.pending import PendingMessage
from .storage.user_store import UserStore
from .system import MemorySystem
from .writing.checks import check_text, review_reason, to_memory
from .writing.commit import drafting
from .writing.evidence import Evidence
from .writing.reconcile import Change, Draft

STATUSES = ("current", "held", "replaced", "archived", "expired", "all")

log = logging.getLogger("recollect.memory")


@dataclass(frozen=True)
class Origin:
    """Where a repository's writes come from."""

    epoch: str | None = None
    """If given, writes are refused once the user has been erased."""
    said: PendingMessage | None = None
    source: str = "manual"
    remember: bool = True
    """If false, writes are discarded."""
    changes: list[Change] = dataclasses.field(default_factory=list)
    """Collects what was written, for the turn to show."""


class UserMemory:
    """No method can reach another user's data."""

    def __init__(
        self, system: MemorySystem, store: BaseStore, user_id: str, origin: Origin | None = None
    ) -> None:
        self.system, self.user_id, self.origin = system, user_id, origin or Origin()
        self.shelf = UserStore(store, checked_id(user_id, "user id"))

    async def search(self, query: str, *, limit: int = 10) -> builtins.list[Hit]:
        """The best `limit` memories and playbooks, best first, with no relevance floor."""
        if limit < 1:
            raise BadInput("The limit must be at least 1.")
        query = checked(query, "query", MAX_MESSAGE)
        found = await search(self.system, self.shelf, query, limit=limit)
        for warning in found.warnings:
            log.warning("%s", warning)
        return found.hits

    async def list(
        self, *, kind: str | None = None, status: str = "current"
    ) -> builtins.list[Memory]:
        """Oldest first. The kind "procedure" lists the team's playbooks."""
        if status not in STATUSES:
            raise BadInput(f"Unknown status {status[:40]!r}. Choose from {', '.join(STATUSES)}.")
        shelf = UserStore(self.shelf.store, None) if kind == "procedure" else self.shelf
        now, memories = self.system.clock(), (await self._index(shelf)).memories.values()
        chosen = [
            memory
            for memory in memories
            if kind in {None, memory.kind}
            and status in {"all", "expired" if memory.expired(now) else memory.status}
        ]
        if kind and not chosen:
            self._check_kind(kind)
        chosen.sort(key=lambda memory: (memory.said_at, memory.stored_at, memory.id))
        return _with_use(chosen, await self.shelf.all("used"))

    async def get(self, id_: str) -> Memory:
        memory = Draft(await self._index(self.shelf), self.system.clock()).get(id_)
        return _with_use([memory], await self.shelf.get("used", [id_]))[0]

    async def history(self, id_: str) -> builtins.list[tuple[Event, Memory]]:
        """All that happened to a memory and its other versions, in order, as each then read."""
        draft = Draft(await self._index(self.shelf), self.system.clock())
        versions = draft.ancestry(draft.successor(draft.get(id_)))
        steps = []
        for memory in versions:
            for event in reversed(memory.events):
                steps.append((event, memory))
                memory = memory.changed(text=event.was or memory.text)
        return sorted(reversed(steps), key=lambda step: step[0].at)

    async def add(
        self,
        text: str,
        *,
        kind: str = "fact",
        field: str | None = None,
        importance: float = 0.5,
        pinned: bool = False,
        routine: bool = False,
        until: date | None = None,
        entities: Sequence[str] = (),
        relations: Iterable[tuple[str, str, str]] = (),
        replaces: Sequence[str] = (),
        review: bool = False,
    ) -> Memory:
        """Store a memory on the caller's authority. A repeat confirms the one that exists.

        Pass `review=True` for words that an end user chose, so that doubtful ones are held.
        """
        self._check_kind(kind)
        if bool(self.system.kinds[kind].fields) != bool(field):
            raise BadInput(f"A {kind} memory {'has no' if field else 'needs a'} field.")
        if not 0 <= importance <= 1:
            raise BadInput("The importance must be between 0 and 1.")
        proposal = Proposal(
            text=check_text(text),
            kind=kind,
            field=field,
            importance=importance,
            pinned=pinned,
            routine=routine,
            until=until,
            entities=[*entities],
            relations=[Relation(subject=s, relation=r, object=o) for s, r, o in relations],
            replaces=[*replaces],
        )
        said = self.origin.said or PendingMessage(
            text="", thread="", message="", at=self.system.clock()
        )
        memory = to_memory(self.system, proposal, Evidence(said), self.origin.source, review=review)
        if not self.origin.said:  # with no message behind it, each call is a new statement
            memory = memory.changed(id=uuid.uuid4().hex[:16])
        async with self.drafting([memory.text]) as draft:
            return draft.get(draft.admit(memory)["id"])

    async def edit(
        self, id_: str, text: str | None = None, *, pinned: bool | None = None, review: bool = False
    ) -> Memory:
        """Correct a memory's text, or pin it. Its id stays, and its history keeps the old text."""
        text = None if text is None else check_text(text)
        async with self.drafting(filter(None, [text])) as draft:
            memory = draft.get(id_)
            if pinned is not None and pinned != memory.pinned:
                event = Event(draft.now, "pinned" if pinned else "unpinned", "manual")
                until = None if pinned else memory.valid_until
                memory = draft.put(memory.changed(event, pinned=pinned, valid_until=until))
            if text is None or text == memory.text:
                return memory
            edited = _reworded(memory, text, draft.now)
            if review and (why := review_reason(self.system, text)):
                if memory.status != "held":  # it stands, unchanged, until its rival is approved
                    rival = {"id": uuid.uuid4().hex[:16], "replaces": (id_,), "replaced_by": None}
                    edited = edited.changed(None, events=edited.events[-1:], **rival)
                edited = edited.changed(status="held", held_because=why)
            return draft.put(edited)

    async def forget(self, id_: str) -> None:
        """Remove a memory with its history. The thread's own transcript remains."""
        async with self.drafting() as draft:
            draft.forget(id_)

    async def restore(self, id_: str) -> Memory:
        """Make a replaced, archived or expired memory current again."""
        async with self.drafting() as draft:
            return draft.restore(id_)

    async def approve(self, id_: str) -> Memory:
        async with self.drafting() as draft:
            return draft.approve(id_)

    async def reject(self, id_: str) -> None:
        async with self.drafting() as draft:
            draft.forget(draft.held(id_).id)

    @asynccontextmanager
    async def drafting(
        self, texts: Iterable[str] = (), *, settles: str | None = None
    ) -> AsyncIterator[Draft]:
        """For the rest of `memory/`: one atomic change, in which `texts` are the new texts."""
        if not self.origin.remember:
            yield Draft(await self._index(self.shelf), self.system.clock())
            return
        vectors = await self.system.vectors(texts)
        async with drafting(
            self.system, self.shelf, vectors=vectors, epoch=self.origin.epoch, settles=settles
        ) as draft:
            yield draft
        self.origin.changes.extend(draft.report)

    async def _index(self, shelf: UserStore) -> Index:
        return await self.system.cache.index(shelf, await shelf.head())

    def _check_kind(self, kind: str) -> None:
        if kind not in self.system.kinds:
            raise BadInput(
                f"Unknown kind {kind[:40]!r}. Choose from {', '.join(self.system.kinds)}."
            )


def _with_use(memories: list[Memory], used: dict[str, dict[str, str]]) -> list[Memory]:
    """Use is kept beside the record, so that recording it never invalidates an index."""
    return [
        m.changed(last_used_at=datetime.fromisoformat(used[m.id]["at"])) if m.id in used else m
        for m in memories
    ]


def _reworded(memory: Memory, text: str, now: datetime) -> Memory:
    def still_named(name: str) -> bool:
        return fold(name) in fold(text) or fold(name) not in fold(memory.text)

    return memory.changed(
        Event(now, "edited", "manual", was=memory.text),
        text=text,
        entities=tuple(filter(still_named, memory.entities)),
        relations=tuple(
            (s, r, o)
            for s, r, o in memory.relations
            if still_named(o) and (s == "user" or still_named(s))
        ),
    )
