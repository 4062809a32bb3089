"""The rules of `serve`, for the LangGraph server's own threads, runs, assistants and store.

langgraph.json sets `disable_studio_auth`. Without it, any request that claims to come from Studio
would skip `authenticate`.
"""

from typing import Any

from langgraph_api.store import get_store  # type: ignore[import-untyped]
from langgraph_sdk import Auth
from starlette.requests import HTTPConnection

from app.web.loopback import require_local
from app.web.studio_resume import authorize_continuing, continues
from app.web.tokens import OPERATOR, Tokens
from memory import ROOT, MemoryEngine, label_of
from settings import load_settings
from state.context import STUDIO_IDENTITY

_STUDIO_ORIGINS = {"https://smith.langchain.com", "https://eu.smith.langchain.com"}
_READS = {"read", "search", "get", "list_namespaces"}

_tokens = Tokens(load_settings())
_engine = MemoryEngine()
auth = Auth()


@auth.authenticate
async def authenticate(scope: dict[str, Any], authorization: str | None) -> dict[str, Any]:
    if not _tokens.required:
        require_local(HTTPConnection(scope), _STUDIO_ORIGINS)
        return {"identity": STUDIO_IDENTITY, "permissions": [OPERATOR]}
    identity = await _tokens.verify(authorization)
    return {
        "identity": identity.user,
        "permissions": [OPERATOR] if identity.operator else [],
        "tenant": identity.tenant,  # state/context.py reads these two
        "spaces": list(identity.spaces),
    }


@auth.on
async def authorize(ctx: Auth.types.AuthContext, value: Any) -> Auth.types.HandlerResult:
    """One handler for every resource, so that what is not named here is refused."""
    if not _tokens.required:
        return True
    operator, tenant = OPERATOR in ctx.permissions, ctx.user["tenant"]
    label = label_of(ctx.user.identity, tenant)
    if ctx.resource == "threads":  # and their runs
        if operator and ctx.action in {*_READS, "delete"}:
            return await _threads_of(tenant)
        if ctx.action == "create_run" and continues(value):
            label = await authorize_continuing(value, ctx.user, operator=operator)
        if ctx.action not in _READS and value.get("metadata") is not None:
            value["metadata"].update(owner=label, tenant=tenant)
        return {"owner": label}
    if ctx.resource == "store":
        prefix = tuple(value["namespace"] or ())[:2]
        if operator:
            return await _in_tenant(prefix, tenant)
        return ctx.action in _READS and prefix == (ROOT, label)  # a write would skip every check
    # Assistants and crons serve every tenant, so no tenant's operator may change them.
    return (operator and not tenant) or (ctx.resource == "assistants" and ctx.action in _READS)


async def _threads_of(tenant: str) -> Auth.types.HandlerResult:
    if tenant:
        return {"tenant": tenant}
    # A thread from a release without tenants names none, so its owner tells where it belongs.
    engine = _engine.using(await get_store())
    owners = [{"owner": label_of(user)} for user in await engine.users()]
    either: Any = {"$or": [{"tenant": ""}, *owners]}
    return either if owners else {"tenant": ""}


async def _in_tenant(prefix: tuple[str, ...], tenant: str) -> bool:
    """Whether all that lies under a namespace's prefix belongs to the tenant."""
    engine = _engine.using(await get_store()).tenant(tenant)
    if not tenant and not await engine.tenants():
        return True
    users = [engine.user(name) for name in await engine.users()]
    spaces = [engine.space(name) for name in await engine.spaces()]
    return any(prefix == (ROOT, memory.label) for memory in [*users, *spaces])
