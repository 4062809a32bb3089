"""The one worker, which runs everything that happens after a caller has been answered.

It looks in the database for waiting work on a timer, so no work depends on how a turn ended, or on
the process that queued it being alive.
"""

import asyncio
import logging
import random
from collections import deque
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from contextvars import Context
from datetime import date
from itertools import islice
from typing import Any, TypeVar

from cachetools import LRUCache, TTLCache
from langgraph.store.base import BaseStore

from .errors import Erased, describe
from .reflection.reflector import Reflector
from .storage.audit import Prompt
from .storage.user_store import UserStore, heads_with_a_queue, heads_with_a_reflection
from .writing.batching import QUIET
from .writing.queue import Outcome, WriteQueue
from .writing.writer import Writer

T = TypeVar("T")

POLL_SECONDS = 10.0
"""The time between looks. During an outage it doubles, up to four times this."""
USERS_AT_ONCE = 4
_BATCHES_AT_ONCE = 10  # of one user, before the worker turns to the next
_NEW_THREAD_SECONDS = 10  # that a reply waits for the extraction of another thread's messages
_LOOKS_TO_REFLECT = 3  # reflection is not urgent, and is looked for only this often

log = logging.getLogger("recollect.memory")


class Worker:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.reflector = Reflector(writer.searcher, writer.extractor)
        self._reflecting: dict[BaseStore, asyncio.Future[Any]] = {}
        self._looks = 0
        self._tasks: set[asyncio.Task[Any]] = set()
        self._timer: asyncio.Task[None] | None = None
        self._stopped = False
        self._watched: dict[BaseStore, bool] = {}
        """The stores to look in, each with whether to go on looking once it has no work."""
        self.recent_prompts = TTLCache[str, Prompt](1000, 600)
        """What `recall` chose for a user and a text, until `remember` is given that text."""
        self._used_on = LRUCache[tuple[str, str], date](100_000)
        self._may_wait = TTLCache[tuple[BaseStore, str], UserStore](100_000, 2 * QUIET.seconds)
        """The users whose messages this process may have left waiting for a fuller batch."""

    # Work that a caller hands over

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Run work in the background. `flush` waits for it."""
        # In a context of its own, so that its model calls are not streamed into the caller's run.
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._forget_task)
        return task

    def drain(self, store: UserStore, thread: str = "") -> asyncio.Task[Outcome]:
        """Start extracting from a user's queued messages. Those of `thread` may wait for more."""

        async def drain() -> Outcome:
            self.watch(store.base)  # for whatever fails
            self.note_waiting(store)
            outcome = await WriteQueue(self.writer, store.during(None)).drain(thread=thread)
            _log_warnings(outcome)
            return outcome

        return self.start(drain())

    def note_waiting(self, store: UserStore) -> None:
        """Have the timer and `flush` extract the messages that a turn may leave waiting."""
        if self.writer.batch_size > 1:
            self._may_wait[store.base, store.label] = store.during(None)
            self.watch(store.base)

    async def finish_other_threads(self, store: UserStore, thread: str) -> None:
        """Extract what the user left waiting in another thread, so that this one can recall it."""
        if self.writer.batch_size > 1:
            await asyncio.wait(
                [self.start(self._finish_waiting(store, but_thread=thread))],
                timeout=_NEW_THREAD_SECONDS,
            )

    async def _finish_waiting(self, store: UserStore, *, but_thread: str | None = None) -> None:
        """Extract a user's last batch, unless a backlog or a fault is what it waits for."""
        waiting = [m for m in await store.pending() if not m.failed and m.thread != but_thread]
        if 0 < len(waiting) <= self.writer.batch_size and not any(m.error for m in waiting):
            queue = WriteQueue(self.writer, await store.during(None).in_present_epoch())
            _log_warnings(await queue.finish(waiting, wait_for_lease=but_thread is None))

    def note_use(self, store: UserStore, memory_ids: Iterable[str]) -> None:
        """Record in the background that memories were recalled, at most once a day for each."""
        now = self.writer.searcher.clock()
        ids = [id_ for id_ in memory_ids if self._used_on.get((store.label, id_)) != now.date()]

        async def note() -> None:
            present = await store.in_present_epoch()
            if present.epoch:
                with suppress(Erased):
                    async with present.transaction() as tx:
                        tx.note_use(ids, now)

        if ids:
            self._used_on.update({(store.label, id_): now.date() for id_ in ids})
            self.start(note())

    async def flush(self) -> None:
        """Wait for all the work that was handed over, and extract what waits for a fuller batch."""
        while self._tasks or self._may_wait:
            if self._tasks:
                await asyncio.wait(set(self._tasks))
            else:
                for key in list(islice(self._may_wait, USERS_AT_ONCE)):
                    self.start(self._finish_waiting(self._may_wait.pop(key)))

    def _forget_task(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.warning("Work in the background failed. %s", describe(error))

    # Work that the timer finds

    def watch(self, base: BaseStore, *, always: bool = False, now: bool = False) -> None:
        """Look for work in a store after each interval, until it has none or else `always`."""
        if self._stopped and not always:
            return
        self._stopped = False
        self._watched[base] = always or self._watched.get(base, False)
        if now and self._timer:
            self._timer.cancel()
        if now or self._timer is None or self._timer.done():
            self._timer = asyncio.create_task(self._run_timer(now), context=Context())

    async def stop(self) -> None:
        """Stop the timer. Whatever it had not finished stays in the queue."""
        self._stopped = True
        self._watched.clear()
        for task in [self._timer, *self._reflecting.values()]:
            if task and task.cancel():
                await asyncio.gather(task, return_exceptions=True)

    async def _run_timer(self, now: bool) -> None:
        intervals = 0 if now else 1
        while self._watched:
            # The random part keeps replicas from all looking at the same moment.
            await asyncio.sleep(intervals * POLL_SECONDS * random.uniform(1, 1.2))
            self._looks += 1
            results = [await self._look(base) for base in list(self._watched)]
            intervals = 1 if all(results) else min(2 * intervals or 1, 4)

    async def _look(self, base: BaseStore) -> bool:
        """Finish the work that is waiting in a store. Returns False if there is an outage."""
        try:
            heads = [head for head in await heads_with_a_queue(base) if head.due]
            may_reflect = await self._start_reflecting(base)
            if not (heads or may_reflect or self._watched[base]):
                del self._watched[base]
            random.shuffle(heads)  # so that one user's bad message cannot always be tried first
            return await self._drain_users(deque(UserStore.of(base, head) for head in heads))
        except Exception as error:
            log.warning("The queue could not be read. %s", describe(error))
            return False

    async def _start_reflecting(self, base: BaseStore) -> bool:
        """Reflect on what is due, beside the queue. Returns False if nothing is scheduled."""
        if not self.reflector.enabled:
            return False
        if self._looks % _LOOKS_TO_REFLECT or base in self._reflecting:
            return True
        heads, now = await heads_with_a_reflection(base), self.writer.searcher.clock()
        due = [head for head in heads if any(each.by(now) for each in head.reflections.values())]
        random.shuffle(due)  # so that replicas begin with different users
        stores = (UserStore.of(base, head) for head in due)
        shares = [
            self.reflector.reflect_on_each(stores, only_due=True) for _ in range(USERS_AT_ONCE)
        ]
        self._reflecting[base] = asyncio.gather(*shares)
        self._reflecting[base].add_done_callback(lambda _: self._reflecting.pop(base))
        return bool(heads)

    async def _drain_users(self, stores: deque[UserStore]) -> bool:
        """Give each user a share in turn. Until a call has succeeded, make only one at a time."""
        at_once = 1
        while stores:
            chosen = [stores.popleft() for _ in range(min(at_once, len(stores)))]
            outcomes = await asyncio.gather(*map(self._drain_some, chosen))
            if any(outcome.finished for outcome in outcomes):
                at_once = USERS_AT_ONCE
            elif any(outcome.held_up and outcome.warnings for outcome in outcomes):
                return False
            for store, outcome in zip(chosen, outcomes, strict=True):
                if outcome.finished >= _BATCHES_AT_ONCE:
                    stores.append(store)
        return True

    async def _drain_some(self, store: UserStore) -> Outcome:
        has_model = self.writer.extractor.model is not None
        due = [
            m for m in await store.pending() if not m.failed and (has_model or not m.needs_model)
        ]
        queue = WriteQueue(self.writer, store)
        outcome = await queue.finish(queue.ready(due, _BATCHES_AT_ONCE))
        _log_warnings(outcome)
        return outcome


def _log_warnings(outcome: Outcome) -> None:
    for warning in outcome.warnings:
        log.warning("%s", warning)
