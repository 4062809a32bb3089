"""The web application: the API under /api, the review page, health checks and metrics."""

import asyncio
import re
from html import escape
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from about import TITLE
from app.web import (
    account_routes,
    audit_routes,
    chat_routes,
    memory_routes,
    metrics,
    recall_routes,
    review_routes,
    team_routes,
    view_routes,
)
from app.web.access import caller
from app.web.completions import routes as completions
from app.web.live_turns import LiveTurns
from app.web.middleware import MAX_BODY, MAX_HISTORY, EveryRequest, error_response
from app.web.rate_limit import RateLimit
from app.web.tokens import Tokens
from errors import BadInput, Unavailable
from graph.agent import Agent
from settings import Settings

_STATIC = Path(__file__).parent / "static"
_PAGE = (_STATIC / "index.html").read_text("utf-8").replace(">Recollect<", f">{escape(TITLE)}<")
_READS_PER_WRITE = 10  # the page reads several lists after each turn


def create_app(agent: Agent, settings: Settings) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN. /openapi.json stays.
    app = FastAPI(title=TITLE, docs_url=None, redoc_url=None)
    app.state.agent, app.state.tokens = agent, Tokens(settings)
    app.state.metrics = metrics.Metrics()
    app.state.turns = LiveTurns()
    app.state.task_model_callers = set()
    app.state.writes = RateLimit(settings.rate_limit)
    app.state.reads = RateLimit(settings.rate_limit * _READS_PER_WRITE)
    app.state.origins = _origins(settings.cors_origins)
    app.add_middleware(EveryRequest)
    if app.state.origins:  # added last, so that it is outermost and a page can read errors too
        app.add_middleware(
            CORSMiddleware,
            allow_origins=app.state.origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Retry-After", "X-Total-Count"],
        )
    signed_in = [Depends(caller), Depends(audit_routes.journal_access, scope="function")]
    for routes in (
        chat_routes,
        recall_routes,
        memory_routes,
        account_routes,
        team_routes,
        view_routes,
        review_routes,
        audit_routes,
    ):
        app.include_router(
            routes.router, prefix="/api", dependencies=signed_in, max_body_size=MAX_BODY
        )
    app.include_router(completions.router, max_body_size=MAX_HISTORY)
    if find_spec("app.web.mcp_routes"):  # a project may have no MCP server
        app.include_router(import_module("app.web.mcp_routes").router, max_body_size=MAX_BODY)
    app.include_router(metrics.router)
    app.mount("/static", StaticFiles(directory=_STATIC, check_dir=False), "static")

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: Exception) -> Response:
        return error_response(error)

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(_PAGE)

    @app.get("/livez")
    async def alive() -> dict[str, str]:
        """200 while the process answers, whatever the database does."""
        return {"status": "ok"}

    @app.get("/readyz")
    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """200 while the database answers."""
        try:
            await asyncio.wait_for(agent.engine.ping(), 3)
        except Exception as error:
            raise Unavailable("The database does not answer.") from error
        return {"status": "ok"}

    return app


def _origins(setting: str) -> list[str]:
    origins = [origin.rstrip("/").lower() for origin in setting.replace(",", " ").split()]
    if not all(re.fullmatch(r"\*|[a-z-]+://[\w.:\[\]-]+", origin) for origin in origins):
        raise BadInput(
            "Bad setting CORS_ORIGINS: write each site like https://app.example.com, with no path."
        )
    return origins
