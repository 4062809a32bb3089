"""The checks behind `recollect doctor`. Each stands alone, so one fault hides no other."""

from collections.abc import AsyncIterator
from contextlib import aclosing

from errors import Unavailable, describe, model_failure
from graph.models import chat_model
from graph.profile import load_profile
from memory.backends.registry import open_backend
from memory.recall.embedders import open_embedder
from memory.storage.locks import locked
from memory.storage.pending import PendingMessage
from memory.storage.user_store import users
from memory.system import MemorySystem, local_time, memory_system
from memory.writing.extractor import Unreadable
from nodes.should_remember import extractor_for
from settings import Settings


async def diagnose(settings: Settings) -> AsyncIterator[tuple[str, bool, str]]:
    """Yields each part's name, whether it works, and what was found or how to mend it."""
    for check in (_database, _profile, _model, _structured_output, _embedder, _indexes):
        name = check.__name__.strip("_").replace("_", " ")
        try:
            yield name, True, await check(settings)
        except Exception as error:
            yield name, False, describe(error)


async def _database(settings: Settings) -> str:
    async with open_backend(settings) as backend:
        await backend.saver.aget_tuple({"configurable": {"thread_id": "doctor"}})
        async with locked(backend.store, "doctor") as store:
            return f"{backend.where}, with {len(await users(store))} users"


async def _profile(settings: Settings) -> str:
    tools = ", ".join(tool.name for tool in load_profile(settings.profile).tools)
    return f"{settings.profile or 'the default'}, with {tools or 'no tools'}"


async def _model(settings: Settings) -> str:
    if not (model := chat_model(settings.model, settings)):
        return "none is set. For a real chat, set MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL)."
    tools = load_profile(settings.profile).tools
    try:
        await (model.bind_tools(tools) if tools else model).ainvoke("Reply with one word: OK")
    except Exception as error:
        raise model_failure(error) from error
    return f"{settings.model} answers"


async def _structured_output(settings: Settings) -> str:
    if not (model := chat_model(settings.memory_model or settings.model, settings)):
        return "not needed without a model"
    said = PendingMessage(text="I live in Leeds.", thread="", message="", at=local_time())
    try:
        proposals = await extractor_for(model, MemorySystem()).propose(said, [])
    except Unreadable as error:
        raise Unavailable(f"{error} Set MEMORY_MODEL to a model that can write JSON.") from None
    return f"a readable reply, with {len(proposals.memories)} proposals for {said.text!r}"


async def _embedder(settings: Settings) -> str:
    if not (embedder := open_embedder(settings)):
        return "none, so recall is by keyword"
    return f"{embedder.name}, {len((await embedder.embed(['hello']))[0])} dimensions"


async def _indexes(settings: Settings) -> str:
    async with aclosing(memory_system(settings)) as system:
        found = [*await system.external.check(), *await system.cache.check()]
        if system.reranker:
            await system.reranker.rerank("hello", [])
    if faults := [f"{name}: {fault}" for name, fault in found if fault]:
        raise Unavailable(" ".join(faults))
    return ", ".join(name for name, _ in found) or "in this process"
