"""No test reads the developer's settings, or can reach a real provider."""

import gc
import os
from contextlib import AsyncExitStack

import pytest

from graph.agent import open_agent
from graph.testing import ScriptedModel
from settings import Settings
from tests.clock import Clock

for _name in [*Settings.model_fields, "model_name", "openai_api_base"]:
    os.environ.pop(_name.upper(), None)
os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false")
Settings.model_config["env_file"] = None

# The libraries leave many objects on import, which the garbage collector need not keep visiting.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


@pytest.fixture
def settings():
    return Settings(database_url="memory://", embeddings="none")


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def start(settings, clock):
    """`await start(*extractions, reply=..., **settings)` opens an agent on scripted models."""
    async with AsyncExitStack() as stack:

        async def open_(*extractions, reply="OK.", profile=None, **changes):
            return await stack.enter_async_context(
                open_agent(
                    Settings(**{**settings.model_dump(exclude_unset=True), **changes}),
                    model=reply if isinstance(reply, ScriptedModel) else ScriptedModel(reply),
                    memory_model=ScriptedModel(*extractions or [{"memories": []}]),
                    profile=profile,
                    clock=clock,
                )
            )

        yield open_
