"""The engine: the database, caches and extractor that all users' memories share."""

from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any, Self

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from .admin import erasure, exporting, importing, reindex, tidy, uploads
from .admin.playbooks import Playbooks
from .admin.progress import Progress, unwatched
from .backends.in_memory import in_memory_backend
from .backends.registry import open_backend
from .kinds.builtin import KINDS
from .kinds.kind import Kind
from .options import MemoryLimits, MemorySettings
from .recall.search import Searcher
from .storage.user_store import UserStore, users
from .system import Clock, local_time
from .user import UserMemory
from .writing.writer import Writer


class MemoryEngine:
    """Making one does no I/O, and until it is `connected` it keeps memories in the process.

    `MemoryEngine()` searches by keyword and needs no model, which suits a test.
    """

    def __init__(
        self,
        limits: MemoryLimits | None = None,
        *,
        model: BaseChatModel | None = None,
        kinds: Sequence[Kind] = KINDS,
        clock: Clock = local_time,
        searcher: Searcher | None = None,
    ) -> None:
        """`model` extracts memories. With none, statements are kept word for word."""
        self.limits, self.model, self.clock = limits or MemoryLimits(), model, clock
        self.kinds = {kind.name: kind for kind in kinds}
        self.backend = in_memory_backend()
        self.searcher = searcher or Searcher.from_settings(self.limits, clock)
        self.writer = Writer(self.searcher, model, self.kinds)

    @asynccontextmanager
    async def connected(self, settings: MemorySettings) -> AsyncIterator[Self]:
        """Open the database that the settings name."""
        async with aclosing(self.searcher), open_backend(settings) as self.backend:
            yield self

    def using(self, store: BaseStore) -> Self:
        """The same engine on a store that someone else opened, such as a LangGraph server."""
        engine = copy(self)
        engine.backend = replace(self.backend, store=store)
        return engine

    @property
    def store(self) -> BaseStore:
        return self.backend.store

    @property
    def checkpointer(self) -> BaseCheckpointSaver[Any]:
        return self.backend.saver

    @property
    def where(self) -> str:
        """The database, for people to read."""
        return self.backend.where

    @property
    def playbooks(self) -> Playbooks:
        return Playbooks(self.searcher, UserStore(self.store, None))

    def user(self, user_id: str) -> UserMemory:
        return UserMemory(self.writer, self.backend, user_id)

    async def users(self) -> list[str]:
        return await users(self.store)

    async def erase(self, user_id: str) -> None:
        """Remove a user altogether: memories, history, pending work, threads, indexes, caches."""
        await erasure.erase(self.searcher, self.backend, self.user(user_id).store)

    async def tidy(self, *, dry_run: bool = False) -> tidy.Report:
        """Finish pending work, age memories and prune checkpoints, for all users."""
        return await tidy.tidy(self.writer, self.backend, dry_run=dry_run)

    async def reindex(self, progress: Progress = unwatched) -> int:
        """Embed what the present embedder has not, and rebuild the outside indexes."""
        return await reindex.reindex(self.searcher, self.store, progress)

    def export(self, user_id: str, *, threads: bool = False) -> AsyncIterator[str]:
        """One user's memories as JSON Lines. With `threads`, their transcripts too."""
        return exporting.export_user(self.user(user_id), threads=threads)

    def export_all(self) -> AsyncIterator[str]:
        """Every user with their threads, and the playbooks: what a move to another store needs."""
        return exporting.export_all(self.writer, self.backend)

    async def import_lines(
        self,
        lines: Iterable[bytes | str],
        *,
        user_id: str | None = None,
        default_user: str | None = None,
        extract: bool = False,
        progress: Progress = unwatched,
    ) -> importing.Imported:
        """Store JSON Lines as they are or, with `extract`, treat them as old chat messages."""
        importer = importing.Importer(self.writer, self.store, extract, progress)
        return await importer.run(lines, user_id=user_id, default_user=default_user)

    async def import_upload(self, body: bytes, *, user_id: str, review: bool) -> importing.Imported:
        """One user's file. With `review`, an end user sent it, so only its words are taken."""
        return await uploads.import_upload(self.writer, self.user(user_id), body, review=review)

    async def ping(self) -> None:
        """Raises if the database does not answer."""
        await UserStore(self.store, None).head()

    async def warm_up(self) -> None:
        """Load the embedder now, so that the first message does not wait for it."""
        await self.searcher.embed(["hello"])


@asynccontextmanager
async def open_memory(
    settings: MemorySettings | None = None,
    *,
    model: BaseChatModel | None = None,
    kinds: Sequence[Kind] = KINDS,
    clock: Clock = local_time,
) -> AsyncIterator[MemoryEngine]:
    """An engine on its database. The settings come from the environment unless they are given."""
    settings = settings or MemorySettings.load()
    engine = MemoryEngine(settings, model=model, kinds=kinds, clock=clock)
    async with engine.connected(settings):
        yield engine
