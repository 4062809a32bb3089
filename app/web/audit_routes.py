"""Why a turn went as it did, who touched a user's data, and what the model calls cost."""

from collections.abc import AsyncIterator
from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.dependencies.utils import get_flat_params

from app.web.access import Caller, Operator, Space, operator, user_or_space
from memory import Json

router = APIRouter(tags=["audit"])

Everyone = Annotated[bool, Query(description="For operators: the whole tenant's.")]


_NOT_JOURNALLED = {
    *("send_message", "resume", "stop", "read_progress", "recall", "recall_more", "remember"),
    *("me", "list_changes", "read_usage"),  # these show none of the user's words
    *("export", "erase"),  # the engine journals these, and every change to a memory
}


async def journal_access(access: Caller, request: Request) -> AsyncIterator[None]:
    """Record that an operator or a service is reading, or has changed, someone else's data.

    Every route is recorded unless it is named above, so that a new one cannot be missed.
    """
    route = request.scope["route"]
    takes_a_space = any(field.name == "space" for field in get_flat_params(route.dependant))
    space = request.query_params.get("space") if takes_a_space else None
    if route.name in _NOT_JOURNALLED or "team" in route.tags or not (access.user or space):
        yield
        return
    memory, what = access.engine.space(space) if space else access.memory, route.name
    if request.method == "GET":
        await memory.note_access("listed", what)
    yield
    if request.method != "GET" and "/memories" not in route.path:
        await memory.note_access("changed", what)


@router.get("/explain/{thread_id:path}")
async def explain(thread_id: str, message: str, access: Caller) -> Json:
    """What memory did for one turn. `message` is the id of the user's message or of its reply."""
    return await access.memory.explain(thread_id, message)


@router.get("/changes")
async def list_changes(
    access: Caller,
    request: Request,
    since: datetime | None = None,
    limit: int = 100,
    everyone: Everyone = False,
    space: Space = None,
) -> Json:
    """The journal, oldest first. For the next page, pass `next` as `since`."""
    if everyone:
        return await (await operator(access)).engine.changes(since, limit=limit)
    return await (await user_or_space(access, request, space)).changes(since, limit=limit)


@router.get("/usage")
async def read_usage(
    access: Operator, user: str = "", since: date | None = None, until: date | None = None
) -> Json:
    """Tokens by job, for one user or else for each of the tenant's. Both days are included."""
    return await access.engine.usage(user or None, since=since, until=until)
