"""Who is calling, and whose data they may touch. Every API route depends on `caller`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPBearer

from app.web.loopback import require_local
from app.web.tokens import Identity
from errors import BadInput
from graph.agent import Agent
from memory import ACTOR, MemoryEngine, UserMemory, checked_id, label_of
from state.context import LOCAL_USER


@dataclass(frozen=True)
class Access:
    agent: Agent
    identity: Identity
    user: str
    """The caller, unless an operator or a service named someone else. A service must."""
    spaces: Sequence[str]

    @cached_property
    def engine(self) -> MemoryEngine:
        """Routes use this one, which reaches the caller's tenant alone."""
        return self.agent.engine.tenant(self.identity.tenant)

    @cached_property
    def memory(self) -> UserMemory:
        if not self.user:  # or a forgotten parameter would pool every user's memories
            raise BadInput("A service must name the user that it acts for, with ?user=.")
        return self.engine.user(self.user, spaces=self.spaces)

    def speaker(self) -> dict[str, Any]:
        """The arguments that tell `agent.chat` who is speaking."""
        user = self.memory.user_id
        if user != self.identity.user and not self.identity.service:
            raise HTTPException(403, "An operator may review another user, but not chat as them.")
        return {"user_id": user, "tenant": self.identity.tenant, "spaces": self.spaces}


async def admit(
    request: Request, user: str = "", tenant: str | None = None, spaces: Sequence[str] = ()
) -> Access:
    """Sign the caller in, and count the request. The arguments are what they asked for."""
    state = request.app.state
    if state.tokens.required:
        identity = await state.tokens.verify(request.headers.get("authorization"))
    else:
        require_local(request, state.origins)
        named = "" if tenant is None else checked_id(tenant, "tenant")
        identity = Identity(user or LOCAL_USER, operator=True, tenant=named)
    if tenant not in {None, identity.tenant}:
        raise HTTPException(403, "The token is not for that tenant.")
    if not (identity.operator or identity.service):
        user, spaces = "", ()
    user = checked_id(user, "user id") if user else "" if identity.service else identity.user

    # A service speaks for many, so each of its users has an allowance of their own.
    label = label_of(user if user and identity.service else identity.user, identity.tenant)
    request.state.user = label
    if identity.tenant:
        request.state.tenant = identity.tenant
    reading = request.method == "GET" or request.scope["route"].name in {"recall", "recall_more"}
    (state.reads if reading else state.writes).spend(label)
    if user and user != identity.user:
        request.state.subject = label_of(user, identity.tenant)
    is_own = user == identity.user and not (identity.service or _is_shared(request))
    role = "service" if identity.service else "operator"
    trusted = identity.operator or identity.service
    ACTOR.set(f"{role}:{identity.user}" if trusted and not is_own else "self")
    return Access(state.agent, identity, user, [*identity.spaces, *spaces])


def _is_shared(request: Request) -> bool:
    """Whether the request is about a space or a whole tenant, and not about one user."""
    about_a_team = "team" in getattr(request.scope["route"], "tags", ())
    return about_a_team or not {"space", "everyone"}.isdisjoint(request.query_params)


async def caller(
    request: Request,
    _scheme: Annotated[object, Depends(HTTPBearer(auto_error=False))],  # for OpenAPI
    user: Annotated[str, Query(description="For operators and services: whose memory.")] = "",
    tenant: Annotated[str | None, Query(description="With sign-in, the token says.")] = None,
    spaces: Annotated[
        tuple[str, ...], Query(description="For operators and services: spaces to recall too.")
    ] = (),
) -> Access:
    return await admit(request, user, tenant, spaces)


Caller = Annotated[Access, Depends(caller)]


async def operator(access: Caller) -> Access:
    if not access.identity.operator:
        raise HTTPException(403, "Only an operator may do that.")
    return access


Operator = Annotated[Access, Depends(operator)]
Space = Annotated[str | None, Query(description="A space's memory, not a user's.")]


async def user_or_space(
    access: Caller,
    request: Request,
    space: Space = None,
) -> UserMemory:
    if space is None:
        return access.memory
    if not (access.identity.operator or access.identity.service):
        if space not in access.identity.spaces:
            raise HTTPException(403, "The token is not for that space.")
        if request.method != "GET":
            raise HTTPException(403, "Only an operator or a service may change a space.")
    return access.engine.space(space)


UserOrSpace = Annotated[UserMemory, Depends(user_or_space)]
