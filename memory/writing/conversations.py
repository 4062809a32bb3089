"""One user's past conversations: each exchange becomes a passage, which later turns can find."""

from collections.abc import Sequence
from datetime import datetime

from ..errors import BadInput
from ..language.forgetting import particulars
from ..language.terms import terms
from ..language.text import MAX_MESSAGE, checked
from ..recall.search import Searcher
from ..record import Entry, Memory
from ..storage.head import PASSAGES, Json, Writes
from ..storage.passages import is_withheld
from ..storage.pending import PendingMessage
from ..storage.threads import Threads
from ..storage.user_store import LockedUserStore, UserStore
from .passages import adding, make_passage

_MOST_RESULTS = 100


class Conversations:
    def __init__(self, searcher: Searcher, store: UserStore, threads: Threads) -> None:
        self._searcher, self._store, self._threads = searcher, store, threads

    async def search(self, query: str, *, limit: int = 5, tokens: int = 1000) -> list[Json]:
        """The best exchanges, with no floor, each cut to `tokens`.

        Each has its `thread`, the day it was `said`, the words of the `user` and the `assistant`,
        and whether it is `outdated`.
        """
        if not self._searcher.limits.recall_conversations:
            raise BadInput("Past conversations are not searched: RECALL_CONVERSATIONS is false.")
        if not 1 <= limit <= _MOST_RESULTS:
            raise BadInput(f"The limit must be from 1 to {_MOST_RESULTS}.")
        query = checked(query, "query", MAX_MESSAGE)
        found = await self._searcher.search(self._store, query, limit=1, shared=False, seen=())
        return found.passages.best(limit, tokens) if found.passages else []

    async def log_reply(
        self,
        thread_id: str,
        reply: Json,
        at: datetime,
        *,
        answers: PendingMessage | None,
        recalled: Sequence[Json] = (),
    ) -> None:
        """Log a reply and, in the same write, its passage with the message that it `answers`.

        `recalled` are the memories that it was given, which count as used.
        """
        searcher, passage = self._searcher, None
        if answers and searcher.limits.recall_conversations:
            passage = make_passage(answers, reply["text"], _drawn_on(recalled, answers, reply))
        vectors = await searcher.vectors([passage.text] if passage else [])
        entries: list[Entry] = []
        writes = Writes()

        async def with_passage(held: LockedUserStore, thread: Json) -> Writes:
            if kept := passage and _allowed(passage, thread, held.current.forgets):
                entries.append(Entry(kept, vectors.get(kept.text, b""), searcher.embedder_name))
                writes.update(await adding(searcher, held, entries))
            return writes

        used = [memory["id"] for memory in recalled]
        head = await self._threads.log_reply(thread_id, reply, at, used=used, more=with_passage)
        searcher.cache.wrote(self._store.label, head, [key for _, key in writes], entries, PASSAGES)


def _drawn_on(recalled: Sequence[Json], message: PendingMessage, reply: Json) -> list[str]:
    """A standing memory is in every prompt, so it counts only if the exchange has a word of it."""
    said = set(terms(f"{message.text} {reply['text']}"))
    return [
        memory["id"]
        for memory in recalled
        if {"profile", "pinned"}.isdisjoint(memory["why"]) or said & particulars(memory["text"])
    ]


def _allowed(passage: Memory, thread: Json, forgets: int) -> Memory | None:
    """As much of a passage as its thread allows."""
    if thread.get("forgets") != forgets:  # the reply may hold what was forgotten meanwhile
        return None
    if thread.get("private"):  # the reply may repeat the private turn, in any words
        passage = passage.changed(text=passage.text.partition("\n")[0])
    return None if is_withheld(thread, passage.text) else passage
