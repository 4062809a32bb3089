"""Reflection: one model call writes gists, rewrites the overview, and ends stale memories.

It reads without a lock, calls the model, and saves only if nothing that it read has been removed
since. `storage/derived.py` drops what it wrote when a source is removed later.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime

from ..errors import Busy, CutOff, Erased, Moderated, Rejected, Unavailable, describe
from ..language.sentences import sentences
from ..language.text import clean, clip
from ..language.thinking import without_thinking
from ..recall.lines import resolve_id
from ..recall.search import Searcher
from ..record import Entry, Event, Memory
from ..storage.head import OVERVIEW, PASSAGES, Head, Overview
from ..storage.lease import Lease
from ..storage.scope import key_of
from ..storage.transaction import REFLECT_AT, Transaction
from ..storage.user_store import UserStore
from ..system import in_zone
from ..writing.commit import open_draft, save_draft
from ..writing.costs import counting_calls
from ..writing.endings import end
from ..writing.extractor import Extractor, Unreadable
from ..writing.json_call import JsonCall
from ..writing.model_call import stopped_early
from ..writing.passages import add_passages
from ..writing.reconcile import Draft
from .prompt import (
    SCHEMA,
    SCHEMA_WITH_SUMMARY,
    Notes,
    Sources,
    Stale,
    Summary,
    prompt_for,
    read_notes,
)
from .sources import ReadableSources

EXCHANGES_IN_A_CALL = REFLECT_AT
_MAX_BORROWING = 36  # gists in `Head.borrowing`, all of which one removal makes it write again

log = logging.getLogger("recollect.memory")

_Batch = tuple[str, list[Memory]]
"""A key of `Head.reflections`, and the exchanges for one call."""


class Reflector:
    def __init__(self, searcher: Searcher, extractor: Extractor) -> None:
        self._searcher, self._limits, self._extractor = searcher, searcher.limits, extractor
        self._call = JsonCall(extractor.model, "notes", SCHEMA, job="reflection")
        self._summary_call = JsonCall(extractor.model, "notes", SCHEMA_WITH_SUMMARY, job="summary")

    @property
    def enabled(self) -> bool:
        return self._limits.reflects and self._extractor.model is not None

    async def count_calls(self, store: UserStore) -> int:
        """Count the calls that `reflect` would make with `older_too`."""
        head = None if store.is_shared else await store.head()
        return len(await self._batches(store, head, older_too=True)) if head else 0

    async def reflect(
        self,
        store: UserStore,
        *,
        only_due: bool = False,
        older_too: bool = False,
        after_call: Callable[[], object] = lambda: None,
    ) -> int:
        """Read a user's unread exchanges, and return how many. Each call's notes are saved.

        `only_due` leaves threads that are still in use, and raises Busy if another process is
        reflecting. `older_too` also reads imported exchanges, and those from before reflection.
        A failed call raises Unavailable, and its thread is tried again later.
        """
        head = await store.head() if self.enabled and not store.is_shared else None
        if head is None:
            return 0
        store, read = store.during(head.epoch), 0
        lease = Lease(store, "reflection")
        async with lease.hold() if only_due else lease.hold_when_free():
            head, now = await store.head() or head, self._searcher.clock()
            later = {key for key, due in head.reflections.items() if only_due and not due.by(now)}
            batches = await self._batches(store, head, older_too=older_too)
            for key, exchanges in (batch for batch in batches if batch[0] not in later):
                try:
                    saved = await self._reflect_on(store, exchanges)
                except Exception:  # or else every look of the worker would pay for another call
                    async with store.transaction() as tx:
                        tx.postpone_reflection(key, now)
                    raise
                if not saved:  # what is left stays due, and is read afresh
                    return read
                read += len(exchanges)
                after_call()
            async with store.transaction() as tx:
                await self._clear_finished(tx, head, later, now)
        return read

    async def reflect_on_each(self, stores: Iterable[UserStore], *, only_due: bool = False) -> None:
        """Reflect for users in turn. A failure is logged, and an outage ends the round."""
        for store in stores:
            try:
                await self.reflect(store, only_due=only_due)
            except (Busy, Erased):
                continue
            except Exception as error:
                log.warning("Reflection will be tried again later. %s", describe(error))
                if type(error) is Unavailable:  # its subclasses are about one prompt alone
                    return

    async def summarize(
        self, store: UserStore, passage_ids: Sequence[str], old: Summary, tokens: int
    ) -> Summary | None:
        """Reflect on a thread's exchanges, and add them to its summary, in one call.

        Returns None if the summary needs a call of its own. What the call sees can reach the
        overview, so it must be allowed to read every exchange, and all that `old` was made from.
        Raises Busy if some of the exchanges are waiting for their batch to be extracted.
        """
        head, model = await store.head() if self.enabled else None, self._extractor.model
        if not (head and model) or len(passage_ids) > EXCHANGES_IN_A_CALL:
            return None
        if old.text and old.mark != _mark(head, old.text):
            return None
        if self._limits.extract_every > 1 and not set(passage_ids).isdisjoint(head.queued):
            raise Busy
        store = store.during(head.epoch)
        readable = await self._readable(store, head)
        if not (exchanges := readable.whole_exchanges(passage_ids)):
            return None
        sources, now = readable.sources(exchanges), readable.now
        prompt, text = prompt_for(sources, now, old.text, tokens // 2), ""
        with suppress(CutOff, Moderated, Rejected, Unreadable):
            reply = await self._summary_call.ask(model, prompt, self._extractor.seconds)
            text = "" if stopped_early(reply) else without_thinking(reply.text)
            if "{" in text:  # otherwise the model gave the summary alone
                given, text = text, ""
                notes = read_notes(given, sources, self._limits.sensitive_topics)
                text = notes.summary
                if any(passage.unread for passage in exchanges):
                    await self._save(store, head, sources, notes, now, restart=True)
        # No forget could reach what the summary took from other threads, so it must not keep that.
        own = (part for part in sentences(text) if not sources.repeats_background(part, old.text))
        text = clip(clean("".join(own)).strip(), tokens)
        return Summary(text, _mark(head, text)) if text else None

    async def _batches(self, store: UserStore, head: Head, *, older_too: bool) -> list[_Batch]:
        """Oldest first, but a thread that has failed comes last, so that it holds up no other."""
        threads = defaultdict(list)
        for passage in (await self._readable(store, head)).unread(older_too=older_too):
            threads[key_of(passage.thread)].append(passage)
        failures = {key: due.failures for key, due in head.reflections.items()}
        batches = [
            (key, threads[key][start : start + EXCHANGES_IN_A_CALL])
            for key in sorted(threads, key=lambda key: failures.get(key, 0))
            for start in range(0, len(threads[key]), EXCHANGES_IN_A_CALL)
        ]
        # Any call rebuilds a dropped overview, so this last one is usually skipped.
        return [*batches, (OVERVIEW, [])] if OVERVIEW in head.reflections else batches

    async def _readable(self, store: UserStore, head: Head) -> ReadableSources:
        cache, now = self._searcher.cache, in_zone(self._searcher.clock(), head.timezone)
        team = await self._searcher.index(store.team)
        own, passages = await cache.index(store, head), await cache.index(store, head, PASSAGES)
        return ReadableSources(head, own, team, passages, now, self._limits.sensitive_topics)

    async def _reflect_on(self, store: UserStore, exchanges: Sequence[Memory]) -> bool:
        """Make one call. Returns False if its notes were discarded, since a source has gone."""
        head, model = await store.head(), self._extractor.model
        if head is None or model is None:
            return False
        readable = await self._readable(store, head)
        sources = readable.sources(list(filter(readable.allows, exchanges)))
        to_rebuild = OVERVIEW in head.reflections and (sources.memories or sources.earlier)
        if not (sources.exchanges or to_rebuild):
            return True
        prompt = prompt_for(sources, readable.now)
        thread = sources.exchanges[0].thread if sources.exchanges else ""
        said = [passage.message for passage in sources.exchanges]
        try:
            async with counting_calls(store, self._searcher.clock, thread, said):
                reply = await self._call.ask(model, prompt, self._extractor.seconds)
            notes = read_notes(reply.text, sources, self._limits.sensitive_topics)
        except Moderated:  # it would be refused again, and would hold up the rest of its thread
            notes = Notes({}, (), [])
        return await self._save(store, head, sources, notes, readable.now)

    async def _save(
        self,
        store: UserStore,
        head: Head,
        sources: Sources,
        notes: Notes,
        now: datetime,
        *,
        restart: bool = False,
    ) -> bool:
        """With `restart`, the thread's count of unread exchanges begins again."""
        ids = tuple(passage.id for passage in sources.exchanges)
        borrowing = [id_ for id_, gist in notes.gists.items() if sources.repeats_background(gist)]
        room = max(_MAX_BORROWING - len(head.borrowing), 0)
        gists = notes.gists | dict.fromkeys(borrowing[room:], "")
        passages = [
            passage.changed(gist=gists.get(passage.id, ""), unread=False, read_with=ids)
            for passage in sources.exchanges
        ]
        searcher = self._searcher
        vectors = await searcher.vectors(passage.indexed_text for passage in passages)
        async with store.transaction() as tx:
            stored = (await searcher.cache.index(tx, tx.current, PASSAGES)).memories
            changed = any(stored.get(passage.id) != passage for passage in sources.exchanges)
            overtaken = tx.current.overview != head.overview  # by a summary's call, or the reverse
            if changed or overtaken or tx.current.removals != head.removals:
                return False
            entries = [
                Entry(passage, vectors.get(passage.indexed_text, b""), searcher.embedder_name)
                for passage in passages
            ]
            await add_passages(searcher, tx, entries)
            tx.note_borrowing(borrowing[:room])
            tx.finish_reflection(OVERVIEW)
            if restart:
                tx.finish_reflection(key := key_of(passages[0].thread))
                tx.schedule_reflection(key, now)
            if notes.overview:
                tx.set_overview(Overview(notes.overview, now))
            if notes.stale:
                draft = await open_draft(searcher, tx)
                draft.source = "reflection"
                _end_stale(draft, notes.stale, sources)
                await save_draft(searcher, tx, draft)
        return True

    async def _clear_finished(
        self, tx: Transaction, began: Head, later: set[str], now: datetime
    ) -> None:
        """Take off the schedule whatever was due. A thread that has more to read begins again."""
        if began.removals != tx.current.removals:
            return
        waiting = {key_of(message.thread) for message in await tx.pending() if not message.failed}
        for key, due in began.reflections.items():
            if key not in later:
                has_grown = tx.current.reflections.get(key, due) != due
                tx.finish_reflection(key)
                if has_grown or key in waiting:  # an exchange is read only after its extraction
                    tx.schedule_reflection(key, now)


def _mark(head: Head, summary: str) -> str:
    """Return a value that changes with the summary, and whenever the overview is dropped."""
    return key_of(head.epoch, str(head.removals), summary)


def _end_stale(draft: Draft, stale: Sequence[Stale], sources: Sources) -> None:
    """End each memory that is not pinned, if its cause is a later, current memory."""
    shown = [memory.id for memory in sources.memories]

    def current(given: object) -> Memory | None:
        memory = draft.find(resolve_id(str(given), shown) or str(given))
        return memory if memory and memory.status_at(draft.now) == "current" else None

    for memory, cause in [(current(each.id), current(each.because)) for each in stale]:
        if memory and cause and not memory.pinned and cause.last_said_at > memory.last_said_at:
            event = Event(cause.last_said_at, "ended", "reflection")
            end(draft, memory.changed(ended_by=cause.id), event)
