"""One user's long-term memory: what the nodes, tools, CLI and web routes all go through."""

import builtins
import logging
import uuid
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from datetime import date, datetime
from typing import Any

import msgspec
from pydantic import BaseModel

from .audit import explaining, journal
from .backends.backend import Backend
from .errors import BadInput, Erased, NotAllowed, Unavailable
from .language.text import MAX_MESSAGE, checked, checked_id, clean
from .proposals import Proposal, Proposals, Relation
from .recall.hit import Hit
from .recall.prompt_block import Recall
from .record import Data, Event, Memory, Metadata, data_as_text
from .storage.head import Json
from .storage.passages import passage_id
from .storage.pending import PendingMessage
from .storage.scope import key_of
from .storage.threads import Threads
from .storage.user_store import UserStore
from .system import checked_timezone
from .turn.history import attributed, exchanges, mark_other_speakers, new_exchanges
from .turn.log import CheckpointedIds, TurnLog
from .turn.memory_turn import MemoryTurn
from .turn.messages import History, Message
from .turn.origin import Origin
from .turn.record import Record
from .worker import Worker
from .writing import editing
from .writing.checks import check_text
from .writing.commit import drafting
from .writing.conversations import Conversations
from .writing.costs import counting_calls
from .writing.evidence import Evidence
from .writing.metadata import checked_metadata
from .writing.queue import WriteQueue
from .writing.reconcile import Change, Draft
from .writing.typed import as_models, checked_data, key_field

STATUSES = ("current", "held", "replaced", "archived", "expired", "retracted", "all")
_MAX_RECALL_TOKENS = 20_000

log = logging.getLogger("recollect.memory")


class UserMemory:
    """Get one from `MemoryEngine.user`, or `.space`. No method can reach another user's data."""

    def __init__(
        self, worker: Worker, backend: Backend, store: UserStore, origin: Origin | None = None
    ) -> None:
        self._worker, self._backend = worker, backend
        self._writer, self._searcher = worker.writer, worker.writer.searcher
        self.store, self.origin, self.kinds = store, origin or Origin(), self._writer.checks.kinds
        self.user_id, self.tenant = store.user_id or "", store.scope.tenant
        self.spaces = list(store.spaces)
        self.label = store.label
        """A hash of the tenant and the user id, which is safe to log."""
        self.threads = Threads(store, backend)
        self.conversations = Conversations(self._searcher, store)
        self.queue = WriteQueue(self._writer, store)

    def turn(
        self,
        thread: str,
        record: Json | None = None,
        private: bool = False,
        *,
        messages: History = (),
        channel: str = "app",
        timezone: str | None = None,
        checkpoint_id: str = "",
        checkpointed_ids: CheckpointedIds | None = None,
    ) -> MemoryTurn:
        """Begin a turn on a thread or, given its `record`, go on with one. This does no I/O.

        `messages` are the conversation as the caller has it. A graph also gives the thread's
        `checkpoint_id`, and `checkpointed_ids` if a run can start from an earlier checkpoint.
        """
        if self.store.is_shared:
            raise BadInput("A chat is never remembered in a space. Use `add`.")
        turn_log = TurnLog(
            self._writer,
            self.store,
            checked_id(thread, "thread id"),
            Record.of(record or {}),
            checkpoint_id,
            checked_timezone(timezone),
        )
        return MemoryTurn(
            self._worker,
            self._backend,
            turn_log,
            messages,
            private=private,
            channel=clean(channel),
            checkpointed_ids=checkpointed_ids,
        )

    def acting_for(self, origin: Origin) -> "UserMemory":
        """Return the same memory, for one turn or one tool to write to."""
        return UserMemory(self._worker, self._backend, self.store.during(origin.epoch), origin)

    def space(self, name: str) -> "UserMemory":
        """One of this user's spaces. What is written there carries nothing of their chat."""
        if name not in self.store.spaces:
            raise NotAllowed(f"This user is not in the space {name[:40]!r}.")
        origin = replace(self.origin, epoch=None, message=None)
        return UserMemory(self._worker, self._backend, self.store.space(name), origin)

    def expect(self, text: str) -> None:
        """Begin to embed a message that `recall` will soon be given, and do not wait."""
        self._searcher.expect(self.store, text)

    async def recall(
        self,
        text: str,
        *,
        previous: str = "",
        timezone: str = "",
        with_ids: bool = False,
        thread: str = "",
        window: Iterable[str] = (),
    ) -> Recall:
        """What a model should be told before it answers `text`. `previous` is the last message.

        `window` has the ids of the messages of this `thread` that the model already sees.
        """
        seen = [passage_id(thread, id_) for id_ in window]
        found = await self._searcher.recall(
            self.store,
            text,
            previous=previous,
            timezone=timezone,
            with_ids=with_ids,
            seen=seen,
            thread=thread,
        )
        self._worker.recent_prompts[key_of(self.label, clean(text))] = found.trace()
        if self.origin.remember and not self.store.is_shared:
            self._worker.note_use(self.store, [memory["id"] for memory in found.memories])
        return found

    async def recall_more(
        self,
        topic: str = "",
        *,
        since: date | None = None,
        until: date | None = None,
        tokens: int = 2500,
    ) -> Recall:
        """Recall more than a prompt holds, on a topic, from a period, or both, oldest first.

        The period includes both of its days. With neither, the most important memories are given.
        """
        topic = checked(topic, "topic", MAX_MESSAGE) if topic.strip() else ""
        period = (since or date.min, until or date.max)
        if period[0] > period[1]:
            raise BadInput("The period ends before it begins: `until` is earlier than `since`.")
        if not 1 <= tokens <= _MAX_RECALL_TOKENS:
            raise BadInput(f"The tokens must be from 1 to {_MAX_RECALL_TOKENS:,}.")
        dated = period if since or until else None
        return await self._searcher.recall_more(self.store, topic, dated, tokens)

    async def reflect(self) -> int:
        """Write the gists of the unread exchanges and the overview now, and end stale memories.

        Returns how many exchanges were read. If the model fails, the worker tries again later.
        """
        try:
            return await self._worker.reflector.reflect(self.store)
        except (Unavailable, Erased) as error:
            log.warning("Reflection did not finish. %s", error)
            return 0

    async def overview(self) -> str:
        """Return what reflection last wrote about the user, or "" if there is nothing."""
        return "\n".join((await self.dated_overview())["lines"])

    async def dated_overview(self) -> Json:
        """Return the overview's `lines`, and the time `at` which it was written."""
        head = await self.store.head()
        overview = head.overview if head else None
        return dict(msgspec.json.decode(msgspec.json.encode(overview or {"lines": [], "at": None})))

    async def clear_overview(self) -> None:
        """Delete the overview. The next reflection on a new exchange writes another."""
        if self.origin.remember:
            async with self.store.transaction() as tx:
                tx.drop_overview(rebuild=False)

    async def remember(
        self,
        messages: History,
        thread: str | None = None,
        *,
        private: bool = False,
        timezone: str | None = None,
        name: str | None = None,
    ) -> None:
        """Save a chat's new messages, and extract from the user's in the background.

        In a chat among several people, `name` is the one on this user's messages, if not their id.
        """
        thread = "default" if thread is None else thread
        turn = self.turn(thread, timezone=timezone)
        history = exchanges(mark_other_speakers(messages, self.user_id, name))
        try:
            async with self.threads.thread_lock(thread):
                for said in await new_exchanges(self.store, thread, history):
                    turn = self.turn(thread, turn.record, private, timezone=timezone)
                    await turn.log([attributed(said.message)])
                    if said.reply and not turn.error:
                        await turn.log_reply(Message("assistant", said.reply, said.reply_id))
                    if turn.error:  # the caller relies on the messages having been saved
                        raise turn.error
        finally:
            turn.write_later()

    async def explain(self, thread_id: str, message_id: str) -> Json:
        """Say what memory did for one turn, and why. The id is the message's or its reply's."""
        thread_id, message_id = (
            checked_id(thread_id, "thread id"),
            checked_id(message_id, "message id"),
        )
        return await explaining.explain(self._searcher, self.store, thread_id, message_id)

    async def changes(self, since: datetime | None = None, *, limit: int = 100) -> Json:
        """Read a page of the journal: its `entries`, the `next` page's `since`, and `dropped`."""
        return await journal.user_changes(self.store, since, limit)

    async def note_access(self, action: str, what: str = "") -> None:
        """Record in the journal that the present actor, if it is someone else, used this data."""
        await journal.note_access(self.store, self._searcher.clock(), action, what)

    def counting_calls(self) -> AbstractAsyncContextManager[None]:
        """Add the model calls that the block makes, outside any turn, to this user's costs."""
        return counting_calls(self.store, self._searcher.clock)

    async def search(
        self,
        query: str,
        *,
        limit: int = 10,
        kind: str | None = None,
        metadata: Metadata | None = None,
    ) -> builtins.list[Hit]:
        """The best `limit` memories and playbooks, best first, with no relevance floor."""
        if limit < 1:
            raise BadInput("The limit must be at least 1.")
        query = checked(query, "query", MAX_MESSAGE)

        def wanted(memory: Memory) -> bool:
            return kind in {None, memory.kind} and memory.has(metadata)

        keep = wanted if kind or metadata else None
        found = await self._searcher.search(self.store, query, limit=limit, keep=keep)
        for warning in found.warnings:
            log.warning("%s", warning)
        return found.hits

    async def list(
        self, *, kind: str | None = None, status: str = "current", metadata: Metadata | None = None
    ) -> builtins.list[Memory]:
        """Oldest first. The kind "procedure" lists the team's playbooks."""
        if status not in STATUSES:
            raise BadInput(f"Unknown status {status[:40]!r}. Choose from {', '.join(STATUSES)}.")
        index = await self._searcher.index(self.store.team if kind == "procedure" else self.store)
        now = self._searcher.clock()
        chosen = [
            memory
            for memory in index.memories.values()
            if kind in {None, memory.kind}
            and status in {"all", memory.status_at(now)}
            and memory.has(metadata)
        ]
        if kind and not chosen:
            self._writer.checks.check_kind(kind)
        chosen.sort(key=lambda memory: (memory.said_at, memory.stored_at, memory.id))
        return await self.store.with_last_use(chosen)

    async def records(self, kind: str) -> builtins.list[Any]:
        """The current records of a typed kind, as instances of its schema, oldest first.

        A record that no longer fits the schema is left out with a warning. `list` still has it.
        """
        self._writer.checks.check_kind(kind)
        return as_models(self.kinds[kind], await self.list(kind=kind))

    async def get(self, id_: str) -> Memory:
        [memory] = await self.store.with_last_use([(await self._view()).get(id_)])
        return memory

    async def history(self, id_: str) -> builtins.list[tuple[Event, Memory]]:
        """All that happened to a memory and its other versions, in order, as each then read."""
        return editing.history(await self._view(), id_)

    async def add(
        self,
        text: str = "",
        *,
        kind: str = "fact",
        field: str | None = None,
        data: Data | BaseModel | None = None,
        importance: float = 0.5,
        pinned: bool = False,
        routine: bool = False,
        until: date | None = None,
        entities: Sequence[str] = (),
        relations: Iterable[tuple[str, str, str]] = (),
        replaces: Sequence[str] = (),
        metadata: Metadata | None = None,
        review: bool = False,
    ) -> Memory:
        """Store a memory on the caller's authority. A repeat confirms the one that exists.

        A typed kind takes `data`, from which the text is made if there is none.
        Pass `review=True` for words that an end user chose, so that doubtful ones are held.
        """
        checks, origin = self._writer.checks, self.origin
        checks.check_arguments(kind, field, importance)
        data = checked_data(self.kinds[kind], data)
        proposal = Proposal(
            text=check_text(text or data_as_text(data)),
            kind=kind,
            field=key_field(self.kinds[kind], data) if data else field,
            data=data,
            importance=importance,
            pinned=pinned,
            routine=routine,
            until=until,
            entities=[*entities],
            relations=[Relation(subject=s, relation=r, object=o) for s, r, o in relations],
            replaces=[*replaces],
        )
        message = origin.message or PendingMessage(
            text="", thread="", message="", at=checks.clock()
        )
        message = await self._timestamped(message)
        memory = checks.to_memory(proposal, Evidence(message), origin.source, review=review)
        memory = memory.changed(metadata=checked_metadata(metadata), space=self.store.scope.space)
        if not origin.message:  # with no message behind it, each call is a new statement
            memory = memory.changed(id=uuid.uuid4().hex[:16])
        async with self._drafting([memory.text]) as draft:
            stored = draft.get(draft.admit(memory)["id"])  # for a repeat, the one that exists
            return draft.put(stored.changed(metadata=stored.metadata | memory.metadata))

    async def propose(self, proposals: Proposals, shown: Collection[str]) -> builtins.list[Change]:
        """Check and write what a model proposes in a tool call. It has seen the `shown` ids."""
        origin = self.origin
        if not (origin.remember and origin.message):
            raise BadInput("Memory is switched off for this turn.")
        message = await self._timestamped(origin.message)
        changes = await self._writer.apply(
            self.store, message, proposals, shown, source=origin.source
        )
        origin.changes.extend(change for change in changes if change["action"] != "refused")
        return changes

    async def edit(
        self,
        id_: str,
        text: str | None = None,
        *,
        data: Data | BaseModel | None = None,
        metadata: Metadata | None = None,
        pinned: bool | None = None,
        review: bool = False,
        version: str | None = None,
    ) -> Memory:
        """Correct a memory, or pin it. Its id stays, and its history keeps the old text and data.

        `data` and `metadata` each replace the whole of the old value. If the data changes and no
        text is given, the text is made from the data, so that the two cannot disagree.
        Pass the `version` that a person saw, to raise Changed if the memory has changed since.
        """
        checks = self._writer.checks
        edit = editing.Edit(text=None if text is None else check_text(text))
        if data is not None:
            edit = edit.with_data(checks, (await self._view()).get(id_), data)
        async with self._drafting([edit.text] if edit.text else []) as draft:
            memory = draft.get(id_, version)
            if metadata is not None:
                memory = draft.put(memory.changed(metadata=checked_metadata(metadata)))
            if pinned is not None:
                memory = editing.pin(draft, memory, pinned)
            return editing.apply(draft, memory, edit, checks if review else None)

    async def forget(self, id_: str) -> None:
        """Remove a memory with its history. The thread's own transcript remains."""
        async with self._drafting() as draft:
            draft.forget(id_)

    async def restore(
        self, id_: str, *, review: bool = False, version: str | None = None
    ) -> Memory:
        """Make a replaced, archived, expired or retracted memory current again.

        With `review`, an end user is asking, so a claim of privilege raises NotAllowed.
        """
        async with self._drafting() as draft:
            memory = draft.get(id_, version)
            if review:
                self._writer.checks.check_needs_no_operator(memory)
            return draft.restore(id_)

    async def approve(
        self, id_: str, *, review: bool = False, version: str | None = None
    ) -> Memory:
        """Let a held memory be recalled. `review` is as for `restore`, `version` as for `edit`."""
        async with self._drafting() as draft:
            memory = draft.get(id_, version)
            if review:
                self._writer.checks.check_needs_no_operator(memory)
            return draft.approve(id_)

    async def reject(self, id_: str, *, version: str | None = None) -> None:
        async with self._drafting() as draft:
            draft.get(id_, version)
            draft.forget(draft.held(id_).id)

    def needs_operator(self, memory: Memory) -> bool:
        """Whether `approve` and `restore` would refuse an end user."""
        return self._writer.checks.needs_operator(memory)

    def check_field_name(self, field: str | None) -> None:
        """Refuse an end user's field name that claims a privilege: it would reach the prompt."""
        self._writer.checks.check_field_name(field or "")

    async def _timestamped(self, message: PendingMessage) -> PendingMessage:
        """Date a message after all that is stored, even if this process's clock is behind."""
        at = await self.store.monotonic_timestamp(message.at)
        return msgspec.structs.replace(message, at=at)

    async def _view(self) -> Draft:
        """A draft that is never committed."""
        return Draft(await self._searcher.index(self.store), self._searcher.clock(), self.store)

    @asynccontextmanager
    async def _drafting(self, texts: Iterable[str] = ()) -> AsyncIterator[Draft]:
        """One atomic change, in which `texts` are the new texts. A private turn's is dropped."""
        if not self.origin.remember:
            yield await self._view()
            return
        vectors = await self._searcher.vectors(texts)
        async with drafting(self._searcher, self.store, vectors=vectors) as draft:
            draft.source = self.origin.source
            yield draft
        self.origin.changes.extend(draft.report)
