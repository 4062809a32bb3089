"""The engine's part of `recollect doctor`. Each check says what it found, or raises."""

from contextlib import aclosing

from langchain_core.language_models import BaseChatModel

from ..backends.locks import locked
from ..backends.registry import open_backend
from ..errors import Unavailable
from ..kinds.builtin import KINDS
from ..options import MemorySettings
from ..recall.embedders import open_embedder
from ..recall.search import Searcher
from ..storage.pending import PendingMessage
from ..storage.user_store import users
from ..system import local_time
from ..writing.extractor import Extractor, Unreadable


async def check_database(settings: MemorySettings) -> str:
    async with open_backend(settings) as backend:
        await backend.saver.aget_tuple({"configurable": {"thread_id": "doctor"}})
        async with locked(backend.store, "doctor") as store:
            return f"{backend.where}, with {len(await users(store))} users"


async def check_extractor(model: BaseChatModel | None, seconds: float) -> str:
    if not model:
        return "not needed without a model"
    message = PendingMessage(text="I live in Leeds.", thread="", message="", at=local_time())
    try:
        proposals = await Extractor(model, KINDS, seconds=seconds).propose(message, [])
    except Unreadable as error:
        raise Unavailable(f"{error} Set MEMORY_MODEL to a model that can write JSON.") from None
    return f"a readable reply, with {len(proposals.memories)} proposals for {message.text!r}"


async def check_embedder(settings: MemorySettings) -> str:
    embedder = open_embedder(settings)
    if not embedder:
        return "none, so recall is by keyword"
    return f"{embedder.name}, {len((await embedder.embed(['hello']))[0])} dimensions"


async def check_indexes(settings: MemorySettings) -> str:
    async with aclosing(Searcher.from_settings(settings)) as searcher:
        found = [*await searcher.external.check(), *await searcher.cache.check()]
        if searcher.reranker:
            await searcher.reranker.rerank("hello", [])
    if faults := [f"{name}: {fault}" for name, fault in found if fault]:
        raise Unavailable(" ".join(faults))
    return ", ".join(name for name, _ in found) or "in this process"
