"""Where a user's threads and other memories repeat a memory, and cutting those sentences out.

Words are compared, not meanings, so a paraphrase is missed. docs/reference/page.md has the rule.
"""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Self

from msgspec.structs import replace

from ..backends.backend import Backend
from ..language.forgetting import content_terms, particulars
from ..language.sentences import sentences
from ..language.terms import terms
from ..language.text import GAP
from ..recall.search import Searcher
from ..record import Memory
from ..storage.head import Json
from ..storage.passages import passage_id
from ..storage.rows import ThreadRow, entries_of
from ..storage.transcript import title_of
from ..storage.user_store import UserStore
from ..writing.commit import drafting
from ..writing.reconcile import Draft

_RARE = 20
"""A word that is in more of the user's sentences than this says nothing about one memory."""


class _Sentence(NamedTuple):
    text: str
    repeats: bool
    """Whether it repeats the memory. If not, it only has the `shared` words in common with it."""
    shared: set[str]


class Mentions:
    def __init__(
        self, searcher: Searcher, backend: Backend, store: UserStore, versions: list[Memory]
    ) -> None:
        self._searcher, self._backend, self._store = searcher, backend, store
        self._events = [event for memory in versions for event in memory.events]
        self._ids = {memory.id for memory in versions}
        self._texts = {text for memory in versions for text in memory.wordings}
        self._wordings = [content_terms(text) for text in self._texts]
        self._particulars = {term for text in self._texts for term in particulars(text)}
        self._keep: Collection[str] = ()
        self._also: Collection[str] = ()

    @classmethod
    async def of(cls, searcher: Searcher, backend: Backend, store: UserStore, id_: str) -> Self:
        """Of a memory, its earlier versions and its held edits, which a forget removes together."""
        draft = Draft(await searcher.index(store), searcher.clock(), store)
        versions = draft.ancestry(draft.get(id_))
        versions += draft.held_edits(versions)
        return cls(searcher, backend, await store.in_present_epoch(), versions)

    def choose(self, *, keep: Collection[str], also: Collection[str]) -> None:
        """Take the user's choice: `sentences` to keep, and `similar` ones to cut too."""
        self._keep, self._also = set(keep), set(also)

    async def find(self) -> list[Json]:
        """List each `thread` and other `memory` that has something in common with the memory.

        Each has a `title`, the `sentences` that repeat the memory, and the `similar` ones, which
        only share a rare word. A memory's title is its text, and its sentences are from its quotes.
        """
        places: list[tuple[Json, list[_Sentence]]] = []
        for thread in await self._store.threads():
            entries = await self._store.transcript(thread.id)
            title, by_entry = await asyncio.to_thread(self._in_thread, thread, entries)
            place = {"thread": thread.id, "title": thread.title}
            places.append((place, [*title, *chain.from_iterable(by_entry)]))
        others = await self._others()
        places += await asyncio.to_thread(lambda: [self._in_memory(other) for other in others])
        counts = Counter(t for _, found in places for s in found if not s.repeats for t in s.shared)
        rare = {term for term in self._particulars if counts[term] <= _RARE}
        listed = []
        for place, found in places:
            repeats = [s.text for s in found if s.repeats]
            similar = [s.text for s in found if not s.repeats and s.shared & rare]
            if repeats or similar or ("memory" in place and content_terms(place["title"]) & rare):
                listed.append({**place, "sentences": repeats, "similar": similar})
        return listed

    def is_in(self, state: object) -> bool:
        """Whether a checkpoint's values name the memory, as a prompt or a tool's result may."""
        written = repr(state)
        quoted = (repr(text)[1:-1] for text in self._texts)
        return any(mark in written for mark in (*self._ids, *quoted))

    async def in_checkpoints(self, thread_id: str) -> bool:
        for id_ in await self._checkpoint_ids(thread_id):
            async for saved in self._backend.saver.alist({"configurable": {"thread_id": id_}}):
                if self.is_in(saved.checkpoint["channel_values"]):
                    return True
        return False

    async def drop_checkpoints(self, thread_id: str) -> None:
        for id_ in await self._checkpoint_ids(thread_id):
            await self._backend.saver.adelete_thread(id_)
        await self._backend.scrub()

    async def cut(self, thread_id: str) -> None:
        """Put a gap for each sentence in the transcript, the title and the pending messages."""
        table = entries_of(thread_id)
        async with self._store.transaction() as tx:
            thread = await tx.thread(thread_id)
            rows = dict(sorted((await tx.read_all(table)).items()))
            rows = {key: entry for key, entry in rows.items() if not entry.get("expired")}
            if not (thread and rows):
                return
            in_title, found = self._in_thread(thread, list(rows.values()))
            told = dict(zip(rows, map(_repeating, found), strict=True))
            tx.delete_passages(passage_id(thread_id, id_) for id_ in _exchanges_of(rows, told))
            cut = {key: self._entry_without(entry, told[key]) for key, entry in rows.items()}
            for key, entry in cut.items():
                if entry != rows[key]:
                    tx.put(table, key, entry)
            first = min(rows)
            if _repeating(in_title) or (told[first] and _is_titled_by(thread, rows[first])):
                thread.title = title_of(cut[first]["text"])
            tx.put_thread(replace(thread, summary_after=0))  # its summary is made again
            gone = [sentence for cuts in told.values() for sentence in cuts]
            for message in await tx.pending():
                if message.thread == thread_id:
                    text, asked = _without(message.text, gone), _without(message.asked, gone)
                    tx.put_pending(replace(message, text=text, asked=asked))

    async def cut_quotes(self, memory_ids: Iterable[str]) -> None:
        """Put a gap for each sentence in other memories' quotes and earlier wordings."""

        def cut(text: str) -> str:
            return _without(text, _repeating(self._in_text(text)))

        async with drafting(self._searcher, self._store) as draft:
            for memory in filter(None, map(draft.find, memory_ids)):
                events = (replace(e, quote=cut(e.quote), was=cut(e.was)) for e in memory.events)
                draft.put(memory.changed(quote=cut(memory.quote), events=tuple(events)))

    def _entry_without(self, entry: Json, unwanted: list[str]) -> Json:
        """Cut sentences from an entry, and the memory's words from such as "keywords: bees"."""

        def reason(why: str) -> str:
            name, _, words = why.partition(": ")
            return why if self._particulars.isdisjoint(terms(words) + words.split(", ")) else name

        entry = {**entry, "text": _without(entry["text"], unwanted)}
        if "attached" in entry:
            entry["attached"] = _without(entry["attached"], unwanted)
        if recalled := entry.get("recalled"):
            entry["recalled"] = [
                {**hit, "why": [*map(reason, hit.get("why", []))]} for hit in recalled
            ]
        return entry

    async def _others(self) -> list[Memory]:
        memories = (await self._searcher.index(self._store)).memories.values()
        return [memory for memory in memories if memory.id not in self._ids]

    def _in_memory(self, memory: Memory) -> tuple[Json, list[_Sentence]]:
        quoted = [memory.quote, *(text for e in memory.events for text in (e.quote, e.was))]
        found = [s for text in dict.fromkeys(quoted) for s in self._in_text(text)]
        return {"memory": memory.id, "title": memory.text}, found

    def _in_thread(
        self, thread: ThreadRow, entries: list[Json]
    ) -> tuple[list[_Sentence], list[list[_Sentence]]]:
        """Return the sentences of the title, if it has one of its own, and those of each entry."""
        events = [event for event in self._events if event.thread == thread.id]
        quotes: list[set[str]] = []
        found = []
        for entry in entries:
            if entry["role"] == "user":
                quotes = [content_terms(e.quote) for e in events if e.message == entry.get("id")]
            recalled = any(hit["id"] in self._ids for hit in entry.get("recalled", []))
            prompted = entry["role"] != "user" and (recalled or bool(quotes))
            found.append(self._in_text(entry["text"], quotes, prompted=prompted))
            found[-1] += self._in_text(entry.get("attached", ""))
        title = "" if entries and _is_titled_by(thread, entries[0]) else thread.title
        return self._in_text(title, prompted=any(map(_repeating, found))), found

    def _in_text(
        self, text: str, quotes: Collection[set[str]] = (), *, prompted: bool = False
    ) -> list[_Sentence]:
        """List the sentences that repeat the memory, or share a word with it.

        `quotes` are the memory's, from this exchange. The writer of a `prompted` text had just
        read the memory, so one shared word is enough.
        """
        found = []
        for sentence in map(str.strip, sentences(text)):
            said = content_terms(sentence)
            shared = said & self._particulars
            repeats = (
                any(2 * len(said & quote) > min(len(said), len(quote)) for quote in quotes)
                or any(len(said & w) > (0 if prompted else len(w) / 2) for w in self._wordings)
                or (bool(shared) and sentence in self._also)
            )
            if (repeats or shared) and sentence not in self._keep:
                found.append(_Sentence(sentence, repeats, shared))
        return found

    async def _checkpoint_ids(self, thread_id: str) -> list[str]:
        thread = await self._store.thread(thread_id)
        return thread.checkpoints if thread else []


def _repeating(found: list[_Sentence]) -> list[str]:
    return [sentence.text for sentence in found if sentence.repeats]


def _is_titled_by(thread: ThreadRow, first: Json) -> bool:
    """Whether the title only quotes the first message. An imported thread has its own."""
    return thread.title == title_of(first["text"])


def _without(text: str, unwanted: list[str]) -> str:
    parts = sentences(text)
    return "".join(p.replace(p.strip(), GAP) if p.strip() in unwanted else p for p in parts)


def _exchanges_of(rows: dict[str, Json], told: dict[str, list[str]]) -> Iterator[str]:
    """The id of the user's message in each exchange that has something to cut."""
    asked = ""
    for key, entry in rows.items():
        asked = entry.get("id", "") if entry["role"] == "user" else asked
        if told[key]:
            yield asked
