"""The engine: the database, caches and extractor that all users' memories share."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import aclosing, asynccontextmanager
from copy import copy
from dataclasses import replace
from datetime import date, datetime
from typing import IO, Any, Self

from langchain_core.language_models import BaseChatModel
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from .admin import cues, erasure, exporting, gists, passages, reindex, review, tidy
from .admin.imports import Imported, needs_importers
from .admin.mentions import Mentions
from .admin.playbooks import Playbooks
from .admin.progress import Progress, unwatched
from .audit import journal, usage
from .backends.in_memory import in_memory_backend
from .backends.registry import open_backend
from .errors import BadInput
from .kinds.builtin import KINDS
from .kinds.kind import Kind
from .language.text import checked_id
from .options import MemoryLimits, MemorySettings
from .recall.search import Searcher
from .storage.head import Json
from .storage.scope import Scope, checked_spaces
from .storage.user_store import UserStore, every_store, users
from .system import Clock, local_time
from .user import UserMemory
from .worker import Worker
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
        self.tenant_id = ""
        self.loop: asyncio.AbstractEventLoop | None = None
        """The event loop that its connections belong to."""
        self.backend = in_memory_backend()
        self.searcher = searcher or Searcher.from_settings(self.limits, clock)
        self.writer = Writer(self.searcher, model, self.kinds)
        self.worker = Worker(self.writer)

    @asynccontextmanager
    async def connected(self, settings: MemorySettings) -> AsyncIterator[Self]:
        """Open the database that the settings name, and start the worker's timer."""
        self.loop = asyncio.get_running_loop()
        async with aclosing(self.searcher), open_backend(settings) as self.backend:
            self.worker.watch(self.store, always=True)
            try:
                yield self
            finally:
                await self.worker.stop()
                await self.flush()

    def look_for_work(self) -> None:
        """Have the worker look for waiting work now, as a server does when it starts."""
        self.worker.watch(self.store, always=True, now=True)

    async def flush(self) -> None:
        """Wait for the writes that are going on in the background."""
        await self.worker.flush()
        await self.searcher.cache.flush()

    def tenant(self, name: str | None) -> Self:
        """The same engine, whose users, spaces and playbooks are those of one tenant."""
        engine = copy(self)
        engine.tenant_id = self._tenant_or(name)
        return engine

    def using(self, store: BaseStore) -> Self:
        """The same engine on a store that someone else opened, such as a LangGraph server."""
        if store is self.store:
            return self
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
        return Playbooks(self.searcher, UserStore(self.store, Scope(tenant=self.tenant_id)))

    def user(
        self, user_id: str, *, tenant: str | None = None, spaces: Sequence[str] = ()
    ) -> UserMemory:
        """`spaces` are recalled for the user too, so they must come from trusted code."""
        scope = Scope(checked_id(user_id, "user id"), self._tenant_or(tenant))
        store = UserStore(self.store, scope, spaces=checked_spaces(spaces))
        return UserMemory(self.worker, self.backend, store)

    def space(self, name: str, *, tenant: str | None = None) -> UserMemory:
        """Memory that several of a tenant's users recall, such as an account's or a project's."""
        scope = Scope(tenant=self._tenant_or(tenant), space=checked_id(name, "space"))
        return UserMemory(self.worker, self.backend, UserStore(self.store, scope))

    async def tenants(self) -> list[str]:
        return sorted({store.scope.tenant for store in await every_store(self.store)} - {""})

    async def users(self) -> list[str]:
        return await users(self.store, self.tenant_id)

    async def spaces(self) -> list[str]:
        stores = await every_store(self.store, self.tenant_id)
        return [store.scope.space for store in stores if store.scope.space]

    async def erase(self, user_id: str) -> None:
        """Remove a user altogether: memories, history, pending work, threads, indexes, caches."""
        await erasure.erase(self.searcher, self.backend, [self.user(user_id).store])

    async def erase_space(self, name: str) -> None:
        await erasure.erase(self.searcher, self.backend, [self.space(name).store])

    async def erase_tenant(self) -> None:
        """Remove every user, space and playbook of this tenant."""
        if not self.tenant_id:
            raise BadInput("Name the tenant to erase.")
        await erasure.erase_tenant(self.searcher, self.backend, self.tenant_id)

    async def review_queue(
        self, memory: UserMemory | None, *, type_: str = "", limit: int = 50, offset: int = 0
    ) -> Json:
        """List what waits for a person, of one user or else of the whole tenant."""
        stores = [memory.store] if memory else await every_store(self.store, self.tenant_id)
        return await review.review_queue(
            stores, self.writer.checks, type_=type_, limit=limit, offset=offset
        )

    async def changes(self, since: datetime | None = None, *, limit: int = 100) -> Json:
        """Read a page of all of this tenant's journals, as `UserMemory.changes` does of one."""
        return await journal.tenant_changes(self.store, self.tenant_id, since, limit)

    async def usage(
        self, user_id: str | None = None, *, since: date | None = None, until: date | None = None
    ) -> Json:
        """Sum the tokens of one user, or of each of this tenant's, by job. Both days count."""
        if user_id is not None:
            return await usage.usage([self.user(user_id).store], since, until)
        return await usage.usage(await every_store(self.store, self.tenant_id), since, until)

    async def measure_queue(self) -> dict[str, float]:
        """Of all tenants: messages `waiting` and `failed`, and the oldest wait in seconds."""
        return await review.measure_queue(self.store, self.clock())

    async def discard_failed(self, memory: UserMemory, id_: str) -> None:
        await review.discard_failed(memory.store, id_)

    async def mentions(self, memory: UserMemory, id_: str) -> Mentions:
        """Where a user's threads tell of one of their memories."""
        return await Mentions.of(self.searcher, self.backend, memory.store, id_)

    async def tidy(self, *, dry_run: bool = False) -> tidy.Report:
        """Finish pending work, age memories and prune checkpoints, for all users."""
        return await tidy.tidy(self.worker, self.backend, dry_run=dry_run)

    async def reindex(self, progress: Progress = unwatched) -> int:
        """Embed what the present embedder has not, and rebuild the outside indexes."""
        return await reindex.reindex(self.searcher, self.store, progress)

    async def index_old_transcripts(self) -> int:
        """Let format 1 transcripts be recalled. docs/reference/conversations.md has a warning."""
        return await passages.index_old_transcripts(self.searcher, self.store)

    async def count_cue_calls(self) -> int:
        """How many model calls `add_cues` would make."""
        return await cues.count_calls(self.searcher, self.store)

    async def add_cues(self, progress: Progress = unwatched) -> int:
        """Have the model write cues for the memories that have none. Returns how many got them."""
        return await cues.add_cues(self.searcher, self.store, self.writer.extractor, progress)

    async def count_gist_calls(self) -> int:
        """How many model calls `add_gists` would make."""
        return await gists.count_calls(self.worker.reflector, self.store)

    async def add_gists(self, progress: Progress = unwatched) -> int:
        """Reflect on every exchange that has not been read. Returns how many were read."""
        return await gists.add_gists(self.worker.reflector, self.store, progress)

    def export(self, user_id: str, *, threads: bool = False) -> AsyncIterator[str]:
        """One user's memories as JSON Lines. With `threads`, their transcripts too."""
        return exporting.export_user(self.user(user_id), threads=threads)

    def export_space(self, name: str) -> AsyncIterator[str]:
        return exporting.export_user(self.space(name))

    def export_tenant(self) -> AsyncIterator[str]:
        """This tenant's users with their threads, its spaces and its playbooks."""
        return exporting.export_all(self.worker, self.backend, self.tenant_id)

    def export_all(self) -> AsyncIterator[str]:
        """The same for every tenant: what a move to another store needs."""
        return exporting.export_all(self.worker, self.backend, self.tenant_id or None)

    async def import_lines(
        self,
        lines: Iterable[bytes | str],
        *,
        user_id: str | None = None,
        default_user: str | None = None,
        extract: bool = False,
        progress: Progress = unwatched,
    ) -> Imported:
        """Store JSON Lines as they are or, with `extract`, treat them as old chat messages."""
        with needs_importers():
            from .importing.formats.base import Owners
            from .importing.importer import Importer
        importer = Importer(self.writer, self.store, extract, progress, self.tenant_id)
        return await importer.run_lines(lines, Owners(user_id, default_user))

    async def import_file(
        self,
        file: IO[bytes],
        *,
        user_id: str | None = None,
        default_user: str | None = None,
        user_column: str | None = None,
        extract: bool = False,
        dry_run: bool = False,
        progress: Progress = unwatched,
    ) -> Imported:
        """Import a file in any format of docs/reference/importing.md. A `dry_run` only counts."""
        with needs_importers():
            from .importing.formats.base import Owners
            from .importing.importer import Importer
        importer = Importer(self.writer, self.store, extract, progress, self.tenant_id, dry_run)
        return await importer.run_file(file, Owners(user_id, default_user, user_column))

    async def import_upload(
        self,
        body: bytes,
        *,
        user_id: str,
        review: bool,
        extract: bool = False,
        dry_run: bool = False,
    ) -> Imported:
        """Import one user's file. With `review`, an end user sent it, so every text is reviewed."""
        with needs_importers():
            from .importing.uploads import import_upload
        return await import_upload(
            self.worker, self.user(user_id), body, review=review, extract=extract, dry_run=dry_run
        )

    async def ping(self) -> None:
        """Raises if the database does not answer."""
        # The read outlives a caller that gives up, so that a silent connection is found and closed.
        await asyncio.shield(UserStore(self.store, Scope()).head())

    async def warm_up(self) -> None:
        """Load the embedder now, so that the first message does not wait for it."""
        await self.searcher.embed(["hello"])

    def _tenant_or(self, tenant: str | None) -> str:
        return self.tenant_id if tenant is None or tenant == "" else checked_id(tenant, "tenant")


@asynccontextmanager
async def open_memory(
    settings: MemorySettings | None = None,
    *,
    model: BaseChatModel | None = None,
    kinds: Sequence[Kind] = KINDS,
    extraction_notes: str = "",
    clock: Clock = local_time,
    **overrides: Any,
) -> AsyncIterator[MemoryEngine]:
    """An engine on its database. With no `settings`, they are the environment's and `overrides`."""
    if settings and overrides:
        raise BadInput("Give either `settings`, or single settings as keywords.")
    settings = settings or MemorySettings.load(**overrides)
    engine = MemoryEngine(
        settings.with_notes(extraction_notes), model=model, kinds=kinds, clock=clock
    )
    async with engine.connected(settings):
        yield engine
