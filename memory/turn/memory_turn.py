"""`MemoryTurn`: everything that memory does for one message and its reply."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, Self

import msgspec

from ..backends.backend import Backend
from ..errors import Erased, describe
from ..language.forgetting import topics_to_forget
from ..recall.prompt_block import Recall
from ..reflection.prompt import Summary
from ..storage.audit import Call, Step
from ..storage.head import Json
from ..storage.lease import Lease
from ..storage.passages import passage_id
from ..storage.pending import PendingMessage
from ..storage.scope import key_of
from ..system import in_zone
from ..worker import Worker
from ..writing.costs import counting_calls
from ..writing.gate import worth_a_call
from ..writing.queue import Outcome, WriteQueue
from .conversation import Conversation
from .earlier import EarlierMessages
from .log import CheckpointedIds, TurnLog
from .messages import History, read_message, reply_calls
from .origin import Origin

_REMOVED = "This thread was deleted, or its user was erased. Begin a new thread."
_CATCH_UP_LIMIT = 10  # each message costs a model call, and the worker does the rest

log = logging.getLogger("recollect.turn")


class MemoryTurn:
    """Get one from `UserMemory.turn`. Call `log`, `recall` and `log_reply`, and then `close`.

    To extract at once, and not in the background, call `catch_up`, `propose` and `write` too.

    It guarantees that a message is logged once, and before it is extracted from; that a private
    message stays private; and that a deleted thread or an erased user stays deleted. A fault in
    the store or the extractor never raises. It adds to `warnings`, and the step is tried later.
    """

    def __init__(
        self,
        worker: Worker,
        backend: Backend,
        turn_log: TurnLog,
        messages: History,
        *,
        private: bool,
        channel: str,
        checkpointed_ids: CheckpointedIds | None,
    ) -> None:
        self._worker, self._backend, self._searcher = worker, backend, worker.writer.searcher
        self._log, self._record, self._store = turn_log, turn_log.record, turn_log.store
        self._private, self._checkpointed_ids = private, checkpointed_ids
        self._channel, self._said = channel, Conversation(messages, self._record)
        self._recalled: list[Json] | None = None
        self._proposed = False
        self.thread = turn_log.thread
        self.warnings: list[str] = []
        self.error: Exception | None = None
        """The last fault that became a warning, for a caller that would rather raise it."""

    @property
    def record(self) -> Json:
        """JSON to pass to `UserMemory.turn`, to go on with this turn or begin the thread's next."""
        return dict(msgspec.to_builtins(self._record))

    @property
    def state(self) -> Json:
        """The update that keeps the record in a graph whose state extends `TurnState`."""
        record = self._record
        return {
            "memory_turn": self.record,
            "logged_in_this_run": not record.resumed,
            "epoch": record.epoch if record.status == "logged" else None,
            "last_logged": record.last_logged,
            "input_ids": record.input_ids,
        }

    @property
    def private(self) -> bool:
        """Whether the turn changes no memory. It stays private when it is resumed or replayed."""
        latest = self._record.input_ids[-1:] or [message.id for message in self._said.input]
        return self._private or any(id_ in self._record.private_ids for id_ in latest)

    @property
    def input_ids(self) -> list[str]:
        """The ids of the user's messages that this turn answers, once `log` has run."""
        return self._record.input_ids

    @property
    def earlier(self) -> EarlierMessages:
        """The messages that the thread already has, for resending, editing and branching."""
        return EarlierMessages(self._log)

    async def log(self, messages: History | None = None) -> None:
        """Add the messages that are new to the transcript, and queue the user's for extraction.

        A message whose id is known is not logged again. If its text has changed, it is an edit.
        Raises Erased if the thread that the record belongs to has been deleted.
        """
        if messages is not None:
            self._said = await Conversation.of_host(
                messages, self._record, self._store, self.thread
            )
        self._said.begin_turn(private=self._private)
        record = self._record
        record.channel, record.resumed = self._channel, False
        try:
            record.forgets = await self._write_messages()
        except Erased:
            raise Erased(_REMOVED) from None
        except Exception as error:  # the reply goes ahead, and each later step tries again
            log.warning("The message could not be logged yet. %s", describe(error))
            record.status, record.forgets, self.error = "failed", None, error

    async def recall(
        self, *, window: Iterable[str] | None = None, with_ids: bool = False
    ) -> Recall:
        """Choose what the model should be told before it replies.

        This calls no model, unless `EXTRACT_EVERY` has left messages of another thread waiting.
        `window` has the ids of the messages that the model sees, whose exchanges are not recalled.
        By default they are all of the turn's messages.
        """
        try:
            await self._said.load(self._store, self.thread)
            if self._record.resumed:
                await self._ensure_logged()  # which retracts the memories of any later turns
            if self._record.status == "failed":
                await self._observe()
            await self._worker.finish_other_threads(self._store, self.thread)
            seen = (message.id for message in self._said.messages) if window is None else window
            recall = await self._searcher.recall(
                self._store,
                "\n".join(message.text for message in self._said.input),
                previous=self._said.previous,
                timezone=self._log.timezone,
                with_ids=with_ids,
                seen=[passage_id(self.thread, id_) for id_ in seen],
                thread=self.thread,
            )
        except Exception as error:
            self.error = error
            recall = Recall([], [f"Nothing could be recalled. {describe(error)}"])
        self.warnings += recall.warnings
        self._recalled, self._record.prompt = recall.memories, recall.trace()
        self._record.recalled = [{"id": m["id"], "why": m["why"]} for m in recall.memories]
        self._record.timezone = recall.timezone or self._record.timezone
        return recall

    @asynccontextmanager
    async def replying(self) -> AsyncIterator[None]:
        """Keep the worker off the user's messages while their reply is being written.

        If the block fails, the messages are marked as waiting, and the worker takes them over.
        """
        ids = [passage_id(self.thread, message.id) for message in self._said.input]
        async with AsyncExitStack() as stack:
            for id_ in ids:
                await stack.enter_async_context(Lease(self._store, id_).keep())
            try:
                yield
            except Exception:
                self._worker.watch(self._store.base)
                await self._queue.note_no_reply(ids)
                raise

    def counting_calls(self) -> AbstractAsyncContextManager[None]:
        """Add the block's other model calls, such as a summary's, to this turn's costs."""
        store = self._store.during(self._record.epoch)
        return counting_calls(store, self._searcher.clock, self.thread, self._record.input_ids[-1:])

    def origin(self, source: str = "manual") -> Origin:
        """Describe a write that `source`, such as a tool, makes during this turn."""
        message = self._message() if self._said.input else None
        return Origin(self._record.epoch, message, source, remember=not self.private)

    async def log_reply(
        self,
        reply: Any,
        *,
        recalled: Sequence[Json] | None = None,
        searchable: bool = True,
        calls: Sequence[Call] | None = None,
    ) -> None:
        """Add the reply to the transcript, with the memories it was given, which count as used.

        The reply is text or a message. If `searchable`, later threads can recall the exchange.
        `recalled` is by default what `recall` returned, and `calls` what the messages say.
        """
        message = read_message(("assistant", reply) if isinstance(reply, str) else reply)
        message = replace(message, id=message.id or uuid.uuid4().hex, calls_tools=False)
        if recalled is None:
            recalled = self._record.recalled if self._recalled is None else self._recalled
        prompt, self._record.recalled, self._record.prompt = self._record.prompt, [], None
        if self.private:
            self._record.private_ids.append(message.id)
        if not await self._ensure_logged():
            if self._record.status != "removed":
                self.warnings.append("The reply is not in the transcript yet.")
            self._said.messages.append(message)
            return
        try:
            await self._said.load(self._store, self.thread)
            self.warnings += [each.warning for each in self._said.input if each.warning]
            said = self._message()
            prompt = prompt or self._worker.recent_prompts.get(key_of(self._store.label, said.text))
            if calls is None:
                calls = reply_calls([*self._said.history, reply])
            await self._log.add_reply(
                message,
                said,
                recalled,
                Step(prompt, calls=list(calls)),
                attached=self._said.latest.attached,
                private=self.private,
                searchable=searchable,
            )
            if self._worker.reflector.enabled:  # the store may be a graph's own
                self._worker.watch(self._store.base)
        except Exception as error:
            self._warn("The reply is missing from the transcript.", error)

    async def log_replies(self, *, recalled: Sequence[Json] | None = None) -> None:
        """Log all that the assistant has said since the user's message as one reply, if it is new.

        This suits a graph in which several nodes may add to the reply.
        """
        record, said = self._record, self._said.replies
        before_last = {*record.input_ids, *(message.id for message in said[:-1])}
        if said and record.status == "logged" and record.last_logged in before_last:
            text = "\n\n".join(message.text for message in said)
            await self.log_reply(replace(said[-1], text=text), recalled=recalled)

    async def catch_up(self) -> Outcome:
        """Finish the user's earlier queued messages, so that this one's extraction sees them."""
        if self.private:
            return Outcome()
        before, outcome = len(self.warnings), Outcome()
        if self._record.status == "not logged":
            await self.log()
        if await self._ensure_logged():
            *others, latest = self._record.input_ids or [self._message().message]
            try:
                outcome = await self._queue.catch_up(
                    thread=self.thread,
                    exclude_id=passage_id(self.thread, latest),
                    limit=_CATCH_UP_LIMIT + len(others),
                )
            except Exception as error:
                self._warn("The queue could not be read.", error)
        elif self._record.status == "failed":
            self.warnings.append("This message could not be queued: the store cannot be written.")
        self.warnings += outcome.warnings
        return replace(outcome, warnings=self.warnings[before:])

    async def propose(self, *, may_wait: bool = True) -> Json | None:
        """Ask the extractor what to remember. Returns JSON for `write`, or None if there is none.

        A private turn and small talk cost no model call. If `may_wait`, neither does a message
        that `EXTRACT_EVERY` leaves for a later call.
        """
        self._proposed = True
        if self._record.status in {"failed", "removed"}:
            return None  # it joins the queue when it is logged, and is read then
        try:
            await self._said.load(self._store, self.thread)
        except Exception as error:
            self._warn("The message could not be read.", error)
            return None
        message = self._message()
        if self.private and topics_to_forget(message.text):
            self.warnings.append("A private turn changes no memory, so nothing was forgotten.")
        if self.private or not worth_a_call(message.text, asked=message.asked):
            return None
        self._worker.note_waiting(self._store)
        try:
            async with Lease(self._store, message.id).keep():
                return await self._queue.propose(message, may_wait=may_wait)
        except Exception as error:
            await self._note_failure(message, error)
            return None

    async def write(self, proposals: Json | None) -> Outcome:
        """Check the proposals, store those that pass, and take the message off the queue."""
        if proposals is None or self.private or self._record.status in {"failed", "removed"}:
            return Outcome()
        message = self._message()
        try:
            async with Lease(self._store, message.id).keep():
                return Outcome(await self._queue.write(message, proposals), finished=1)
        except Exception as error:
            return Outcome(warnings=[await self._note_failure(message, error)])

    async def summarize(
        self, message_ids: Sequence[str], summary: str, mark: str, tokens: int
    ) -> tuple[str, str] | None:
        """Add some of the user's messages and their replies to a summary, and reflect on them.

        Returns the new summary and its `mark`, to pass in next time. Returns None if the caller
        must summarise them itself. Raises Busy if it is worth asking again after the next turn,
        and Unavailable if the model is down.
        """
        ids = [passage_id(self.thread, id_) for id_ in message_ids]
        with suppress(Erased, OSError):
            old = Summary(summary, mark)
            return await self._worker.reflector.summarize(self._store, ids, old, tokens)
        return None

    def write_later(self) -> asyncio.Task[Outcome]:
        """Have the worker do `catch_up`, `propose` and `write` now. `flush` waits for it."""
        self._proposed = True
        return self._worker.drain(self._store, self.thread)

    async def close(self, *, write: bool = True) -> None:
        """End the turn, however it went. Calling this again does no harm.

        If nothing was proposed, the worker extracts from the message: now if `write`, or else at
        its next look. A checkpoint is saved last of all, so it can land after its thread has been
        deleted, or before the thread has been logged. Both are put right here.
        """
        record = self._record
        if record.status == "failed" and await self._ensure_logged():
            self.warnings.append("The turn was logged after all.")
        if record.status == "logged" and not (self._proposed or self.private):
            if write:
                self.write_later()
            else:
                self._worker.watch(self._store.base)
        if record.epoch and self._log.checkpoint_id:
            await asyncio.shield(self._delete_checkpoints_if_removed())

    async def __aenter__(self) -> Self:
        with suppress(Exception):  # `log` meets the same fault, and reports it
            await self._observe()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    def _message(self) -> PendingMessage:
        last, now = self._said.latest, in_zone(self._searcher.clock(), self._record.timezone)
        return PendingMessage.of(
            last.text, thread=self.thread, id_=last.id, at=now, asked=last.asked
        )

    async def _write_messages(self) -> int:
        spoken = [message for message in self._said.messages if not message.calls_tools]
        if self._checkpointed_ids:
            await self._log.leave_other_branches(spoken, self._checkpointed_ids)
        forgets = await self._log.add_messages(spoken)
        self._record.status, self._record.resumed = "logged", False
        return forgets

    async def _ensure_logged(self) -> bool:
        """Return whether the turn is in the transcript. If that is in doubt, log it again first."""
        status, resumed = self._record.status, self._record.resumed
        if self._said.messages and (status == "failed" or (status == "logged" and resumed)):
            try:
                await self._write_messages()
            except Erased as error:
                self._mark_removed(error)
            except Exception as error:
                self.error = error
        return self._record.status == "logged"

    async def _observe(self) -> None:
        """Note that the user and the thread exist, so that a later deletion is noticed."""
        head, has_thread = await self._store.head_and_thread(self.thread)
        self._record.epoch = self._record.epoch or (head.epoch if head else None)
        self._record.thread_exists = self._record.thread_exists or has_thread

    async def _delete_checkpoints_if_removed(self) -> None:
        with suppress(Exception):  # if the database is down, `tidy` checks after each erasure
            head, has_thread = await self._store.head_and_thread(self.thread)
            erased = head is None or head.epoch != self._record.epoch
            if erased or (self._record.thread_exists and not has_thread):
                await self._backend.saver.adelete_thread(self._log.checkpoint_id)
                await self._backend.scrub()

    @property
    def _queue(self) -> WriteQueue:
        epoch = self._record.epoch if self._record.status == "logged" else None
        return WriteQueue(self._worker.writer, self._store.during(epoch))

    def _warn(self, what_failed: str, error: Exception) -> None:
        if isinstance(error, Erased):
            self._mark_removed(error)
        else:
            self.error = error
            self.warnings.append(f"{what_failed} {describe(error)}")

    def _mark_removed(self, error: Erased) -> None:
        self.error, self._record.status = error, "removed"
        self.warnings.append(_REMOVED)

    async def _note_failure(self, message: PendingMessage, error: Exception) -> str:
        self.error = error
        self.warnings.append(await self._queue.note_failure(message, error))
        self._worker.watch(self._store.base)
        return self.warnings[-1]
