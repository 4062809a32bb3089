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
        its `gist` if it has one, and whether it is `outdated` or `private`.
        """
        if not self._searcher.limits.recall_conversations:
            raise BadInput("Past conversations are not searched: RECALL_CONVERSATIONS is false.")
        if not 1 <= limit <= _MAX_RESULTS:
            raise BadInput(f"The limit must be from 1 to {_MAX_RESULTS}.")
        query = checked(query, "query", MAX_MESSAGE)
        return await self._searcher.conversations(self._store, query, limit, tokens)
