"""What langgraph.json points at. The server compiles in the store and checkpointer itself."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from graph.build import build
from graph.parts import assemble
from memory.admin.playbooks import Playbooks
from memory.backends.registry import open_backend
from settings import load_settings

_settings = load_settings()
_parts = assemble(_settings)
agent = build(_parts).compile(name="agent")


@asynccontextmanager
async def store() -> AsyncIterator[BaseStore]:
    async with open_backend(_settings) as backend:
        await _parts.profile.seed(Playbooks(_parts.system, backend.store))
        yield backend.store


@asynccontextmanager
async def checkpointer() -> AsyncIterator[BaseCheckpointSaver[Any]]:
    async with open_backend(_settings) as backend:
        yield backend.saver
