"""What langgraph.json's `http.app` points at: the page and its API, under the project's name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.applications import Starlette
from starlette.responses import RedirectResponse
from starlette.routing import Mount, Route

from about import NAME
from app.web.server import create_app
from graph.agent import Agent
from settings import load_settings

# Both read files, which the dev server allows on import but not in its event loop.
_agent = Agent(load_settings())
_web = create_app(_agent, _agent.settings)


@asynccontextmanager
async def _lifespan(_: Starlette) -> AsyncIterator[None]:
    async with _agent.connected():
        await _agent.engine.worker.stop()  # graph/studio.py runs this process's worker
        yield


app = Starlette(
    routes=[Route(f"/{NAME}", RedirectResponse(f"{NAME}/")), Mount(f"/{NAME}", _web)],
    lifespan=_lifespan,
)
