"""The rules of `serve`, for the LangGraph server's own threads, runs, assistants and store.

langgraph.json sets `disable_studio_auth`. Without it, any request that claims to come from Studio
would skip `authenticate`.
"""

from typing import Any

from langgraph_sdk import Auth
from starlette.requests import HTTPConnection

from app.web.loopback import require_local
from app.web.tokens import OPERATOR, Tokens
from memory import ROOT, label_of
from settings import load_settings
from state.context import STUDIO_IDENTITY

_STUDIO_ORIGINS = {"https://smith.langchain.com", "https://eu.smith.langchain.com"}
_READS = {"read", "search", "get", "list_namespaces"}

_tokens = Tokens(load_settings())
auth = Auth()


@auth.authenticate
async def authenticate(scope: dict[str, Any], authorization: str | None) -> dict[str, Any]:
    if not _tokens.required:
        require_local(HTTPConnection(scope), _STUDIO_ORIGINS)
        return {"identity": STUDIO_IDENTITY, "permissions": [OPERATOR]}
    identity = await _tokens.verify(authorization)
    return {"identity": identity.user, "permissions": [OPERATOR] if identity.operator else []}


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.HandlerResult:
    """One handler for every resource, so that what is not named here is refused."""
    if not _tokens.required:
        return True
    operator, label = OPERATOR in ctx.permissions, label_of(ctx.user.identity)
    if ctx.resource == "threads":  # and their runs
        if operator and ctx.action in {*_READS, "delete"}:
            return True
        if ctx.action not in _READS and value.get("metadata") is not None:
            value["metadata"]["owner"] = label
        return {"owner": label}
    if ctx.resource == "store" and not operator:  # a write would skip every check on a memory
        return ctx.action in _READS and tuple(value["namespace"] or ())[:2] == (ROOT, label)
    return operator or (ctx.resource == "assistants" and ctx.action in _READS)
