"""Where a user's threads still tell of a memory, and cutting those sentences out.

Words are compared, not meanings, so a paraphrase is missed. docs/page.md has the rule.
"""

from collections.abc import Iterator
from typing import Self

from msgspec.structs import replace

from ..backends.backend import Backend
from ..language.forgetting import telling
from ..language.sentences import sentences
from ..recall.search import Searcher
from ..record import Memory
from ..storage.head import Json
from ..storage.passages import passage_id
from ..storage.rows import entries_of
from ..storage.transcript import title_of
from ..storage.user_store import UserStore
from ..writing.reconcile import Draft

GAP = "[…]"


class Mentions:
    def __init__(self, store: UserStore, backend: Backend, versions: list[Memory]) -> None:
        self._store, self._backend = store, backend
        self._events = [event for memory in versions for event in memory.events]
        self._ids = {memory.id for memory in versions}
        self._texts = {m.text for m in versions} | {e.was for e in self._events if e.was}
        self._wordings = [telling(text) for text in self._texts]

    @classmethod
    async def of(cls, searcher: Searcher, backend: Backend, store: UserStore, id_: str) -> Self:
        """Of a memory and its earlier versions, which are what forgetting it removes."""
        draft = Draft(await searcher.index(store), searcher.clock(), store)
        return cls(await store.in_present_epoch(), backend, draft.ancestry(draft.get(id_)))

    async def find(self) -> list[Json]:
        """Each `thread` that tells of the memory, with its `title` and the `sentences`."""
        found = []
        for thread in await self._store.threads():
            entries = await self._store.transcript(thread.id)
            if told := [s for cuts in self._told(thread.id, entries) for s in cuts]:
                found.append({"thread": thread.id, "title": thread.title, "sentences": told})
        return found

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
            rows = dict(sorted((await tx.read_all(table)).items()))
            told = dict(zip(rows, self._told(thread_id, list(rows.values())), strict=True))
            tx.delete_passages(passage_id(thread_id, id_) for id_ in _exchanges_of(rows, told))
            for place, (key, entry) in enumerate(rows.items()):
                if not told[key]:
                    continue
                text = _without(entry["text"], told[key])
                tx.put(table, key, {**entry, "text": text})
                if place == 0 and (thread := await tx.thread(thread_id)):
                    tx.put_thread(replace(thread, title=title_of(text)))
            gone = [sentence for cuts in told.values() for sentence in cuts]
            for message in await tx.pending():
                if message.thread == thread_id:
                    text, asked = _without(message.text, gone), _without(message.asked, gone)
                    tx.put_pending(replace(message, text=text, asked=asked))

    def _told(self, thread_id: str, entries: list[Json]) -> Iterator[list[str]]:
        """For each entry, its sentences that tell of the memory."""
        events = [event for event in self._events if event.thread == thread_id]
        quotes: list[set[str]] = []
        for entry in entries:
            if entry["role"] == "user":
                quotes = [telling(e.quote) for e in events if e.message == entry.get("id")]
            recalled = any(hit["id"] in self._ids for hit in entry.get("recalled", []))
            prompted = entry["role"] != "user" and (recalled or bool(quotes))
            parts = sentences(entry["text"])
            yield [part.strip() for part in parts if self._tells(part, quotes, prompted)]

    def _tells(self, sentence: str, quotes: list[set[str]], prompted: bool) -> bool:
        """`quotes` are from this exchange. A `prompted` reply had the memory before it."""
        said = telling(sentence)
        if any(2 * len(said & quote) > min(len(said), len(quote)) for quote in quotes):
            return True
        return any(len(said & w) > (0 if prompted else len(w) / 2) for w in self._wordings)

    async def _checkpoint_ids(self, thread_id: str) -> list[str]:
        thread = await self._store.thread(thread_id)
        return thread.checkpoints if thread else []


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
