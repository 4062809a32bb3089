"""Start-up and access rules for Aegra, which itself limits each thread to its creator."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from aegra_api.core.auth_middleware import get_auth_instance
from aegra_api.core.database import db_manager
from fastapi import FastAPI
from langgraph_sdk import Auth
from starlette.exceptions import HTTPException

from app.web.tokens import OPERATOR, Tokens
from errors import BadInput, NotFound
from graph.agent import Agent
from memory import label_of
from settings import load_settings

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ERASURE = Path(__file__).with_name("erasure.sql").read_text()

agent = Agent(load_settings())
auth = Auth()
_tokens = Tokens(agent.settings)


@asynccontextmanager
async def _lifespan(_: FastAPI) -> AsyncIterator[None]:
    if not _tokens.required:
        raise BadInput("Aegra needs sign-in. Set AUTH_JWT_SECRET or AUTH_JWKS_URL.")
    if get_auth_instance() is not auth:  # Aegra would go on, and let everyone in
        raise BadInput("Aegra did not load the sign-in rules. Check `auth` in aegra.json.")
    if agent.settings.store_url:
        raise BadInput("Unset STORE_URL: erasure reaches Aegra's tables only in one database.")
    async with agent.connected():
        async with db_manager.lg_pool.connection() as connection:
            await connection.execute(_ERASURE)
        # Aegra compiles its own store into every graph, and that one has no lock across processes.
        db_manager.get_store = lambda: agent.engine.store
        agent.engine.look_for_work()
        yield


app = FastAPI(lifespan=_lifespan)


@auth.authenticate
async def authenticate(headers: dict[str, str]) -> dict[str, Any]:
    try:
        caller = await _tokens.verify(headers.get("authorization"))
    except HTTPException as error:
        raise Auth.exceptions.HTTPException(401, error.detail) from None
    return {
        "identity": label_of(caller.user, caller.tenant),  # two tenants may each have an "ana"
        "user_id": caller.user,
        "tenant": caller.tenant,
        "spaces": list(caller.spaces),
        "permissions": [OPERATOR] if caller.operator else [],
    }


@auth.on
async def authorize(ctx: Any, value: Any) -> bool:
    """Allow threads and assistants. The store and crons would bypass checks and erasure."""
    if ctx.resource != "threads":
        return ctx.resource == "assistants" and ctx.action in {"read", "search"}
    thread = value.get("thread_id")
    if thread is not None and not _UUID.fullmatch(str(thread)):
        # `serve` keeps its checkpoints in the same table, under ids that can be worked out.
        raise Auth.exceptions.HTTPException(422, "A thread's id must be a UUID, in lower case.")
    if ctx.action == "delete" and set(value) == {"thread_id"}:  # the thread, not one of its runs
        with suppress(NotFound):
            await agent.threads(ctx.user.user_id, tenant=ctx.user.tenant).delete(thread)
    return True
