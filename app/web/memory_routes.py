"""Seeing and correcting memories. Only an operator can make a claim of privilege current."""

from collections import Counter
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, ConfigDict

from app.web.access import Caller
from memory import Json, Outcome

router = APIRouter(tags=["memories"])

_RANKED = 200


class NewMemory(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str
    kind: str = "fact"
    field: str | None = None


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str | None = None
    pinned: bool | None = None


@router.get("/memories", response_model=list[Json])
async def list_memories(
    access: Caller,
    q: str = "",
    kind: str = "",
    status: str = "current",
    limit: Annotated[int | None, Query(ge=0)] = None,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Newest first. `q` ranks current memories, and filters the others by substring."""
    memories = (await access.memory.list(kind=kind or None, status=status))[::-1]
    found: list[Any]
    if (q := q.strip()) and status == "current":
        listed = {memory.id: memory for memory in memories}
        hits = await access.memory.search(q, limit=_RANKED)
        found = [
            {**listed[hit.id].to_json(), "score": hit.score, "why": hit.why}
            for hit in hits
            if hit.id in listed
        ]
    else:
        found = [memory for memory in memories if q.casefold() in memory.text.casefold()]
    page = msgspec.json.encode(found[offset:][:limit])
    return Response(page, headers={"X-Total-Count": str(len(found))}, media_type="application/json")


@router.post("/memories", status_code=201)
async def add_memory(new: NewMemory, access: Caller) -> Json:
    review = not access.identity.operator
    if review:
        access.memory.check_field_name(new.field)
    memory = await access.memory.add(new.text, kind=new.kind, field=new.field, review=review)
    return memory.to_json()


@router.get("/memories/{memory_id}")
async def read_memory(memory_id: str, access: Caller) -> Json:
    return (await access.memory.get(memory_id)).to_json()


@router.get("/memories/{memory_id}/history")
async def read_history(memory_id: str, access: Caller) -> list[Json]:
    return [
        {**msgspec.to_builtins(event), "id": memory.id, "text": memory.text}
        for event, memory in await access.memory.history(memory_id)
    ]


@router.patch("/memories/{memory_id}")
async def edit_memory(memory_id: str, edit: Edit, access: Caller) -> Json:
    review = not access.identity.operator
    memory = await access.memory.edit(memory_id, edit.text, pinned=edit.pinned, review=review)
    return memory.to_json()


@router.delete("/memories/{memory_id}", status_code=204)
async def forget_memory(memory_id: str, access: Caller) -> None:
    await access.memory.forget(memory_id)


@router.post("/memories/{memory_id}/restore")
async def restore_memory(memory_id: str, access: Caller) -> Json:
    review = not access.identity.operator
    return (await access.memory.restore(memory_id, review=review)).to_json()


@router.post("/memories/{memory_id}/approve")
async def approve_memory(memory_id: str, access: Caller) -> Json:
    review = not access.identity.operator
    return (await access.memory.approve(memory_id, review=review)).to_json()


@router.post("/memories/{memory_id}/reject", status_code=204)
async def reject_memory(memory_id: str, access: Caller) -> None:
    await access.memory.reject(memory_id)


@router.get("/failed")
async def list_failed(access: Caller) -> list[Json]:
    """Messages that are not remembered yet because an attempt failed."""
    shown = ("id", "text", "error", "attempts", "failed", "at")
    queue = await access.memory.queue.pending()
    return [
        {name: getattr(message, name) for name in shown} for message in queue if message.attempts
    ]


@router.post("/failed/{failed_id}/retry")
async def retry_failed(failed_id: str, access: Caller) -> Outcome:
    return await access.memory.queue.retry(failed_id)


@router.get("/entities")
async def list_entities(access: Caller, limit: Annotated[int, Query(ge=1)] = 50) -> Json:
    """The names that most current memories mention, and the relations among them."""
    counts, edges = Counter[str](), []
    for memory in await access.memory.list():
        ends = (name for subject, _, object_ in memory.relations for name in (subject, object_))
        counts.update(dict.fromkeys([*memory.entities, *ends], 1))
        edges += [(*relation, memory.id) for relation in memory.relations]
    names = dict(counts.most_common(limit))
    return {
        "nodes": [{"name": name, "count": count} for name, count in names.items()],
        "edges": [
            {"subject": subject, "relation": relation, "object": object_, "memory": id_}
            for subject, relation, object_, id_ in edges
            if subject in names and object_ in names
        ],
    }
