"""What langgraph.json points at. The server compiles in the store and checkpointer itself."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore

from graph.agent import Agent
from memory import MemoryEngine
from settings import load_settings

_agent = Agent(load_settings())
agent = _agent.builder.compile(name="agent")


@asynccontextmanager
async def store() -> AsyncIterator[BaseStore]:
    async with _agent.connected():
        _agent.engine.look_for_work()
        yield _agent.engine.store


@asynccontextmanager
async def checkpointer() -> AsyncIterator[BaseCheckpointSaver[Any]]:
    async with MemoryEngine().connected(_agent.settings) as engine:
        await engine.worker.stop()  # the store's engine has the model, and does the waiting work
        yield engine.checkpointer
