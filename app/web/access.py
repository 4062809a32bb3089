"""Who is calling, and whose data they may touch. Every API route depends on `caller`."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPBearer

from app.web.loopback import require_local
from app.web.tokens import Identity
from graph.agent import Agent
from memory import UserMemory
from state.context import LOCAL_USER


@dataclass(frozen=True)
class Access:
    agent: Agent
    identity: Identity
    memory: UserMemory
    """The caller's own, unless an operator asked for another user's."""


async def caller(
    request: Request,
    _scheme: Annotated[object, Depends(HTTPBearer(auto_error=False))],  # for OpenAPI
    user: Annotated[str, Query(description="Ignored unless the caller is an operator.")] = "",
) -> Access:
    state = request.app.state
    if state.tokens.required:
        identity = await state.tokens.verify(request.headers.get("authorization"))
    else:
        require_local(request)
        identity = Identity(user or LOCAL_USER, operator=True)
    (state.reads if request.method == "GET" else state.writes).spend(identity.user)
    memory = state.agent.memory(user if user and identity.operator else identity.user)
    request.state.user = state.agent.memory(identity.user).label
    return Access(state.agent, identity, memory)


Caller = Annotated[Access, Depends(caller)]


async def operator(access: Caller) -> Access:
    if not access.identity.operator:
        raise HTTPException(403, "Only an operator may do that.")
    return access


Operator = Annotated[Access, Depends(operator)]
