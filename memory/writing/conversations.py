"""Searching one user's past conversations."""

from ..errors import BadInput
from ..language.text import MAX_MESSAGE, checked
from ..recall.search import Searcher
from ..storage.head import Json
from ..storage.user_store import UserStore

_MAX_RESULTS = 100


class Conversations:
    def __init__(self, searcher: Searcher, store: UserStore) -> None:
        self._searcher, self._store = searcher, store

    async def search(self, query: str, *, limit: int = 5, tokens: int = 1000) -> list[Json]:
        """Find the best exchanges, with no minimum relevance score, and cut each to `tokens`.

        Each has its `thread`, the day it was `said`, the words of the `user` and the `assistant`,
        and whether it is `outdated`.
        """
        if not self._searcher.limits.recall_conversations:
            raise BadInput("Past conversations are not searched: RECALL_CONVERSATIONS is false.")
        if not 1 <= limit <= _MAX_RESULTS:
            raise BadInput(f"The limit must be from 1 to {_MAX_RESULTS}.")
        query = checked(query, "query", MAX_MESSAGE)
        found = await self._searcher.search(self._store, query, limit=1, shared=False, seen=())
        return found.passages.best(limit, tokens) if found.passages else []
