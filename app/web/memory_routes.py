"""Seeing and correcting memories. Only an operator can make a claim of privilege current."""

import asyncio
from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict

from app.web.access import Caller, UserOrSpace
from app.web.searching import matches, most_named, name_key, names_in
from errors import BadInput
from memory import Json, Memory, Metadata, Outcome, UserMemory

router = APIRouter(tags=["memories"])

_RANKED = 200

Version = Annotated[
    str | None, Query(description="The `version` that you saw. If it has changed, this is a 409.")
]


class NewMemory(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = ""
    kind: str = "fact"
    field: str | None = None
    data: Json | None = None
    metadata: Metadata | None = None


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str | None = None
    data: Json | None = None
    metadata: Metadata | None = None
    pinned: bool | None = None


@router.get("/memories", response_model=list[Json])
async def list_memories(
    chosen: UserOrSpace,
    q: str = "",
    matching: Annotated[bool, Query(description="All that hold every word of `q`.")] = False,
    name: Annotated[str, Query(description="A name, as `entities` gives it.")] = "",
    kind: str = "",
    status: str = "current",
    metadata: Annotated[str, Query(description="A JSON object. Each pair must match.")] = "{}",
    limit: Annotated[int | None, Query(ge=0)] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """List memories, newest first, with their number in the header `X-Total-Count`.

    `status` is current, held, replaced, archived, expired, retracted or all. For current memories,
    `q` gives the best 200, each with `score` and `why`. It filters the others by substring.
    """
    try:
        wanted = msgspec.json.decode(metadata, type=Metadata)
    except msgspec.DecodeError:
        raise BadInput('The metadata must be a flat JSON object, such as {"app": "crm"}.') from None
    memories = (await chosen.list(kind=kind or None, status=status, metadata=wanted))[::-1]
    if name:
        memories = [memory for memory in memories if name_key(name) in names_in(memory)]
    q, reasons = q.strip(), dict[str, Json]()
    if q and matching:
        memories = await asyncio.to_thread(matches, memories, q)
        reasons = {memory.id: {"why": [f"keywords: {q}"]} for memory in memories}
    elif q and status == "current":
        listed = {memory.id: memory for memory in memories}
        hits = await chosen.search(q, limit=_RANKED, kind=kind or None, metadata=wanted)
        reasons = {hit.id: {"score": hit.score, "why": hit.why} for hit in hits}
        memories = [listed[hit.id] for hit in hits if hit.id in listed]
    elif q:
        memories = [memory for memory in memories if q.casefold() in memory.text.casefold()]
    page = [_listed(memory) | reasons.get(memory.id, {}) for memory in memories[offset:][:limit]]
    total = {"X-Total-Count": str(len(memories))}
    return Response(msgspec.json.encode(page), headers=total, media_type="application/json")


@router.get("/conversations")
async def search_conversations(access: Caller, q: str, limit: int = 5) -> list[Json]:
    """Past exchanges, best first."""
    return await access.memory.conversations.search(q, limit=limit)


@router.post("/memories", status_code=201)
async def add_memory(new: NewMemory, chosen: UserOrSpace, access: Caller) -> Json:
    """For a typed kind, give `data`. Its JSON Schema is in the `schemas` of `GET me`."""
    review = not access.identity.operator
    if review:
        chosen.check_field_name(new.field)
    return _shown(chosen, await chosen.add(**dict(new), review=review))


@router.get("/memories/{memory_id}")
async def read_memory(memory_id: str, chosen: UserOrSpace) -> Json:
    return _shown(chosen, await chosen.get(memory_id))


@router.get("/memories/{memory_id}/history")
async def read_history(memory_id: str, chosen: UserOrSpace) -> list[Json]:
    return [
        {**msgspec.to_builtins(event), "id": memory.id, "text": memory.text, "data": memory.data}
        for event, memory in await chosen.history(memory_id)
    ]


@router.patch("/memories/{memory_id}")
async def edit_memory(
    memory_id: str, edit: Edit, chosen: UserOrSpace, access: Caller, version: Version = None
) -> Json:
    """`data` and `metadata` each replace the whole value."""
    review = not access.identity.operator
    return _shown(
        chosen, await chosen.edit(memory_id, **dict(edit), review=review, version=version)
    )


@router.delete("/memories/{memory_id}", status_code=204)
async def forget_memory(memory_id: str, chosen: UserOrSpace) -> None:
    await chosen.forget(memory_id)


@router.post("/memories/{memory_id}/restore")
async def restore_memory(
    memory_id: str, chosen: UserOrSpace, access: Caller, version: Version = None
) -> Json:
    review = not access.identity.operator
    return _shown(chosen, await chosen.restore(memory_id, review=review, version=version))


@router.post("/memories/{memory_id}/approve")
async def approve_memory(
    memory_id: str, chosen: UserOrSpace, access: Caller, version: Version = None
) -> Json:
    review = not access.identity.operator
    return _shown(chosen, await chosen.approve(memory_id, review=review, version=version))


@router.post("/memories/{memory_id}/reject", status_code=204)
async def reject_memory(memory_id: str, chosen: UserOrSpace, version: Version = None) -> None:
    await chosen.reject(memory_id, version=version)


@router.get("/failed")
async def list_failed(access: Caller) -> list[Json]:
    """Messages that are not remembered yet because their turn or an attempt failed."""
    shown = ("id", "text", "error", "attempts", "failed", "at")
    queue = await access.memory.queue.pending()
    return [{name: getattr(message, name) for name in shown} for message in queue if message.error]


@router.post("/failed/{failed_id}/retry")
async def retry_failed(failed_id: str, access: Caller) -> Outcome:
    return await access.memory.queue.retry(failed_id)


@router.get("/entities")
async def list_entities(
    chosen: UserOrSpace, response: Response, q: str = "", limit: Annotated[int, Query(ge=1)] = 50
) -> Json:
    """The names that most current memories mention, and the relations among them.

    With `q`, only the names that hold it, and every relation that has one of them at either end.
    """
    found, total = most_named(await chosen.list(), q, limit)
    response.headers["X-Total-Count"] = str(total)
    return found


def _listed(memory: Memory) -> Json:
    return {**memory.to_json(), "version": memory.version, "end_date": memory.end_date}


def _shown(chosen: UserMemory, memory: Memory) -> Json:
    return {**_listed(memory), "needs_operator": chosen.needs_operator(memory)}
