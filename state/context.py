"""What a run is told from outside. It is JSON only, so that Studio can draw a form for it."""

import asyncio
from dataclasses import dataclass, field, replace

from langgraph.runtime import Runtime
from pydantic import BaseModel

from errors import BadInput

LOCAL_USER = "local"
STUDIO_IDENTITY = "langgraph-studio-user"


@dataclass(frozen=True)
class Context:
    user_id: str = ""
    """Whose memory this is. Studio and the CLI default to "local"."""
    channel: str = "chat"
    remember: bool = True
    """If false, the turn writes nothing to long-term memory."""
    timezone: str = ""
    """An IANA name, such as Asia/Shanghai. It is remembered for the user's later turns."""
    tenant: str = ""
    """The organisation that the user belongs to. Tenants share nothing."""
    spaces: list[str] = field(default_factory=list)
    """The tenant's shared memories that this user recalls too."""


@dataclass(frozen=True)
class ThreadContext(Context):
    """Adds the thread's own name, for when the checkpointer knows it by a scoped id."""

    thread: str = ""
    wait: bool = True
    """If false, the graph leaves the memory write to its caller."""
    instructions: str = ""
    """Added to the persona for this turn alone, and never stored."""
    response_format: type[BaseModel] | None = None
    """The model that the reply should be JSON for."""
    stop: asyncio.Event | None = None
    """Once it is set, the reply ends with what has been said so far."""


def resolve(runtime: Runtime[Context]) -> ThreadContext:
    """Work out who is speaking, and on which thread. A signed-in identity wins."""
    given, server = runtime.context or Context(), runtime.server_info
    user_id = given.user_id or (LOCAL_USER if server else "")
    if server and server.user and server.user.identity not in {"", STUDIO_IDENTITY}:
        user_id = server.user.identity
        tenant, spaces = getattr(server.user, "tenant", ""), getattr(server.user, "spaces", [])
        given = replace(given, tenant=tenant, spaces=list(spaces))
    if not user_id:
        raise BadInput("No user id was given. Pass context=Context(user_id=...).")
    thread = given.thread if isinstance(given, ThreadContext) else checkpoint_thread(runtime)
    return ThreadContext(**{**vars(given), "user_id": user_id, "thread": thread})


def from_end_user(runtime: Runtime[Context]) -> bool:
    """Whether a LangGraph server took the run from a signed-in user who is not an operator."""
    user = runtime.server_info and runtime.server_info.user
    if not user or user.identity in {"", STUDIO_IDENTITY}:
        return False
    return "operator" not in getattr(user, "permissions", ())


def checkpoint_thread(runtime: Runtime[Context]) -> str:
    """Return the id under which the checkpointer saves this run."""
    return str((runtime.execution_info and runtime.execution_info.thread_id) or "default")
